"""The synchronizer node: keypoints from any cameras in, regular ticks out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mdvpose_ros.frame import MAX_NAME, SECOND
from mdvpose_ros.messages.reading import stamp_of
from mdvpose_ros.msg import Keypoints, Tick
from mdvpose_ros.nodes.base import KEYPOINTS_QOS, BaseNode
from mdvpose_ros.nodes.diagnostics import BLIND, ERROR, OK, WARN, Status, of_camera
from mdvpose_ros.nodes.filter import TickSynchronizer
from mdvpose_ros.settings import SyncNodeSettings
from mdvpose_ros.sync import health

START_UP = 10 * SECOND  # for the rig's cameras, before one that has not come is warned of


class SynchronizerNode(BaseNode):
    brief = True

    def __init__(self, **options: Any) -> None:
        super().__init__("synchronizer", **options)
        settings = self.read_settings(SyncNodeSettings)
        self._filter = TickSynchronizer(self, [], **settings.model_dump())
        self._filter.ticks.registerCallback(self._on_tick)
        self._filter.drops.registerCallback(self._on_drop)
        self._states: dict[str, str] = {}
        self._first = 0
        self._publisher = self.create_publisher(Tick, "ticks", 10)
        self.create_subscription(Keypoints, "keypoints", self._on_keypoints, KEYPOINTS_QOS)

    def status(self) -> Status:
        if not (tick := self._filter.last):
            return Status(WARN, "waiting for /clock, since use_sim_time is set")
        if not tick.cameras:
            return Status(ERROR, BLIND)
        return Status(OK, f"{len(tick.cameras)} of {len(tick.health)} cameras in use")

    def camera_statuses(self) -> Iterator[tuple[str, Status]]:
        if tick := self._filter.last:
            for each in tick.health:
                yield each.camera, of_camera(each, each.camera in tick.cameras)

    def _on_keypoints(self, message: Keypoints) -> None:
        self._filter.add(message)

    def _on_drop(self, camera: str, reason: str) -> None:
        self.drop(f"camera {camera[:MAX_NAME]!r}: {reason}; the frame is dropped")

    def _on_tick(self, tick: Tick) -> None:
        self._publisher.publish(tick)
        stamp = stamp_of(tick)
        self._first = self._first or stamp
        starting = 0 <= stamp - self._first < START_UP
        table = [each for each in tick.health if each.used or not starting]
        for each in table:
            if each.state == self._states.get(each.camera):
                continue
            if each.state == health.SILENT:  # any other trouble is told as frames are dropped
                self.warn(f"camera {each.camera!r}: {each.cause}; going on without it")
            elif each.state == health.OK:
                self.inform(f"camera {each.camera!r} joined")
        self._states = {each.camera: each.state for each in table}
