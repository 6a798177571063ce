"""The webcam node: it publishes a device's images, stamped as they come."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sensor_msgs.msg import Image

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.video import open_webcam
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.messages import from_bgr
from mdvpose_ros.settings import WebcamSettings


class WebcamNode(BaseNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("webcam", **options)
        self._settings = self.read_settings(WebcamSettings)
        self._capture = open_webcam(self._settings.webcam)
        self._publisher = self.create_publisher(Image, self._settings.topic, 1)
        self._stopping = False
        self._pool = ThreadPoolExecutor(1)
        self._reader: Future[None] = self._pool.submit(self._read)
        self.create_timer(1.0, self._reconnect, clock=self.steady_clock)

    def destroy_node(self) -> None:
        self._stopping = True
        self._pool.shutdown()
        super().destroy_node()

    def _read(self) -> None:
        while not self._stopping and self._capture.grab():
            stamp = self.now()  # before decoding, which takes time
            found, image = self._capture.retrieve()
            if found:
                self._publisher.publish(from_bgr(image, stamp, ""))
        self._capture.release()

    def _reconnect(self) -> None:
        if self._reader.done():
            self._reader.result()
            try:
                self._capture = open_webcam(self._settings.webcam)
                self._reader = self._pool.submit(self._read)
            except InputError as error:
                self.drop(f"{error}; trying again each second")
