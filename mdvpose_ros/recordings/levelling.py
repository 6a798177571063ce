"""Brings a calibration's poses into metres with z up. Its file states neither."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.rotations import rigid, unit

METRES = {"": 1, "m": 1, "cm": 0.01, "mm": 0.001}
MAX_SPAN = 25  # a wider rig is likelier to be in millimetres than in metres


def levelled(poses: Sequence[Array], units: str, up: str) -> Array:
    """`world_from_camera` (N, 4, 4). Empty `units` and `up` are refused where in doubt."""
    rotations, places = np.array(poses)[:, :3, :3], np.array(poses)[:, :3, 3]
    reach = np.ptp(places, axis=0) if len(places) > 1 else places[0]
    if not units and (span := np.linalg.norm(reach)) > MAX_SPAN:
        raise InputError(
            f"the calibration spans {span:.0f} of units that it does not name; "
            "give --units m, cm or mm"
        )
    if not up and not _z_looks_up(rotations):
        raise InputError(
            "the calibration's z axis does not seem to point up; give --up cameras to judge that "
            "from how the cameras are held, or name the axis, as in --up=z or --up=-y"
        )
    if up == "cameras":
        z = _up_of_cameras(rotations)
    else:
        z = np.eye(3)["xyz".index(up[-1:] or "z")] * (-1 if up.startswith("-") else 1)
    x = np.eye(3)[int(abs(z[0]) > 0.9)]
    x = unit(x - (x @ z) * z)
    turn = np.array([x, np.cross(z, x), z])
    return rigid(turn @ rotations, places @ turn.T * METRES[units])


def _z_looks_up(rotations: Array) -> bool:
    """Whether the images' tops point along z, or the cameras are on their sides in a ring."""
    top, (right, down, _) = -rotations[:, :, 1].mean(0), np.abs(rotations[:, 2].T)
    sideways = np.linalg.norm(top[:2])
    return bool(top[2] > max(sideways, 0.2) or (sideways < 0.6 and (right > down + 0.3).all()))


def _up_of_cameras(rotations: Array) -> Array:
    """Square to each image's rows, and where that leaves a choice, toward the images' tops."""
    rows, top = rotations[:, :, 0], -rotations[:, :, 1].mean(0)
    if np.linalg.norm(top) < 0.2:
        raise InputError("the cameras do not show which way is up; name the axis, as in --up=z")
    return unit(np.linalg.solve(rows.T @ rows / len(rows) + 0.02 * np.eye(3), top))
