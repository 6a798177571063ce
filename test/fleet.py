"""Cameras that publish keypoints in real time, and what the nodes say of them."""

import time
from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from mdvpose_ros.msg import Keypoints
from support import one_walker

from mdvpose_ros.frame import SECOND
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.messages import from_frame


class Fleet:
    """Call it often. `cam0` shows a walker at 30 Hz, and `spoil` makes more messages of each."""

    def __init__(self, graph):
        arrivals = one_walker("pose", seconds=3).record(np.random.default_rng(0))
        self.frames = [frame for frame, _ in arrivals]
        self.frames += self.frames[-2:0:-1]  # and back
        self.publisher = graph.node.create_publisher(Keypoints, "/mdvpose/keypoints", KEYPOINTS_QOS)
        self.spoil, self.sent, self.due = lambda frame: [frame], 0, 0

    def __call__(self, now=None):
        now = now or time.time_ns()
        if not 0 < self.due - now <= SECOND // 30:
            self.due, self.sent = now + SECOND // 30, self.sent + 1
            for each in self.spoil(replace(self.frames[self.sent % len(self.frames)], stamp=now)):
                self.publisher.publish(each if isinstance(each, Keypoints) else from_frame(each))


class Reports(dict):
    """The statuses of each node's last message on /diagnostics, by name."""

    def __init__(self, graph):
        graph.node.create_subscription(DiagnosticArray, "/diagnostics", self.take, 100)

    def take(self, message):
        node = message.status[0].hardware_id
        for name in [name for name in self if name.startswith(f"{node}:")]:
            del self[name]
        self.update({status.name: status for status in message.status})

    def says(self, name, level, text=""):
        status = self.get(f"/mdvpose/{name}")
        return status is not None and status.level == level and text in status.message

    def table(self, name):
        return {pair.key: pair.value for pair in self[f"/mdvpose/{name}"].values}
