"""Pulls a lifted pose back toward the keypoints that it came from.

The lifter removes jitter and outliers, but also leans toward the poses that it was trained on.
That lean is the same in every view, so fusion would keep it. It shows as the slow part of the
difference between keypoints and lifted joints, which is measured here and added back.
"""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner
from mdvpose_ros.skeleton import COCO_LIMBS, JOINTS_FROM_COCO, LIMBS

PACE = 0.005  # metres a frame: with less jitter than this, keypoints are followed at once
OUTLIER = 3.5  # sigmas
# The head and the back follow the hips and shoulders.
JOINTS_FROM_LIMBS = np.ascontiguousarray(JOINTS_FROM_COCO[:, COCO_LIMBS].clip(0), float)
JOINTS_FROM_LIMBS /= JOINTS_FROM_LIMBS.sum(1, keepdims=True)


@inner
def measure(
    trail: Array, frames: int, calibrated: bool, shape: Array, sigma: Array, centre: t.Vector
) -> None:
    """Update a view's `lean`, from the pose lifted at its newest frame's own stamp."""
    distance, back = np.sqrt(t.dot(centre, centre)), t.transposed(t.facing(centre))
    difference, lean, steps = trail["difference"], trail["lean"], np.empty(12)
    for limb in range(12):
        joint, keypoint = LIMBS[limb], COCO_LIMBS[limb]
        x, y, z = t.apply(back, t.vector(trail["rays"][keypoint]))
        reach = (distance + calibrated * shape[joint, 2]) / max(z, 0.2)
        x, y = x * reach - shape[joint, 0], y * reach - shape[joint, 1]
        excess = (x * x + y * y) / (OUTLIER * sigma[joint, 0]) ** 2
        weight = (trail["keypoints"][keypoint, 2] > 0) / (1 + excess**2)
        x, y = weight * x, weight * y
        step, rank = np.sqrt((x - difference[limb, 0]) ** 2 + (y - difference[limb, 1]) ** 2), limb
        difference[limb, 0], difference[limb, 1] = x, y
        while rank and steps[rank - 1] > step:  # sorted, for the median
            steps[rank], rank = steps[rank - 1], rank - 1
        steps[rank] = step
    trail["jitter"] += ((steps[5] + steps[6]) / 2 - trail["jitter"]) * max(0.1, 1 / frames)
    gain = min(1.0, PACE / (trail["jitter"] + 1e-9))
    for limb in range(12):
        for axis in range(2):
            lean[limb, axis] += gain * (difference[limb, axis] - lean[limb, axis])


@inner
def correction(trail: Array, joint: int) -> t.Vector:
    """What to add to a joint, all of it across the line of sight."""
    x = y = 0.0
    for limb in range(12):
        x += JOINTS_FROM_LIMBS[joint, limb] * trail["lean"][limb, 0]
        y += JOINTS_FROM_LIMBS[joint, limb] * trail["lean"][limb, 1]
    return x, y, 0.0


@inner
def share(views: int) -> float:
    """How much of it to add: none for one view, but N views count the lean N times."""
    return min(1.1 * (1 - 1 / views), 0.9)
