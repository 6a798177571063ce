"""A skeleton as a tree of oriented links, named and turned as in REP-155.

Standing with the arms down, every link has x forward and z up, and a limb runs along its link's
-z. `spine` and `neck` are additions, so that the tree holds all 17 joints.
"""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import unit
from mdvpose_ros.skeleton import JOINTS

_LIMBS = (
    ("l_hip", "l_knee", "l_ankle"),
    ("r_hip", "r_knee", "r_ankle"),
    ("l_shoulder", "l_elbow", "l_wrist"),
    ("r_shoulder", "r_elbow", "r_wrist"),
)
# Each link's parent.
LINKS = {"body": "", "waist": "body", "spine": "waist", "torso": "waist"}
LINKS |= {"neck": "torso", "head": "torso"}
for _limb, _base in zip(_LIMBS, ("body", "body", "torso", "torso"), strict=True):
    LINKS |= dict(zip(_limb, (_base, *_limb), strict=False))
_RENAMED = {"body": "pelvis", "waist": "pelvis", "torso": "thorax"}
LINK_JOINTS = np.array([JOINTS.index(_RENAMED.get(link, link)) for link in LINKS])
_PARENTS = np.array([list(LINKS).index(parent or "body") for parent in LINKS.values()])


def link_rotations(joints: Array) -> Array:
    """`frame_from_link` (P, 18, 3, 3) for bodies (P, 17, 3)."""
    hips, shoulders = unit(joints[:, 4] - joints[:, 1]), unit(joints[:, 11] - joints[:, 14])
    back = unit(joints[:, 8] - joints[:, 0])
    ups = [back, back, *(unit(joints[:, b] - joints[:, a]) for a, b in ((7, 8), (7, 8), (9, 10)))]
    ups[0] = back - hips * (back * hips).sum(-1, keepdims=True)
    lefts = [hips, hips, hips + shoulders, shoulders, shoulders]
    trunk = _axes(np.stack(ups, 1), np.stack(lefts, 1))[:, [0, 1, 2, 3, 4, 4]]

    limbs = joints[:, LINK_JOINTS[6:].reshape(4, 3)]
    bones = unit(limbs[:, :, :2] - limbs[:, :, 1:])
    upper, base = bones[:, :, 0], trunk[:, [0, 0, 3, 3]]
    # A straight limb has no bend to show its hinge. It takes its base's y, swung the short way.
    middle = unit(upper + base[..., 2])
    swung = base[..., 1] - 2 * middle * (middle * base[..., 1]).sum(-1, keepdims=True)
    hinge = np.cross(upper, bones[:, :, 1]) * np.array([[1], [1], [-1], [-1]])
    bend = np.arccos((upper * bones[:, :, 1]).sum(-1, keepdims=True).clip(-1, 1))
    trust = ((bend - 0.25) / 0.35).clip(0, 1)
    left = trust * unit(hinge) + (1 - trust) * swung
    limb = _axes(bones[:, :, [0, 1, 1]], left[:, :, None])
    return np.concatenate([trunk, limb.reshape(-1, 12, 3, 3)], 1)


def link_tree(joints: Array) -> tuple[Array, Array]:
    """`parent_from_link` as rotations (P, 18, 3, 3) and translations (P, 18, 3)."""
    rotations, origins = link_rotations(joints), joints[:, LINK_JOINTS]
    back, offsets = rotations[:, _PARENTS].swapaxes(-1, -2), origins - origins[:, _PARENTS]
    back[:, 0], offsets[:, 0] = np.eye(3), origins[:, 0]
    return back @ rotations, (back @ offsets[..., None])[..., 0]


def _axes(up: Array, left: Array) -> Array:
    """Rotations with z along `up` and y toward `left`. The nudges settle degenerate bodies."""
    z = unit(up + [0, 0, 1e-9])
    x = unit(np.cross(left + [1e-7, 2e-7, 3e-7], z))
    return np.stack([x, np.cross(z, x), z], -1)
