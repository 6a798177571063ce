"""Between ROS messages and the core's types.

Numbers go in as Python floats or `array.array`: anything else is slow, or fails in C on publishing.
"""

from __future__ import annotations

import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.geometry.rotations import to_quaternion
from mdvpose_ros.msg import CameraHealth, Keypoints
from mdvpose_ros.sync.health import Health


def header(stamp: int, frame: str = "") -> Header:
    return Header(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame)


def write_pose(point: Any, turn: Any, values: Sequence[float]) -> None:
    point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w = values


def _flat(code: str, values: Any) -> array.array[float]:
    return array.array(code, np.asarray(values, code).tobytes())


def from_frame(frame: Frame, frame_id: str = "") -> Keypoints:
    message = Keypoints(header=header(frame.stamp, frame_id), camera=frame.camera)
    message.width, message.height = frame.size
    message.layout, message.people = frame.layout, len(frame.people)
    message.keypoints = _flat("f", frame.people)
    if lens := frame.intrinsics:
        message.k = lens.matrix.astype(float).ravel()
        message.distortion_model, message.d = lens.model, _flat("d", lens.distortion)
    if pose := frame.pose:
        matrix, message.world_frame = pose.world_from_camera, pose.world
        values = [*matrix[:3, 3].tolist(), *to_quaternion(matrix[:3, :3]).tolist()]
        write_pose(message.pose.position, message.pose.orientation, values)
        message.pose_sigma = np.array(pose.sigma or (0, 0), np.float32)
    return message


def from_health(health: Health) -> CameraHealth:
    return CameraHealth(
        camera=health.camera,
        state=health.state,
        cause=health.cause,
        rate=health.rate,
        delay=health.delay,
        used=health.used,
        reasons=list(health.dropped),
        dropped=array.array("Q", health.dropped.values()),
    )


def from_bgr(image: Array, stamp: int, frame_id: str) -> Image:
    height, width = image.shape[:2]
    message = Image(header=header(stamp, frame_id), height=height, width=width, encoding="bgr8")
    message.step = 3 * width
    message.data.frombytes(np.ascontiguousarray(image).data.cast("B"))
    return message
