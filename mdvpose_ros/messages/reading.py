"""From messages to the core's types."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from transforms3d.quaternions import quat2mat

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_NAME, MAX_PEOPLE, SECOND, CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.settings import MAX_CAMERAS
from mdvpose_ros.skeleton import layout_named
from mdvpose_ros.sync.health import Health

MAX_COEFFICIENTS = 32


def stamp_of(message: Any) -> int:
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def read_pose(point: Any, turn: Any) -> tuple[float, ...]:
    return point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w


def to_frame(message: Any) -> Frame:
    """From `Keypoints`. What is too large is refused before it is copied."""
    if message.people > MAX_PEOPLE:
        raise InputError(f"over {MAX_PEOPLE} people in a frame")
    if max(len(message.layout), len(message.distortion_model)) > MAX_NAME:
        raise InputError(f"layout or distortion_model has over {MAX_NAME} characters")
    if len(message.d) > MAX_COEFFICIENTS:
        raise InputError(f"over {MAX_COEFFICIENTS} distortion coefficients")
    joints = layout_named(message.layout)[0]
    if len(message.keypoints) != message.people * joints * 3:
        raise InputError(f"the number of keypoints does not fit layout {message.layout!r}")
    intrinsics = pose = None
    if message.k[0] != 0:
        intrinsics = _lens(tuple(message.k.tolist()), message.distortion_model, tuple(message.d))
    if message.world_frame:
        matrix = _matrix(*read_pose(message.pose.position, message.pose.orientation))
        sigma = tuple(message.pose_sigma.tolist())
        pose = CameraPose(matrix, message.world_frame, sigma if any(sigma) else ())
    people = np.array(message.keypoints, float).reshape(-1, joints, 3)
    size = (message.width, message.height)
    return Frame(message.camera, stamp_of(message), size, message.layout, people, intrinsics, pose)


def to_health(message: Any) -> Health:
    """From `CameraHealth`."""
    dropped = dict(zip(message.reasons, message.dropped, strict=False))
    figures = (message.rate, message.delay, message.used, dropped)
    return Health(message.camera, message.state, message.cause, *figures)


@lru_cache(2 * MAX_CAMERAS)  # a lens seldom changes, and checking it is slow
def _lens(k: tuple[float, ...], model: str, distortion: tuple[float, ...]) -> Intrinsics:
    return Intrinsics(np.reshape(k, (3, 3)), model, np.array(distortion))


def _matrix(*values: float) -> Array:
    """A position and a quaternion to (4, 4)."""
    if not abs(math.hypot(*values[3:]) - 1) < 0.005:
        raise InputError("the pose's quaternion is not a unit one")
    x, y, z, w = values[3:]
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = quat2mat((w, x, y, z)), values[:3]
    return matrix
