"""Skeletons on a floor, seen by a camera that circles them and keeps them all in view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.overlay import YELLOW, draw_lines
from mdvpose_ros.geometry.rotations import optical_from_angles
from mdvpose_ros.io.video import cv2
from mdvpose_ros.skeleton import ANKLE_HEIGHT

SIDE = 768  # pixels
FOCAL, FILL = 1.7, 0.43  # of the side: the focal length, and the most from the middle to a joint
NEAREST, FARTHEST = 5.0, 150.0  # metres from the middle to the eye
APART = 40.0  # metres from the usual place beyond which someone does not widen the view
EASE_S, TURN = 0.7, 0.12  # how quickly the view follows; radians a second
_CORNERS = np.array([[-0.5, -0.3, 1], [0.5, -0.3, 1], [0.5, 0.3, 1], [-0.5, 0.3, 1]]) * 0.4
FRUSTUM = np.stack(
    [np.vstack([0 * _CORNERS, np.roll(_CORNERS, 1, 0)]), np.tile(_CORNERS, (2, 1))], 1
)


class Drawing(NamedTuple):
    lines: Array  # (N, 2, 3), z up
    colour: tuple[float, float, float]  # RGB, 0 to 1
    label: str = ""


class Stage:
    def __init__(self) -> None:
        self._middle: Array | None = None
        self._distance, self._floor, self._seconds, self._yaw = NEAREST, 0.0, 0.0, 0.0
        self._axes = np.eye(3)

    def draw(self, drawings: Sequence[Drawing], cameras: Sequence[Array], seconds: float) -> Array:
        """A BGR image. `cameras` are poses (4, 4). The floor is where the feet are."""
        self._aim(drawings, cameras, seconds)
        image = np.full((SIDE, SIDE, 3), 40, np.uint8)
        if self._middle is None:
            return image
        width = int(np.clip(24 / self._distance, 1, 5))
        self._lines(image, self._grid(self._middle), (85, 85, 85), 1)
        for pose in cameras:  # but for those that would hide the people
            if (pose[:3, 3] - self._middle) @ self._axes[:, 2] > -0.3 * self._distance:
                lines = max(self._distance / 15, 1) * FRUSTUM @ pose[:3, :3].T + pose[:3, 3]
                self._lines(image, lines, YELLOW, 1)
        for drawing in drawings:
            self._lines(image, self._shadow(drawing.lines), (22, 22, 22), width)
        for drawing in sorted(drawings, key=lambda each: -each.lines[0, 0] @ self._axes[:, 2]):
            colour = tuple(255 * value for value in drawing.colour[::-1])
            self._lines(image, drawing.lines, colour, width)
            if width > 1:
                joints = drawing.lines[:, 1:].repeat(2, 1)
                self._lines(image, joints, (255, 255, 255), 2 * width - 2)
            top = np.r_[drawing.lines[0, 0, :2], drawing.lines[..., 2].max() + 0.15]
            if drawing.label and np.abs(place := self.project(top)).max() < SIDE:
                write(image, drawing.label, (int(place[0]) - 5, int(place[1])), colour)
        return image

    def project(self, points: Array) -> Array:
        """Pixels (..., 2), which are NaN for points behind the eye."""
        local = (points - self._middle) @ self._axes + [0, 0, self._distance]
        depth = np.where(local[..., 2:] > 0.5, local[..., 2:], np.nan)
        return SIDE * (0.5 + FOCAL * local[..., :2] / depth)

    def _aim(self, drawings: Sequence[Drawing], cameras: Sequence[Array], seconds: float) -> None:
        step, self._seconds = abs(seconds - self._seconds), seconds
        if not drawings:
            return
        places = np.array([drawing.lines[0, 0] for drawing in drawings])
        usual = places[np.linalg.norm(places - np.median(places, 0), axis=1).argmin()]
        near = [d.lines for d in drawings if np.linalg.norm(d.lines[0, 0] - usual) < APART]
        floor = float(np.median([lines[..., 2].min() for lines in near])) - ANKLE_HEIGHT
        afresh = self._middle is None or np.linalg.norm(usual - self._middle) > 2 * self._distance
        ease = 1 if afresh else 1 - np.exp(-step / EASE_S)
        self._floor += (floor - self._floor) * ease
        points = np.concatenate(near).reshape(-1, 3)
        points = np.vstack([points, self._shadow(points)])
        middle = (points.min(0) + points.max(0)) / 2
        if self._middle is None:  # start from about where the first camera looks
            self._yaw = 0.3 + (np.arctan2(*cameras[0][1::-1, 2]) if len(cameras) else 0)
        self._middle = middle + (
            0 if self._middle is None else (self._middle - middle) * (1 - ease)
        )
        yaw = self._yaw - 0.6 * np.sin(TURN * 2 * seconds)
        self._axes = optical_from_angles(*np.array([yaw, 0.25 + min(self._distance / 120, 0.3), 0]))
        local = (points - self._middle) @ self._axes
        needed = (FOCAL / FILL * np.abs(local[:, :2]).max(1) - local[:, 2]).max()
        eased = self._distance + (1.15 * needed - self._distance) * ease
        self._distance = float(np.clip(max(needed, eased), NEAREST, FARTHEST))

    def _shadow(self, points: Array) -> Array:
        return points * [1, 1, 0] + [0, 0, self._floor]

    def _grid(self, middle: Array) -> Array:
        """Squares of one metre, or of five from afar, fixed to the ground."""
        cell = 1 if self._distance < 30 else 5
        count = int(np.ceil(0.35 * self._distance / cell))
        ticks = np.arange(-count, count + 1)
        lines = np.array([[(a, b, 0), (a, b + 1, 0)] for a in ticks for b in ticks[:-1]])
        return self._shadow(
            cell * (np.vstack([lines, lines[..., [1, 0, 2]]]) + (middle / cell).round())
        )

    def _lines(self, image: Array, ends: Array, colour: tuple[float, ...], width: int) -> None:
        pixels = self.project(ends)
        draw_lines(image, pixels[(np.abs(pixels) < 8 * SIDE).all((1, 2))], colour, width)


def write(image: Array, text: str, place: tuple[int, int], colour: tuple[float, ...]) -> None:
    cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)


def titled(image: Array, text: str) -> Array:
    image[:28] //= 3
    write(image, text, (8, 20), (255, 255, 255))
    return image
