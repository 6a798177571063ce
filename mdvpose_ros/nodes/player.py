"""The player node: it publishes video files as cameras, in step with each other."""

from __future__ import annotations

import time
from typing import Any

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.video import Video
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.diagnostics import OK, Status
from mdvpose_ros.nodes.messages import from_bgr, header
from mdvpose_ros.settings import PlayerSettings

STEP_S = 1 / 120  # of video time
PATIENCE_S = 30.0  # for the other nodes to start
LEAD_IN_S, LEAD_OUT_S = 1.0, 0.5


class PlayerNode(BaseNode):
    """At a speed other than one, it publishes `/clock`, so that people still move at their pace."""

    def __init__(self, **options: Any) -> None:
        super().__init__("player", **options)
        self._settings = settings = self.read_settings(PlayerSettings)
        self._videos = [Video(path) for path in settings.videos]
        self._images = [self.create_publisher(Image, topic, 1) for topic in settings.topics]
        self._ticker = self.create_publisher(Clock, "/clock", 1) if settings.speed != 1 else None
        self._born, self._zero = time.monotonic(), self.now()
        self.start: int | None = None  # the time of the videos' first frames, in this lap
        self._end: int | None = None
        period = max(STEP_S / settings.speed, 0.002)
        self.create_timer(period, self._step, clock=self.steady_clock)

    def status(self) -> Status:
        if self.start is None:
            return Status(OK, "waiting for the other nodes")
        return Status(OK, "playing" if self._end is None else "the videos have ended")

    def _step(self) -> None:
        settings, now = self._settings, self.now()
        if self._ticker:
            now = self._zero + round((time.monotonic() - self._born) * settings.speed * SECOND)
            self._ticker.publish(Clock(clock=header(now).stamp))
        if self.start is None:
            if now and self._others_ready():
                self.start = now + round(LEAD_IN_S * settings.speed * SECOND)
        elif self._end is None:
            self._publish(self.start, (now - self.start) / SECOND)
            if all(video.ended for video in self._videos):
                self._finish_lap(self.start, now)
        elif settings.exit_at_end and now > self._end:
            self.finished = True

    def _others_ready(self) -> bool:
        heard = all(publisher.get_subscription_count() for publisher in self._images)
        lifting = self.count_publishers(self.resolve_topic_name("skeletons"))
        return (heard and lifting > 0) or time.monotonic() - self._born > PATIENCE_S

    def _publish(self, start: int, seconds: float) -> None:
        for index, (video, publisher) in enumerate(zip(self._videos, self._images, strict=True)):
            if found := video.newest(seconds):
                moment, image = found
                gone, back = self._settings.outages[2 * index : 2 * index + 2]
                if not gone <= moment < back:
                    publisher.publish(from_bgr(image, start + round(moment * SECOND), ""))

    def _finish_lap(self, start: int, now: int) -> None:
        if self._settings.loop:
            self.start = max(start + round(max(v.duration for v in self._videos) * SECOND), now)
            for video in self._videos:
                video.rewind()
        else:
            self.get_logger().info("the videos have ended")
            self._end = now + round(LEAD_OUT_S * SECOND)
