"""A camera's intrinsics and pose, from the rig file or from `CameraInfo`."""

from __future__ import annotations

from typing import Any

import numpy as np
from transforms3d.euler import euler2mat, mat2euler

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import CameraPose
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL, rigid
from mdvpose_ros.settings import CameraSettings


def from_settings(
    camera: CameraSettings, world: str
) -> tuple[Intrinsics | None, CameraPose | None]:
    """The intrinsics hold at `camera.size`."""
    intrinsics = pose = None
    if camera.K:
        matrix = np.reshape(camera.K, (3, 3))
        intrinsics = Intrinsics(matrix, camera.distortion_model, np.array(camera.distortion))
    if camera.position:
        rotation = euler2mat(*np.radians(camera.rpy_degrees)) @ BODY_FROM_OPTICAL
        pose = CameraPose(rigid(rotation, np.array(camera.position)), world, camera.pose_sigma)
    return intrinsics, pose


def rpy_degrees(world_from_optical: Array) -> list[float]:
    """A rotation (3, 3) as the rig file writes it."""
    return np.degrees(mat2euler(world_from_optical @ BODY_FROM_OPTICAL.T)).tolist()


def from_camera_info(
    info: Any, size: tuple[int, int], rectified: bool
) -> tuple[Intrinsics | None, Array]:
    """Intrinsics for an image of `size`, and `optical_from_image` (4, 4) for its pose.

    `info` is anything with the fields of a `CameraInfo`.
    """
    if info.k[0] == 0:
        return None, np.eye(4)
    matrix, model, distortion = np.reshape(info.k, (3, 3)), info.distortion_model, np.array(info.d)
    optical_from_image = np.eye(4)
    if rectified:
        matrix, model, distortion = np.reshape(info.p, (3, 4))[:, :3], "", np.zeros(0)
        if np.any(info.r):
            optical_from_image[:3, :3] = np.reshape(info.r, (3, 3)).T
    roi = info.roi
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    window = np.array([roi.width or info.width, roi.height or info.height]) // binning
    matrix = matrix - [[0, 0, roi.x_offset], [0, 0, roi.y_offset], [0, 0, 0]]
    intrinsics = Intrinsics(matrix / np.append(binning, 1)[:, None], model, distortion)
    return intrinsics.resized(window.tolist() if window.all() else size, size), optical_from_image
