"""The synchronizer node: keypoints from any cameras in, regular ticks out."""

from __future__ import annotations

from typing import Any

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_NAME, Frame
from mdvpose_ros.messages.reading import to_frame
from mdvpose_ros.msg import Keypoints, Tick
from mdvpose_ros.nodes.base import KEYPOINTS_QOS, BaseNode
from mdvpose_ros.nodes.messages import header
from mdvpose_ros.settings import SyncSettings
from mdvpose_ros.sync.synchronizer import Synchronizer


class SynchronizerNode(BaseNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("synchronizer", **options)
        settings = self.read_settings(SyncSettings)
        self._synchronizer = Synchronizer(settings)
        self._messages: dict[Frame, Keypoints] = {}
        self._alive: set[str] = set()
        self._publisher = self.create_publisher(Tick, "ticks", 10)
        self.create_subscription(Keypoints, "keypoints", self._on_keypoints, KEYPOINTS_QOS)
        self._timer = self.create_timer(1 / settings.rate, self._on_deadline)

    def _on_keypoints(self, message: Keypoints) -> None:
        now = self._close()
        try:
            frame = to_frame(message)
            reason = self._synchronizer.add(frame, now)
        except InputError as error:
            reason = str(error)
        if reason:
            self.drop(f"camera {message.camera[:MAX_NAME]!r}: {reason}; the frame is dropped")
        else:
            self._messages[frame] = message

    def _on_deadline(self) -> None:
        self._close()
        if deadline := self._synchronizer.deadline:
            self._timer.timer_period_ns = max(deadline + 1 - self.now(), 1000)
            self._timer.reset()

    def _close(self) -> int:
        if not (now := self.now()):  # simulated time has not begun
            return now
        ticks = list(self._synchronizer.close(now))
        for tick in ticks:
            if tick.frames or tick is ticks[-1]:  # after a stall, the empty past is of no use
                frames = [self._messages[frame] for frame in tick.frames]
                cameras = list(tick.cameras)
                self._publisher.publish(
                    Tick(header=header(tick.stamp), frames=frames, cameras=cameras)
                )
        if ticks:
            self._messages.clear()
            self._announce(set(ticks[-1].cameras))
        return now

    def _announce(self, alive: set[str]) -> None:
        for name in sorted(alive - self._alive):
            self.get_logger().info(f"camera {name!r} joined")
        for name in sorted(self._alive - alive):
            self.get_logger().warning(f"camera {name!r} is silent for 1 s; going on without it")
        self._alive = alive
