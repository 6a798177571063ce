"""Pulls a lifted pose back toward the keypoints that it came from.

The lifter removes jitter and outliers, but also leans toward the poses that it was trained on.
That lean is the same in every view, so fusion would keep it. It shows as the slow part of the
difference between keypoints and lifted joints, which is measured here and added back.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.views import View
from mdvpose_ros.geometry.rotations import look_at
from mdvpose_ros.lift.lifter import Lifted
from mdvpose_ros.skeleton import COCO_LIMBS, JOINTS_FROM_COCO, LIMBS

PACE = 0.005  # metres a frame: with less jitter than this, keypoints are followed at once
OUTLIER = 3.5  # sigmas
# The head and the back follow the hips and shoulders.
JOINTS_FROM_LIMBS = JOINTS_FROM_COCO[:, COCO_LIMBS].clip(0).astype(float)
JOINTS_FROM_LIMBS /= JOINTS_FROM_LIMBS.sum(1, keepdims=True)


def measure(views: Sequence[View], lifted: Lifted) -> None:
    """Update each view's `lean`, from the pose lifted at its newest frame's own stamp."""
    distance = np.linalg.norm(lifted.centre, axis=-1)[:, None, None]
    rays = np.array([view.camera_rays[COCO_LIMBS] for view in views]) @ look_at(lifted.centre)
    shape = lifted.shape[:, LIMBS]
    calibrated = np.array([view.camera.calibrated for view in views])[:, None, None]
    depth = distance + calibrated * shape[..., 2:]
    difference = rays[..., :2] / np.maximum(rays[..., 2:], 0.2) * depth - shape[..., :2]
    sigmas = np.linalg.norm(difference, axis=-1) / lifted.sigma[:, LIMBS, 0]
    seen = np.array([view.keypoints[COCO_LIMBS, 2] > 0 for view in views])
    difference *= (seen / (1 + (sigmas / OUTLIER) ** 4))[..., None]
    steps = np.linalg.norm(difference - np.array([view.difference for view in views]), axis=-1)
    for view, new, step in zip(views, difference, np.median(steps, 1).tolist(), strict=True):
        view.jitter += (step - view.jitter) * max(0.1, 1 / view.frames)
        view.lean = view.lean + (new - view.lean) * min(1, PACE / (view.jitter + 1e-9))
        view.difference = new


def correction(views: Sequence[View]) -> Array:
    """What to add to each view's joints (N, 17, 3), all of it across the line of sight."""
    return JOINTS_FROM_LIMBS @ np.array([view.lean for view in views]) @ np.eye(2, 3)


def share(views: Array) -> Array:
    """How much of it to add: none for one view, but N views count the lean N times."""
    return np.minimum(1.1 * (1 - 1 / views), 0.9)
