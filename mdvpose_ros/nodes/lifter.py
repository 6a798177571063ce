"""The lifting node: ticks in; skeletons, markers and tf out."""

from __future__ import annotations

import time
from typing import Any

from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from mdvpose_ros import msg
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_NAME
from mdvpose_ros.fuse.body_names import BodyNames
from mdvpose_ros.fuse.scene import SUSPECT
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.markers import Markers
from mdvpose_ros.nodes.messages import from_scene, stamp_of, to_frame
from mdvpose_ros.nodes.transforms import transforms
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sync.synchronizer import Tick


class LifterNode(BaseNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("lifter", **options)
        # Ids start from the time of day, so a restart reuses none. JSON holds 53 bits, enough.
        self._pipeline = Pipeline(self.read_settings(LiftSettings), time.time_ns() // 1000)
        self._names, self._drawing = BodyNames(), Markers()
        self._suspects: tuple[str, ...] = ()
        self._skeletons = self.create_publisher(msg.Skeletons, "skeletons", 10)
        self._markers = self.create_publisher(MarkerArray, "markers", 10)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self.create_subscription(msg.Tick, "ticks", self._on_tick, 5)

    def _on_tick(self, message: msg.Tick) -> None:
        frames = []
        for item in message.frames:
            try:
                frames.append(to_frame(item))
            except InputError as error:
                self.drop(f"camera {item.camera[:MAX_NAME]!r}: {error}; the frame is dropped")
        scene = self._pipeline.step(Tick(stamp_of(message), tuple(frames), tuple(message.cameras)))
        bodies = self._names.assign([person.id for person in scene.people], scene.stamp)
        self._skeletons.publish(from_scene(scene, bodies))
        if self._tf.get_subscription_count() and (tree := transforms(scene, bodies)):
            self._tf.publish(TFMessage(transforms=tree))
        if self._markers.get_subscription_count():
            self._markers.publish(self._drawing.draw(scene, bodies))
        for camera in sorted(set(scene.suspects) - set(self._suspects)):
            self.get_logger().warning(f"camera {camera!r}: {SUSPECT}")
        self._suspects = scene.suspects
        while self._pipeline.dropped:
            reason, count = self._pipeline.dropped.popitem()
            self.drop(f"{reason}; it is not used", count)
