"""The webcam node: it publishes a device's images, stamped as they come."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sensor_msgs.msg import Image

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.video import open_webcam
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.diagnostics import ERROR, OK, Status
from mdvpose_ros.nodes.messages import from_bgr
from mdvpose_ros.settings import WebcamSettings


class WebcamNode(BaseNode):
    """It outlasts its device, which may be plugged in at any time."""

    brief = True

    def __init__(self, **options: Any) -> None:
        super().__init__("webcam", **options)
        self._settings = self.read_settings(WebcamSettings)
        self._publisher = self.create_publisher(Image, self._settings.topic, 1)
        self._stopping = False
        self._pool = ThreadPoolExecutor(1)
        self._reader: Future[None] | None = None
        self._reconnect()
        self.create_timer(1.0, self._reconnect, clock=self.steady_clock)

    def destroy_node(self) -> None:
        self._stopping = True
        self._pool.shutdown()
        super().destroy_node()

    def status(self) -> Status:
        if self._reader and not self._reader.done():
            return Status(OK, f"reading webcam {self._settings.webcam}")
        return Status(ERROR, f"webcam {self._settings.webcam} gives no images; trying again")

    def _read(self, capture: Any) -> None:
        while not self._stopping and capture.grab():
            stamp = self.now()  # before decoding, which takes time
            found, image = capture.retrieve()
            if found:
                self._publisher.publish(from_bgr(image, stamp, ""))
        capture.release()

    def _reconnect(self) -> None:
        if self._reader:
            if not self._reader.done():
                return
            self._reader.result()
        try:
            self._reader = self._pool.submit(self._read, open_webcam(self._settings.webcam))
        except InputError as error:
            self.drop(f"{error}; trying again each second")
