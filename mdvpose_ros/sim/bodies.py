"""Recorded motion on new bodies: other proportions, postures and detector habits.

A body has 22 points: the 17 output joints, then the nose, eyes and ears.
"""

from __future__ import annotations

import numpy as np

from mdvpose_ros import skeleton
from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import from_rotation_vector, unit

POINTS = 22
PARENTS = np.array([*skeleton.PARENTS, 9, 9, 9, 9, 9])
MIRROR = np.array([*skeleton.MIRROR, 17, 19, 18, 21, 20])
COCO = np.array([17, 18, 19, 20, 21, 11, 14, 12, 15, 13, 16, 4, 1, 5, 2, 6, 3])
LEGS, ARMS, HEAD = [2, 3, 5, 6], [12, 13, 15, 16], [10, 17, 18, 19, 20, 21]

_BONES_FROM_POINTS = np.eye(POINTS, dtype=np.float32)
_BONES_FROM_POINTS[np.arange(1, POINTS), PARENTS[1:]] = -1
_POINTS_FROM_BONES = np.linalg.inv(_BONES_FROM_POINTS).round()


def add_face(joints: Array) -> Array:
    """(..., 17, 3) to (..., 22, 3), with a face that points the way the shoulders do."""
    neck, crown = joints[..., 9, :], joints[..., 10, :] - joints[..., 9, :]
    forward = unit(np.cross(joints[..., 11, :] - joints[..., 14, :], crown))
    axes = np.stack([np.cross(unit(crown), forward), unit(crown), forward], -2)
    millimetres = np.array([[0, 45, 110], [32, 80, 85], [-32, 80, 85], [75, 60, 0], [-75, 60, 0]])
    face = millimetres / 175 @ axes * np.linalg.norm(crown, axis=-1)[..., None, None]
    return np.concatenate([joints, (neck[..., None, :] + face).astype(joints.dtype)], -2)


def vary(points: Array, rng: np.random.Generator) -> Array:
    """Give each of B sequences (B, T, 22, 3) its own body, of standard height."""
    count = len(points)
    points = points.copy()
    mirrored = rng.random(count) < 0.5
    points[mirrored] = points[mirrored][:, :, MIRROR] * np.array([1, -1, 1], np.float32)

    def factor(sigma: float) -> Array:
        return np.exp(rng.normal(0, sigma, (count, 1)))

    lengths = np.exp(rng.normal(0, 0.025, (count, POINTS)))
    lengths *= lengths[:, MIRROR] * np.exp(rng.normal(0, 0.008, (count, POINTS)))
    lengths[:, LEGS] *= factor(0.035)
    lengths[:, ARMS] *= factor(0.035)
    lengths[:, [13, 16]] *= 0.96 * factor(0.05)
    lengths[:, [1, 4]] *= 1.1 * factor(0.13)
    lengths[:, [11, 14]] *= 0.98 * factor(0.06)
    child = (rng.random((count, 1)) < 0.08) * rng.random((count, 1))
    lengths[:, HEAD] *= 1 + 0.4 * child
    lengths[:, LEGS] *= 1 - 0.15 * child
    lengths[:, 0] = 1

    # Whole limbs turn a little, which keeps knees and elbows bending the right way.
    chains = np.array([0, 0, 1, 1, 0, 2, 2, 0, 0, 0, 3, 0, 4, 4, 0, 5, 5, 3, 3, 3, 3, 3])
    turns = rng.normal(0, 1, (count, 6, 3)) * np.array([0, 0.04, 0.04, 0.12, 0.1, 0.1])[:, None]
    turns = from_rotation_vector(turns * (rng.random((count, 1, 1)) < 0.6))[:, chains]
    bones = (_BONES_FROM_POINTS @ points).swapaxes(1, 2)
    bones = bones @ (turns * lengths[..., None, None]).astype(np.float32)
    points = _POINTS_FROM_BONES @ bones.swapaxes(1, 2)
    # Left and right bones changed unequally, so the two midpoints have moved.
    points[:, :, 0] = points[:, :, [1, 4]].mean(2)
    points[:, :, 8] = points[:, :, [11, 14]].mean(2)
    scale = skeleton.STANDARD_HEIGHT / skeleton.height(points[:, 0, :17])
    return points * scale[:, None, None, None]


def landmarks(points: Array, bias: Array, rng: np.random.Generator) -> Array:
    """Where detectors put the COCO keypoints (B, T, 17, 3), off by about `bias` (B,) metres."""
    count = len(points)
    mix = np.tile(np.eye(POINTS)[COCO], (count, 1, 1))

    def slide(keypoints: list[int], start: int, end: int, length: float, sigma: float) -> None:
        """Move keypoints along the line from `start` to `end`, which is about `length` long."""
        amount = (rng.normal(0, sigma / length, count) * bias)[:, None]
        mix[:, keypoints, end] += amount
        mix[:, keypoints, start] -= amount

    slide([11, 12], 0, 8, 0.5, 1.5)
    slide([5, 6], 0, 8, 0.5, 0.7)
    slide([0, 1, 2, 3, 4], 9, 10, 0.175, 1.5)
    slide([0, 1, 2, 3, 4], 9, 17, 0.12, 1.5)
    for keypoint in range(5, 17):
        slide([keypoint], PARENTS[COCO[keypoint]], COCO[keypoint], 0.3, 0.6)
    offsets = rng.normal(0, 0.5, (count, 1, 17, 3)) * bias[:, None, None, None]
    return mix.astype(np.float32)[:, None] @ points + offsets.astype(np.float32)
