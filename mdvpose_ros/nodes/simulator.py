"""Plays simulated frames as camera nodes would, with their moving tf, on its own clock."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any

from geometry_msgs.msg import TransformStamped
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.messages.reading import read_pose
from mdvpose_ros.msg import Keypoints
from mdvpose_ros.nodes.base import KEYPOINTS_QOS, BaseNode
from mdvpose_ros.nodes.messages import from_frame, header, write_pose

STEP = SECOND // 200


class SimulatorNode(BaseNode):
    def __init__(self, arrivals: Iterable[tuple[Frame, int]], speed: float, **options: Any) -> None:
        super().__init__("simulator", **options)
        self._pending = deque(arrivals)
        self.start = self._time = self._pending[0][0].stamp
        self._end = self._pending[-1][1] + SECOND // 2
        self._keypoints = self.create_publisher(Keypoints, "keypoints", KEYPOINTS_QOS)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self._ticker = self.create_publisher(Clock, "/clock", 1)
        # Time moves a step for each call, so a slow computer plays slowly and drops nothing.
        self.create_timer(STEP / SECOND / speed, self._step, clock=self.steady_clock)

    def _step(self) -> None:
        if not self._keypoints.get_subscription_count():
            return
        while self._pending and self._pending[0][1] <= self._time:
            frame, _ = self._pending.popleft()
            message = from_frame(frame, f"{frame.camera}_optical")
            self._keypoints.publish(message)
            if frame.pose:
                item = TransformStamped(child_frame_id=message.header.frame_id)
                item.header, place = header(frame.stamp, frame.pose.world), item.transform
                values = read_pose(message.pose.position, message.pose.orientation)
                write_pose(place.translation, place.rotation, values)
                self._tf.publish(TFMessage(transforms=[item]))
        self._time += STEP
        self._ticker.publish(Clock(clock=header(self._time).stamp))
        self.finished = self._time > self._end
