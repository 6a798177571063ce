"""Pixels to rays, with intrinsics or without."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.rotations import unit

GUESSED_FOCAL = 0.8  # of the image's longer side: a 64 degree lens
COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class Intrinsics:
    """A lens, for the pixels of the image as delivered. Names are those of `CameraInfo`."""

    matrix: Array  # (3, 3)
    model: str = ""
    distortion: Array = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        k = self.matrix
        if k.shape != (3, 3) or not (np.isfinite(k).all() and np.isfinite(self.distortion).all()):
            raise InputError("K must be 3 x 3, and K and distortion must be finite")
        if (
            not (k[0, 0] >= 1 and 0.1 <= k[1, 1] / k[0, 0] <= 10)
            or k[2].tolist() != [0, 0, 1]
            or k[1, 0]
        ):
            raise InputError("K must be [[fx, s, cx], [0, fy, cy], [0, 0, 1]], in pixels")
        if self.distortion.any():
            if self.model not in COEFFICIENTS:
                raise InputError(
                    f"distortion model {self.model[:40]!r} is not one of {', '.join(COEFFICIENTS)}"
                )
            if len(self.distortion) not in COEFFICIENTS[self.model]:
                raise InputError(f"{self.model} has no form with {len(self.distortion)} numbers")

    @staticmethod
    def guess(size: tuple[int, int]) -> Intrinsics:
        focal = GUESSED_FOCAL * max(size)
        return Intrinsics(np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]]))

    @property
    def focal(self) -> float:
        return max(self.matrix.item(0, 0), self.matrix.item(1, 1))

    @cached_property
    def _inverse(self) -> tuple[Array, Array]:
        """What a pixel is multiplied by, and what is then added, for its point at a depth of 1."""
        (fx, shear, cx), (_, fy, cy), _ = self.matrix.tolist()
        slant = -shear / fx / fy
        offset = np.array([-cx / fx - cy * slant, -cy / fy, 1])
        return np.array([[1 / fx, 0, 0], [slant, 1 / fy, 0]]), offset

    def resized(self, measured: Sequence[int], size: Sequence[int]) -> Intrinsics:
        """For images of `size`, if this lens was measured on images of another."""
        scale = np.divide(size, measured)
        if abs(scale[0] / scale[1] - 1) > 0.02:  # less is padding, as from 1080 to 1088
            raise InputError(
                "intrinsics are for {} x {} images, but these are {} x {}".format(*measured, *size)
            )
        factor = scale[np.argmax(measured)] if 1 not in scale else 1
        matrix = self.matrix * [[factor], [factor], [1]]
        matrix[:2, 2] += (factor - 1) / 2  # pixel centres are at whole numbers
        return replace(self, matrix=matrix)

    def rays(self, pixels: Array) -> Array:
        """Unit vectors (..., 3) in the optical frame through `pixels` (..., 2)."""
        rays = pixels @ self._inverse[0]
        rays += self._inverse[1]
        if self.model == "equidistant":  # with no coefficients it is still no pinhole
            return _fisheye_rays(rays[..., :2], self.distortion)
        if any(self.distortion.tolist()) and rays.size:
            import cv2

            # OpenCV's default of five iterations leaves whole pixels at the edge of a wide lens.
            stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-9)
            points, eye = rays[..., :2].reshape(-1, 1, 2).copy(), np.eye(3)
            points = cv2.undistortPointsIter(points, eye, self.distortion, eye, eye, stop)
            rays[..., :2] = points.reshape(pixels.shape)
        return unit(rays)


def _fisheye_rays(points: Array, distortion: Array) -> Array:
    """Solved for the angle, since OpenCV's image-plane answer ends at 90 degrees off the axis."""
    series = np.zeros(10)
    series[1], series[3 : 3 + 2 * len(distortion[:4]) : 2] = 1, distortion[:4]
    radius_at = np.polynomial.Polynomial(series)
    slope_at = radius_at.deriv()
    radius = np.linalg.norm(points, axis=-1, keepdims=True)
    angle = np.minimum(radius, np.pi / 2)
    for _ in range(8):
        angle -= (radius_at(angle) - radius) / np.maximum(slope_at(angle), 0.1)
        angle = angle.clip(0, np.pi)
    return np.concatenate([unit(points) * np.sin(angle), np.cos(angle)], -1)
