"""A node that keeps what the graph publishes, for the demo's summary and video."""

from __future__ import annotations

from typing import Any

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from mdvpose_ros.demo.recording import Drawing, Recording
from mdvpose_ros.messages.reading import stamp_of, to_frame
from mdvpose_ros.msg import Skeletons, Tick
from mdvpose_ros.nodes.base import BaseNode


class RecorderNode(BaseNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("recorder", **options)
        self.recording = Recording()
        self.create_subscription(Tick, "ticks", self._on_tick, 100)
        self.create_subscription(Skeletons, "skeletons", self._on_skeletons, 100)
        self.create_subscription(MarkerArray, "markers", self._on_markers, 100)

    def _on_tick(self, tick: Tick) -> None:
        self.recording.frames += map(to_frame, tick.frames)

    def _on_skeletons(self, message: Skeletons) -> None:
        views = np.reshape(message.views, (len(message.ids), len(message.cameras))).sum(1)
        self.recording.views[stamp_of(message)] = dict(
            zip(message.ids, views.tolist(), strict=True)
        )

    def _on_markers(self, message: MarkerArray) -> None:
        for marker in message.markers:
            if marker.action == Marker.ADD and marker.ns == "bones":
                place, colour = marker.pose.position, marker.color
                ends = np.array([(p.x, p.y, p.z) for p in marker.points]).reshape(-1, 2, 3)
                drawing = Drawing(
                    ends + (place.x, place.y, place.z), (colour.r, colour.g, colour.b)
                )
                self.recording.drawings.setdefault(stamp_of(marker), []).append(drawing)
