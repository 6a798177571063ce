"""A camera node's subscriptions to `CameraInfo` and tf."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage

from mdvpose_ros.arrays import Array
from mdvpose_ros.calibration.transform_tree import NotYet, TransformTree
from mdvpose_ros.messages.calibration import TF_WAIT_S, CameraCalibration, add_transforms
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.settings import CameraNodeSettings


def listen_to_tf(node: Node, callback: Callable[[TFMessage, bool], None]) -> None:
    """`callback` is also told whether the transforms are `static`."""
    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    for topic, qos, static in (("/tf", 100, False), ("/tf_static", latched, True)):
        node.create_subscription(TFMessage, topic, partial(_told, callback, static), qos)


def _told(callback: Callable[[TFMessage, bool], None], static: bool, message: TFMessage) -> None:
    callback(message, static)


class Calibration(CameraCalibration):
    """Callbacks only store. `of` may wait for tf, so it belongs on another thread."""

    def __init__(self, node: BaseNode, settings: CameraNodeSettings, topic: str) -> None:
        super().__init__(settings, settings.world_frame, topic, self._await_tf, node.drop)
        self._node, self._listening = node, False
        self._tree, self._changed = TransformTree(), threading.Condition()
        if self.lens:
            self._listen()
        else:
            qos = qos_profile_sensor_data
            node.create_subscription(CameraInfo, self.info_topic, self._on_info, qos)

    def _await_tf(self, world: str, frame_id: str, stamp: int) -> Array:
        deadline = time.monotonic() + TF_WAIT_S
        with self._changed:
            while True:
                try:
                    return self._tree.lookup(world, frame_id, stamp)
                except NotYet:
                    left = deadline - time.monotonic()
                    if left <= 0 or not self._changed.wait(left):
                        raise

    def _on_info(self, info: CameraInfo) -> None:
        self.infos.append(info)
        if info.k[0]:
            self._listen()

    def _listen(self) -> None:
        """Reading tf is costly in Python, so it starts only once a pose would be of use."""
        if not self._listening and not self.pose:
            self._listening = True
            listen_to_tf(self._node, self._on_tf)

    def _on_tf(self, message: TFMessage, static: bool) -> None:
        with self._changed:
            add_transforms(self._tree, message, static, self._node.drop)
            self._changed.notify_all()
