"""Where to look for new people: tiles at several scales, the changed and long unseen first."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.stages import Crop

STRIDE = 0.6  # of a tile's side, so that anyone of its scale is whole in one
THUMBNAIL = 320  # pixels along the longer side
CHANGED = 18  # grey levels
URGENCY = 12.0  # how much sooner a tile is searched if something moves in it
BLOB = 1 / 400  # share of a tile that a moving person changes at least
SHAPES = 4  # the tallest patches of motion take turns
JITTER = 0.12  # of a tile's side: a finder that missed someone may not miss them a little aside


class Search:
    def __init__(self, size: tuple[int, int], smallest: int) -> None:
        self.size, self._shrink = size, min(THUMBNAIL / max(size), 1)
        tiles: list[tuple[float, float, float]] = []
        odds, side = [], float(max(size))
        while not tiles or side >= smallest:
            xs, ys = (_spaced(length, side) for length in size)
            tiles += [(x, y, side / 2) for y in ys for x in xs]
            odds += [(len(xs) * len(ys)) ** -0.35] * (len(xs) * len(ys))  # near people matter most
            side /= 1.8
        self._tiles, self._odds = np.array(tiles), np.array(odds)
        self._due, self._visits = self._odds.copy(), np.zeros(len(tiles), int)
        self._turn = 0
        self._last: Array | None = None
        self._moving = np.zeros((1, 1), np.uint8)

    def watch(self, image: Array) -> Array:
        """Note what moved. Gives the camera's own motion since the last image, (2,) pixels."""
        step = max(int(0.5 / self._shrink), 1)
        size = tuple(max(round(length * self._shrink), 2) for length in self.size)
        small = cv2.resize(image[::step, ::step, 1], size, interpolation=cv2.INTER_AREA).astype(
            np.float32
        )
        last, self._last = small if self._last is None else self._last, small
        window = cv2.createHanningWindow(size, cv2.CV_32F)
        shift, strength = cv2.phaseCorrelate(last * window, small * window)
        shift = np.array(shift) * (strength > 0.1 and np.hypot(*shift) > 0.3)
        moved = cv2.warpAffine(
            last, np.column_stack([np.eye(2), shift]), size, borderMode=cv2.BORDER_REPLICATE
        )
        self._moving = (cv2.absdiff(moved, small) > CHANGED).astype(np.uint8)
        return shift / self._shrink

    def regions(self, count: int, known: Sequence[Crop]) -> list[Crop]:
        """The next `count` tiles. Motion that `known` people explain does not draw the search."""
        for crop in known:
            self._body(crop)[:] = 0
        sums = cv2.integral(self._moving)
        inner = 0.7 * self._tiles[:, 2:]  # a finder needs someone whole, so only the middle counts
        (x0, y0), (x1, y1) = (
            ((self._tiles[:, :2] + sign * inner) * self._shrink)
            .round()
            .astype(int)
            .clip(0, self._moving.shape[::-1])
            .T
            for sign in (-1, 1)
        )
        share = (sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / np.maximum(
            (x1 - x0) * (y1 - y0), 1
        )
        self._due += self._odds * (1 + URGENCY * np.minimum(share / BLOB / 8, 1) * (share > BLOB))
        chosen = np.argsort(-self._due, kind="stable")[:count]
        self._due[chosen] = 0
        angles = 2.4 * self._visits[chosen]
        aside = (
            np.stack([np.cos(angles), np.sin(angles)], 1)
            * (2 * JITTER * (angles > 0) * (chosen > 0))[:, None]
        )
        self._visits[chosen] += 1
        return [
            Crop(t[:2] + t[2] * nudge, np.array([0, -t[2]]))
            for t, nudge in zip(self._tiles[chosen], aside, strict=True)
        ]

    def shapes(self) -> list[Crop]:
        """Crops around patches of motion that could be a person, after `regions`, in turns.

        Finders miss people seen from the side or behind, whom a keypoint model still knows.
        """
        joined = cv2.morphologyEx(self._moving, cv2.MORPH_CLOSE, np.ones((9, 3), np.uint8))
        x, y, width, height, area = cv2.connectedComponentsWithStats(joined)[2][1:].T
        fits = (
            (height > 12)
            & (height > 0.9 * width)
            & (height < 6 * width)
            & (area > 0.25 * width * height)
        )
        boxes = np.stack([x + width / 2, y + height / 2, height], 1)[fits] / self._shrink
        self._turn += 1
        boxes = np.roll(boxes[np.argsort(-boxes[:, 2], kind="stable")[:SHAPES]], self._turn, 0)
        return [Crop(box[:2], np.array([0, -0.62 * box[2]])) for box in boxes]

    def moves(self, crop: Crop) -> bool:
        body = self._body(crop)
        return body.sum() > 0.04 * body.size

    def _body(self, crop: Crop) -> Array:
        """The part of the motion mask that a person in `crop` would cover."""
        half = crop.reach * np.array([0.4, 0.9])
        (x0, y0), (x1, y1) = (
            (self._shrink * (crop.centre + [-half, half]) + [[0], [1]]).clip(0).astype(int)
        )
        return self._moving[y0:y1, x0:x1]


def _spaced(length: int, side: float) -> Array:
    if side >= length:
        return np.array([length / 2])
    return np.linspace(
        side / 2, length - side / 2, 1 + int(np.ceil((length - side) / (STRIDE * side)))
    )
