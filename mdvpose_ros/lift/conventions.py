"""How each family of DSTformer checkpoints wants its input, and what its output means."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.settings import Convention
from mdvpose_ros.skeleton import COCO_LIMBS, LIMBS

# MotionBERT's 17 input joints as means of COCO keypoints. Its 9 is the nose.
_FROM_COCO = np.zeros((17, 17), np.float32)
_FROM_COCO[LIMBS, COCO_LIMBS] = 1
for _joint, _parts in {0: [11, 12], 7: [5, 6, 11, 12], 8: [5, 6], 9: [0], 10: [1, 2]}.items():
    _FROM_COCO[_joint, _parts] = 1 / len(_parts)

# Output joints from MotionBERT's, whose 9 is the nose and whose 10 is the head. The base of the
# skull lies on the line from the thorax to the top of the head, at the share that it has in the
# training motion. The pelvis and thorax are midpoints by definition.
JOINTS_FROM_MOTIONBERT = np.eye(17, dtype=np.float32)
JOINTS_FROM_MOTIONBERT[[0, 8, 9]] = 0
JOINTS_FROM_MOTIONBERT[0, [1, 4]] = JOINTS_FROM_MOTIONBERT[8, [11, 14]] = 0.5
JOINTS_FROM_MOTIONBERT[9] = 0.57 * JOINTS_FROM_MOTIONBERT[8] + 0.43 * JOINTS_FROM_MOTIONBERT[10]


def motionbert_joints(points: Array, scores: Array) -> Array:
    """COCO points (..., 17, 2) and scores to x, y, score in MotionBERT's order; zero if missing."""
    whole = (scores <= 0) @ _FROM_COCO.T == 0
    return _FROM_COCO @ np.concatenate([points, scores[..., None]], -1) * whole[..., None]


def normalise(name: Convention, keypoints: Array, size: Array) -> Array:
    """The input for another project's checkpoint, from (B, T, 17, 3) in its order, in pixels."""
    pixels, scores = keypoints[..., :2], keypoints[..., 2:]
    seen, size = scores > 0, size[:, None, None]
    origin, unit = size / 2, size[..., :1] / 2
    if name == "motionbert_pixel":
        unit = size.min(-1, keepdims=True) / 2
    elif name == "mdvpose_h36m":  # around each frame's pelvis; a missing one has no better place
        origin = np.where(seen[:, :, :1], pixels[:, :, :1], _middle(pixels, seen, (2,))[0])
    elif name == "motionbert_box":
        origin, side = _middle(pixels, seen, (1, 2))
        unit = side / 2
    elif name == "mdvpose_ski":  # its images are square crops that follow the skier
        origin, side = _middle(pixels, seen, (2,))
        unit = 1.4 * side.max(1, keepdims=True)
    return np.concatenate([(pixels - origin) / unit, scores], -1) * seen


def _middle(pixels: Array, seen: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """Centre and side of the square around the seen points."""
    low = np.where(seen, pixels, 1e6).min(axes, keepdims=True)
    high = np.where(seen, pixels, -1e6).max(axes, keepdims=True)
    return (low + high) / 2, np.maximum((high - low).max(-1, keepdims=True), 1)
