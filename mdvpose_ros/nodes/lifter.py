"""The lifting node: ticks in; skeletons, markers and tf out."""

from __future__ import annotations

import time
from typing import Any

from mdvpose_ros import msg
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_NAME
from mdvpose_ros.messages.reading import stamp_of, to_frame
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.outputs import Outputs
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sync.synchronizer import Tick


class LifterNode(BaseNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("lifter", **options)
        settings = self.read_settings(LiftSettings)
        # Ids start from the time of day, so a restart reuses none. JSON holds 53 bits, enough.
        self._pipeline = Pipeline(settings, time.time_ns() // 1000)
        self._outputs = Outputs(self, settings)
        self._faults: dict[str, str] = {}
        self.create_subscription(msg.Tick, "ticks", self._on_tick, 5)

    def _on_tick(self, message: msg.Tick) -> None:
        frames = []
        for item in message.frames:
            try:
                frames.append(to_frame(item))
            except InputError as error:
                self.drop(f"camera {item.camera[:MAX_NAME]!r}: {error}; the frame is dropped")
        scene = self._pipeline.step(Tick(stamp_of(message), tuple(frames), tuple(message.cameras)))
        self._outputs.publish(scene)
        for camera, fault in sorted(scene.faults.items() - self._faults.items()):
            self.get_logger().warning(f"camera {camera!r}: {fault}")
        self._faults = scene.faults
        while self._pipeline.dropped:
            reason, count = self._pipeline.dropped.popitem()
            self.drop(f"{reason}; it is not used", count)
