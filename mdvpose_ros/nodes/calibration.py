"""What a camera node knows of its own lens and pose, from parameters, `CameraInfo` and tf."""

from __future__ import annotations

import threading
import time
from collections import deque
from functools import partial

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import CameraPose
from mdvpose_ros.fuse.scene import ROOT
from mdvpose_ros.geometry import calibration
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.transform_tree import NotYet, TransformTree
from mdvpose_ros.messages.reading import read_pose, stamp_of
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.settings import CameraNodeSettings

TF_WAIT_S = 0.15  # enough for tf at 10 Hz that comes 50 ms late


class Calibration:
    """Callbacks only store. `of` may wait for tf, so it belongs on another thread."""

    def __init__(self, node: BaseNode, settings: CameraNodeSettings, topic: str) -> None:
        self._node, self._settings = node, settings
        self._lens, self._pose = calibration.from_settings(settings, settings.world_frame)
        self._infos: deque[CameraInfo] = deque(maxlen=30)
        self._tree, self._changed = TransformTree(), threading.Condition()
        self._listening = False
        folder, _, name = topic.rpartition("/")
        self._rectified = "rect" in name.split("_")
        if self._lens:
            self._listen()
        else:
            info_topic = settings.camera_info or f"{folder}/camera_info"
            node.create_subscription(CameraInfo, info_topic, self._on_info, qos_profile_sensor_data)

    def of(
        self, size: tuple[int, int], stamp: int, frame_id: str
    ) -> tuple[Intrinsics | None, CameraPose | None]:
        lens, pose = None, None
        try:
            lens, optical_from_image = self._intrinsics(size, stamp)
            if lens:
                pose = self._pose or self._from_tf(stamp, frame_id, optical_from_image)
            elif self._pose:
                raise InputError("the camera has a position, but no K or CameraInfo")
        except InputError as error:
            self._node.drop(f"{error}; going on without {'a pose' if lens else 'calibration'}")
        return lens, pose

    def _intrinsics(self, size: tuple[int, int], stamp: int) -> tuple[Intrinsics | None, Array]:
        if self._lens:
            return self._lens.resized(self._settings.size, size), np.eye(4)
        with self._changed:  # the nearest in time, since zoom may change by frame
            info = min(reversed(self._infos), key=lambda i: abs(stamp_of(i) - stamp), default=None)
        if info is None:
            return None, np.eye(4)
        return calibration.from_camera_info(info, size, self._rectified)

    def _from_tf(self, stamp: int, frame_id: str, optical_from_image: Array) -> CameraPose:
        if not frame_id:
            raise InputError("the image's frame_id is empty")
        world, deadline = self._settings.world_frame, time.monotonic() + TF_WAIT_S
        with self._changed:
            while True:
                try:
                    matrix = self._tree.lookup(world, frame_id, stamp)
                    break
                except NotYet:
                    if not self._changed.wait(max(deadline - time.monotonic(), 0)):
                        raise
        # Drivers often stamp images with a body frame, whose z is up and not along the lens.
        if matrix[2, 2] > 0.9 and "optical" not in frame_id:
            raise InputError(f"frame {frame_id!r} has z up, so it is no optical frame")
        return CameraPose(matrix @ optical_from_image, world, self._settings.pose_sigma)

    def _on_info(self, info: CameraInfo) -> None:
        with self._changed:
            self._infos.append(info)
        if info.k[0]:
            self._listen()

    def _listen(self) -> None:
        """Reading tf is costly in Python, so it starts only once a pose would be of use."""
        if not self._listening and not self._pose:
            self._listening = True
            latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            for topic, qos, static in (("/tf", 100, False), ("/tf_static", latched, True)):
                self._node.create_subscription(TFMessage, topic, partial(self._on_tf, static), qos)

    def _on_tf(self, static: bool, message: TFMessage) -> None:
        if any(item.header.frame_id == ROOT for item in message.transforms):
            return  # the lifting node's
        with self._changed:
            for item in message.transforms:
                value = read_pose(item.transform.translation, item.transform.rotation)
                try:
                    names = item.header.frame_id, item.child_frame_id
                    self._tree.add(*names, stamp_of(item), value, static)
                except InputError as error:
                    self._node.drop(f"{error}; it is ignored")
            self._changed.notify_all()
