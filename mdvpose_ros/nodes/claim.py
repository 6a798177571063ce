"""Keeps a camera's name to one node, whose frames may look just like another's."""

from __future__ import annotations

import time
import uuid

from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String

from mdvpose_ros.nodes.base import BaseNode

LAPSE_S = 2.0  # of a claim that is not renewed


class Claim:
    """Of the nodes that have images under one name, the one that started first keeps it."""

    def __init__(self, node: BaseNode, name: str) -> None:
        self._token = f"{time.time_ns():020} {uuid.uuid4()}"
        self._outranked = -LAPSE_S
        topic = f"{name}/claim"
        self._publisher = node.create_publisher(String, topic, qos_profile_sensor_data)
        node.create_subscription(String, topic, self._on_claim, qos_profile_sensor_data)

    @property
    def held(self) -> bool:
        return time.monotonic() - self._outranked >= LAPSE_S

    def renew(self) -> None:
        if self._publisher.get_subscription_count() > 1:  # one is our own
            self._publisher.publish(String(data=self._token))

    def _on_claim(self, claim: String) -> None:
        if claim.data < self._token:
            self._outranked = time.monotonic()
