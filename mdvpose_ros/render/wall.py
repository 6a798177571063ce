"""Each camera's latest image, with its keypoints, in a grid as tall as the stage."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.overlay import overlay
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.io.video import cv2
from mdvpose_ros.render.stage import SIDE, titled

MAX_TILES, MAX_WIDTH = 16, 1152
SILENT = SECOND // 4  # or three of the camera's own periods


@dataclass
class _Tile:
    stamp: int = 0
    period: int = 0
    image: Array | None = None
    frame: Frame | None = None
    drawn: Array | None = None


class Wall:
    """`sizes` are the widths and heights of the cameras to show."""

    def __init__(self, sizes: Mapping[str, tuple[int, int]]) -> None:
        self._tiles = {name: _Tile(-(2**62)) for name in sorted(sizes)[:MAX_TILES]}
        aspect, count = float(np.median([w / h for w, h in sizes.values()] or 1)), len(self._tiles)

        def cell(rows: int) -> tuple[int, int]:
            height = min(SIDE / rows, MAX_WIDTH / math.ceil(count / rows) / aspect)
            return max(round(height * aspect / 2), 8) * 2, max(int(height), 16)

        # Of the grids with the largest cells, or nearly, the narrowest.
        areas = {rows: math.prod(cell(rows)) for rows in range(1, count + 1)}
        self._rows = max((r for r in areas if areas[r] >= 0.5 * max(areas.values())), default=1)
        self._cell = cell(self._rows) if count else (0, 0)

    def show(self, camera: str, stamp: int, image: Array | None, frame: Frame | None) -> None:
        """Take a camera's RGB image, its keypoints, or both."""
        if tile := self._tiles.get(camera):
            if 0 < stamp - tile.stamp <= SECOND:
                tile.period = min(stamp - tile.stamp, 2 * tile.period or SECOND)
            tile.stamp, tile.drawn = stamp, None
            tile.image, tile.frame = tile.image if image is None else image, frame or tile.frame

    def alive(self, now: int) -> list[str]:
        tiles = self._tiles.items()
        return [name for name, tile in tiles if now - tile.stamp < max(SILENT, 3 * tile.period)]

    def draw(self, now: int) -> Array:
        """A BGR image."""
        (width, height), alive = self._cell, self.alive(now)
        columns = math.ceil(len(self._tiles) / self._rows)
        wall = np.zeros((SIDE, columns * width, 3), np.uint8)
        for index, (name, tile) in enumerate(self._tiles.items()):
            tile.drawn = self._picture(tile) if tile.drawn is None else tile.drawn
            row, column = divmod(index, columns)
            top = (SIDE - self._rows * height) // 2 + row * height
            cell = wall[top : top + height, column * width : (column + 1) * width]
            cell[: len(tile.drawn), : tile.drawn.shape[1]] = tile.drawn >> 2 * (name not in alive)
            titled(cell, name if name in alive else f"{name}: silent")
        return wall

    def _picture(self, tile: _Tile) -> Array:
        shape = tile.frame.size if tile.frame else self._cell
        shape = shape if tile.image is None else tile.image.shape[1::-1]
        scale = min(np.divide(self._cell, shape))
        width, height = (max(int(side * scale + 1e-6), 1) for side in shape)
        if tile.image is None:
            picture = np.full((height, width, 3), 70, np.uint8)
        else:  # an area filter is quick only at whole ratios
            double = cv2.resize(tile.image, (2 * width, 2 * height))
            picture = cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        return overlay(picture, tile.frame) if tile.frame else picture
