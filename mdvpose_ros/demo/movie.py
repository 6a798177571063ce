"""The demo's video: each camera's view beside the 3D skeleton, drawn from the markers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.demo.recording import Drawing, Recording
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.geometry.rotations import optical_from_angles
from mdvpose_ros.io.video import Video, cv2
from mdvpose_ros.skeleton import to_coco

TILE, STAGE = (216, 384), 768  # pixels
COCO_BONES = np.array([[5, 6], [5, 7], [7, 9], [6, 8], [8, 10], [5, 11], [6, 12], [11, 12]])
COCO_BONES = np.vstack([COCO_BONES, [[11, 13], [13, 15], [12, 14], [14, 16], [0, 3], [0, 4]]])
SILENT = SECOND // 4


def pictures(
    recording: Recording, videos: Mapping[str, str], start: int, title: str
) -> Iterator[Array]:
    """A BGR image for each tick. The `videos` of four cameras began to play at `start`."""
    lines = [drawing.lines for each in recording.drawings.values() for drawing in each]
    middle = np.median(np.concatenate(lines).reshape(-1, 3), axis=0)
    with ExitStack() as stack:
        readers = {name: stack.enter_context(Video(path)) for name, path in videos.items()}
        tiles = dict.fromkeys(videos, np.zeros((*TILE[::-1], 3), np.uint8))
        heard = dict.fromkeys(videos, start)
        frames = sorted(recording.frames, key=lambda frame: -frame.stamp)
        for stamp in recording.ticks():
            while frames and frames[-1].stamp <= stamp:
                frame = frames.pop()
                if found := readers[frame.camera].newest((frame.stamp - start) / SECOND):
                    tiles[frame.camera], heard[frame.camera] = _tile(found[1], frame), frame.stamp
            shown = [
                _titled(tile.copy(), name)
                if stamp - heard[name] < SILENT
                else _titled(tile // 5, f"{name}: silent")
                for name, tile in tiles.items()
            ]
            stage = _stage(recording.drawings.get(stamp, []), middle, (stamp - start) / SECOND)
            cameras = max(recording.views[stamp].values(), default=0)
            stage = _titled(stage, f"{title}, fused from {cameras} cameras")
            yield np.hstack([np.vstack(shown[0::2]), np.vstack(shown[1::2]), stage])


def _tile(image: Array, frame: Frame) -> Array:
    tile = cv2.resize(image, TILE, interpolation=cv2.INTER_AREA)
    for person in to_coco(frame.people, frame.layout):
        bones = person[COCO_BONES]
        _lines(tile, bones[bones[..., 2].all(1), :, :2] * TILE / frame.size, (0, 220, 255), 2)
    return tile


def _stage(drawings: list[Drawing], middle: Array, seconds: float) -> Array:
    """The root frame from a camera that circles `middle`."""
    axes = optical_from_angles(*np.array([2.4 + 0.15 * seconds, 0.25, 0]))

    def project(points: Array) -> Array:
        local = (points - middle) @ axes + [0, 0, 5]
        return STAGE * (0.5 + 1.7 * local[..., :2] / np.maximum(local[..., 2:], 0.5))

    stage = np.full((STAGE, STAGE, 3), 40, np.uint8)
    grid = np.array([[(at, -2, 0), (at, 2, 0)] for at in np.linspace(-2, 2, 9)])
    grid = np.vstack([grid, grid[..., [1, 0, 2]]]) + [*middle[:2], 0]
    _lines(stage, project(grid), (85, 85, 85), 1)
    for drawing in drawings:
        ends = project(drawing.lines)
        _lines(stage, project(drawing.lines * [1, 1, 0]), (22, 22, 22), 5)
        _lines(stage, ends, tuple(255 * value for value in drawing.colour[::-1]), 5)
        _lines(stage, ends.reshape(-1, 1, 2).repeat(2, 1), (255, 255, 255), 9)
    return stage


def _lines(image: Array, ends: Array, colour: tuple[float, ...], width: int) -> None:
    cv2.polylines(image, list((ends * 16).astype(np.int32)), False, colour, width, cv2.LINE_AA, 4)


def _titled(image: Array, text: str) -> Array:
    image[:28] //= 3
    cv2.putText(image, text, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255,) * 3, 1, cv2.LINE_AA)
    return image
