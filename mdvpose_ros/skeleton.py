"""The 17 output joints, their bones, and the 2D layouts that detectors use."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError

JOINTS = (
    *("pelvis", "r_hip", "r_knee", "r_ankle", "l_hip", "l_knee", "l_ankle"),
    *("spine", "thorax", "neck", "head"),
    *("l_shoulder", "l_elbow", "l_wrist", "r_shoulder", "r_elbow", "r_wrist"),
)
PARENTS = np.array([0, 0, 1, 2, 0, 4, 5, 0, 7, 8, 9, 8, 11, 12, 8, 14, 15])
BONES = np.stack([PARENTS[1:], np.arange(1, 17)], axis=1)
MIRROR = np.array([0, 4, 5, 6, 1, 2, 3, 7, 8, 9, 10, 14, 15, 16, 11, 12, 13])

# The 12 joints that every detector sees, as output joints and as COCO keypoints.
LIMBS = np.array([1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16])
COCO_LIMBS = np.array([12, 14, 16, 11, 13, 15, 5, 7, 9, 6, 8, 10])
COCO_MIRROR = np.array([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15])

# A rough guess at each output joint from the limb keypoints alone.
JOINTS_FROM_COCO = np.zeros((17, 17), np.float32)
JOINTS_FROM_COCO[LIMBS, COCO_LIMBS] = 1
_UP_THE_BACK = np.array([[0], [0.5], [1], [1.25], [1.6]])
JOINTS_FROM_COCO[[0, 7, 8, 9, 10], 5:7] = _UP_THE_BACK / 2
JOINTS_FROM_COCO[[0, 7, 8, 9, 10], 11:13] = (1 - _UP_THE_BACK) / 2

ANKLE_HEIGHT = 0.08  # metres above the floor
# One camera cannot tell size from distance, so lifted bodies all have this height in metres.
STANDARD_HEIGHT = 1.70

# Each layout's joint count, and where it keeps the COCO-17 keypoints (-1: it has none).
LAYOUTS = {
    "coco17": (17, list(range(17))),
    "halpe26": (26, list(range(17))),
    "body25": (25, [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11]),
    "body25b": (25, list(range(17))),
    "openpose18": (18, [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]),
    "blazepose33": (33, [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]),
    "h36m17": (17, [9, -1, -1, -1, -1, 11, 14, 12, 15, 13, 16, 4, 1, 5, 2, 6, 3]),
}


def layout_named(name: str) -> tuple[int, list[int]]:
    """Look a layout up, however it is spelt: `BODY_25` is `body25`."""
    key = "".join(filter(str.isalnum, name.lower()))
    if key not in LAYOUTS:
        raise InputError(f"unknown layout {name[:40]!r}; use one of {', '.join(LAYOUTS)}")
    return LAYOUTS[key]


def to_coco(keypoints: Array, layout: str) -> Array:
    """(..., J, 3) of x, y, score in `layout` to (..., 17, 3). Missing points become zeros."""
    count, source = layout_named(layout)
    if keypoints.shape[-2] != count:
        raise InputError(f"layout {layout} has {count} joints, not {keypoints.shape[-2]}")
    coco = keypoints[..., source, :]
    seen = (np.array(source) >= 0) & (coco[..., 2] > 0) & np.isfinite(coco).all(-1)
    coco[..., 2] = np.minimum(coco[..., 2], 1.0)
    return np.where(seen[..., None], coco, 0.0)


def bone_lengths(joints: Array) -> Array:
    """(..., 17, 3) to the (..., 17) distances from each joint to its parent."""
    return np.linalg.norm(joints - joints[..., PARENTS, :], axis=-1)


# Legs count half each. The factor adds the foot and takes away the curve of the back.
HEIGHT_FROM_BONES = 1.02 * np.array([0, 0, 0.5, 0.5, 0, 0.5, 0.5, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0])


def height(joints: Array) -> Array:
    """The (...) standing height of bodies (..., 17, 3) in any pose."""
    return bone_lengths(joints) @ HEIGHT_FROM_BONES.astype(joints.dtype)
