"""From messages to the core's types."""

from __future__ import annotations

from typing import Any

import numpy as np

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import from_quaternion, rigid
from mdvpose_ros.skeleton import layout_named


def stamp_of(message: Any) -> int:
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def read_pose(point: Any, turn: Any) -> tuple[float, ...]:
    return point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w


def to_frame(message: Any) -> Frame:
    shape = (message.people, layout_named(message.layout)[0], 3)
    if len(message.keypoints) != np.prod(shape):
        raise InputError(f"the number of keypoints does not fit layout {message.layout}")
    intrinsics = pose = None
    if message.k[0] != 0:
        matrix = np.reshape(message.k, (3, 3))
        intrinsics = Intrinsics(matrix, message.distortion_model, np.array(message.d))
    if message.world_frame:
        values = np.array(read_pose(message.pose.position, message.pose.orientation))
        if not abs(values[3:] @ values[3:] - 1) < 0.01:
            raise InputError("the pose's quaternion is not a unit one")
        sigma = tuple(message.pose_sigma.tolist()) if message.pose_sigma.any() else ()
        pose = CameraPose(
            rigid(from_quaternion(values[3:]), values[:3]), message.world_frame, sigma
        )
    people, size = (
        np.array(message.keypoints, float).reshape(shape),
        (message.width, message.height),
    )
    return Frame(message.camera, stamp_of(message), size, message.layout, people, intrinsics, pose)
