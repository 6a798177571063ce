"""The two stages of a detector, either of which can be replaced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mdvpose_ros.arrays import Array

# Fusion reads a score as: this or more is a clear view, 0.3 is a guess, and zero is missing.
CLEAR = 0.85


class Crop(NamedTuple):
    """A turned square in the image."""

    centre: Array  # (2,) pixels
    up: Array  # (2,) from the centre to the middle of the top edge

    @property
    def reach(self) -> float:
        return float(np.hypot(*self.up))

    def image_from_crop(self, width: int, height: int) -> Array:
        """(2, 3), from a picture as tall as the square to the image."""
        x, y = self.up * 2 / height
        linear = np.array([[-y, -x], [x, -y]])
        return np.column_stack([linear, self.centre - linear @ [width / 2, height / 2]])


class Found(NamedTuple):
    keypoints: Array  # (J, 3) pixels, and scores on the scale of CLEAR
    crop: Crop  # that fits them, for the next look
    presence: float  # from 0 to 1: that someone is there


class Finder(Protocol):
    tile: int  # pixels: the smallest region worth a call

    def find(self, image: Array, region: Crop) -> list[tuple[Crop, float]]:
        """Crops around the people in an upright region of an RGB image, and scores, best first."""


class Estimator(Protocol):
    layout: str

    def estimate(self, image: Array, crops: Sequence[Crop]) -> list[Found]:
        """The keypoints of whoever is in the middle of each crop."""


def inside(points: Array, image: Array) -> Array:
    return np.asarray(((points >= 0) & (points < image.shape[1::-1])).all(-1))
