"""Listens to a live graph for a moment, for `mdvpose init` and `mdvpose doctor`."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from mdvpose_ros.doctor.graph import DIAGNOSTICS, TICK, Observed
from mdvpose_ros.messages.calibration import add_transforms
from mdvpose_ros.msg import Keypoints, Skeletons, Tick
from mdvpose_ros.nodes.calibration import listen_to_tf
from mdvpose_ros.nodes.runner import Session
from mdvpose_ros.recordings.survey import IMAGES, INFO, KEYPOINTS, SKELETONS

SAMPLED = dict(zip((*IMAGES, INFO), (Image, CompressedImage, CameraInfo), strict=True))
COUNTED = {KEYPOINTS: Keypoints, TICK: Tick, SKELETONS: Skeletons}
DISCOVERY_S = 1.0
LOOK_EVERY_S = 0.2


def observe(seconds: float, sampled: Collection[str] | None = None) -> Observed:
    """Takes one message from each image topic, or only from those that are `sampled`."""
    with Session() as session:
        node, executor = (
            rclpy.create_node(f"mdvpose_survey_{os.getpid()}"),
            SingleThreadedExecutor(),
        )
        session.nodes.append(node)
        executor.add_node(node)
        listener, end = _Listener(node, sampled), time.monotonic() + DISCOVERY_S + seconds
        while (now := time.monotonic()) < end:
            listener.look()
            while time.monotonic() < now + LOOK_EVERY_S:
                executor.spin_once(timeout_sec=0.05)
            if session.interrupted:
                raise KeyboardInterrupt
        executor.shutdown()
        return listener.result()


class _Listener:
    def __init__(self, node: Any, sampled: Collection[str] | None) -> None:
        self._node, self._sampled, self._seen = node, sampled, Observed()
        self._subscriptions: dict[str, Any] = {}
        tree = self._seen.survey.tree
        listen_to_tf(node, lambda message, _: add_transforms(tree, message, True, lambda _: None))
        qos = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(DiagnosticArray, DIAGNOSTICS, self._on_diagnostics, qos)

    def look(self) -> None:
        """Subscribe to what has been discovered, and let go of what has been sampled."""
        node, survey = self._node, self._seen.survey
        for topic, (kind, *_) in node.get_topic_names_and_types():
            if topic in self._subscriptions:
                if topic in survey.first and self._subscriptions[topic]:
                    node.destroy_subscription(self._subscriptions[topic])
                    self._subscriptions[topic] = None
            elif publishers := node.get_publishers_info_by_topic(topic):
                survey.types[topic] = kind
                wanted = self._sampled is None or topic in self._sampled or kind == INFO
                if kind in COUNTED or (
                    kind in SAMPLED and wanted and not topic.endswith("/overlay")
                ):
                    # Large images need a reliable link, where there is one to be had.
                    offered = {each.qos_profile.reliability for each in publishers}
                    reliable = kind in SAMPLED and offered == {ReliabilityPolicy.RELIABLE}
                    policy = ReliabilityPolicy["RELIABLE" if reliable else "BEST_EFFORT"]
                    self._subscriptions[topic] = node.create_subscription(
                        (COUNTED | SAMPLED)[kind],
                        topic,
                        partial(self._on_message, topic),
                        QoSProfile(depth=1, reliability=policy),
                    )

    def result(self) -> Observed:
        node, seen = self._node, self._seen
        for topic, (kind, *_) in node.get_topic_names_and_types():
            seen.types[topic] = kind
            for names, ends in (
                (seen.publishers, node.get_publishers_info_by_topic(topic)),
                (seen.subscribers, node.get_subscriptions_info_by_topic(topic)),
            ):
                names[topic] = [
                    f"{end.node_namespace.rstrip('/')}/{end.node_name}"
                    for end in ends
                    if end.node_name != node.get_name()
                ]
        return seen

    def _on_message(self, topic: str, message: Any) -> None:
        survey = self._seen.survey
        (survey.first if survey.types[topic] in SAMPLED else self._seen.last)[topic] = message

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            self._seen.diagnostics[status.name] = ord(status.level), status.message
