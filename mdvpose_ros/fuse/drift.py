"""A camera that reports its pose. Its state is that pose's error: a shift, then a turn."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.geometry.rotations import skew

# Metres and radians, for a camera that states none: surveyed, moving, and caught being wrong.
FIXED_SIGMA, MOVING_SIGMA, SUSPECT_SIGMA = (0.003, 0.0006), (0.02, 0.0025), (0.25, 0.05)
MEMORY_S, SUSPECT_MEMORY_S = 8.0, 200.0
PROBATION = 10 * SECOND
# A view's bias lasts for seconds and must not pass for a pose error, so the state learns slowly.
SHARE = 0.1


def variance(camera: Camera) -> Array:
    stated = (camera.pose and camera.pose.sigma) or (MOVING_SIGMA if camera.moves else FIXED_SIGMA)
    return np.repeat(np.maximum(stated, SUSPECT_SIGMA if camera.suspect else (1e-3, 1e-4)), 3) ** 2


def decay(camera: Camera, seconds: float) -> tuple[float, Array]:
    keep = np.exp(-seconds / (SUSPECT_MEMORY_S if camera.suspect else MEMORY_S))
    return keep, variance(camera) * (1 - keep**2)


def look(points: Array, state: Array, lifts: Lifts, rows: Array) -> tuple[Array, Array, Array]:
    """World `points` (N, 3) in the frames of views, with derivatives by point and by state."""
    offset, axes = points - lifts.origin[rows] - state[:, :3], lifts.rotation[rows].swapaxes(1, 2)
    by_turn = axes @ skew(offset)
    seen = (axes @ offset[..., None] + by_turn @ state[:, 3:, None])[..., 0]
    return seen, axes, np.concatenate([-axes, by_turn], -1)
