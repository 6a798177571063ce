"""The camera node: images in, keypoints out."""

from __future__ import annotations

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from mdvpose_ros.detect.models import load_detector
from mdvpose_ros.detect.overlay import overlay
from mdvpose_ros.detect.watching import Stillness, watch
from mdvpose_ros.errors import InputError
from mdvpose_ros.messages.reading import stamp_of
from mdvpose_ros.msg import Keypoints
from mdvpose_ros.nodes.base import KEYPOINTS_QOS, BaseNode
from mdvpose_ros.nodes.calibration import Calibration
from mdvpose_ros.nodes.claim import Claim
from mdvpose_ros.nodes.diagnostics import ERROR, OK, Status
from mdvpose_ros.nodes.images import ImageDecoder
from mdvpose_ros.nodes.messages import from_bgr, from_frame
from mdvpose_ros.settings import CameraNodeSettings

CHECK_S = 0.5
SILENCE_S, PATIENCE_S = 2.0, 10.0  # without a result, until the diagnostics and the log tell


class CameraNode(BaseNode):
    """Callbacks keep only the newest image. A worker detects, so tf is never kept waiting."""

    brief = True

    def __init__(self, **options: Any) -> None:
        super().__init__("camera", **options)
        self._settings = settings = self.read_settings(CameraNodeSettings)
        self._decode = ImageDecoder()
        self._detect = load_detector(settings, settings.max_people, settings.search)
        self._topic = settings.topic or "image"
        self._resolved = self.resolve_topic_name(self._topic)
        raw = self._resolved.removesuffix("/compressed")  # image_transport's name
        self._kind = Image if raw == self._resolved else CompressedImage
        self._calibration = Calibration(self, settings, raw)
        self._overlay = self.create_publisher(Image, f"{settings.name}/overlay", 1)
        self._publisher = self.create_publisher(Keypoints, "keypoints", KEYPOINTS_QOS)
        self._newest: Image | CompressedImage | None = None
        self._arrived, self._stopping = threading.Condition(), False
        self._stillness, self._claim = Stillness(), Claim(self, settings.name)
        self._heard = self._usable = time.monotonic()  # when an image last came, and last was so
        self._refusal, self._seen = "", Status(OK, "waiting for the first image")
        self._skipped = 0
        self._subscription: Any = None
        self._subscribe(ReliabilityPolicy.BEST_EFFORT)
        self.create_timer(CHECK_S, self._supervise, clock=self.steady_clock)
        self._pool = ThreadPoolExecutor(1)
        self._worker = self._pool.submit(self._work)

    def destroy_node(self) -> None:
        with self._arrived:
            self._stopping = True
            self._arrived.notify()
        self._pool.shutdown()
        super().destroy_node()

    def status(self) -> Status:
        name, now = f"camera {self._settings.name!r}", time.monotonic()
        if now - self._heard > SILENCE_S:
            return Status(ERROR, f"{name}: no image on {self._resolved}; no keypoints are sent")
        if self._refusal and (now - self._usable > SILENCE_S or not self._claim.held):
            return Status(ERROR, self._refusal)
        return self._seen

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        if self._subscription:
            self.destroy_subscription(self._subscription)
        qos = QoSProfile(depth=1, reliability=reliability)
        self._subscription = self.create_subscription(self._kind, self._topic, self._on_image, qos)

    def _supervise(self) -> None:
        if self._worker.done():
            self._worker.result()  # its exception ends the node
        # Large images lose fragments under best effort, so be reliable wherever the publisher is.
        offered = {
            p.qos_profile.reliability for p in self.get_publishers_info_by_topic(self._resolved)
        }
        reliable = offered == {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if offered and wanted != self._subscription.qos_profile.reliability:
            self._subscribe(wanted)
        if time.monotonic() - self._usable <= SILENCE_S:
            self._claim.renew()
        if time.monotonic() - self._heard > PATIENCE_S:
            self.warn(self.status().text)

    def _on_image(self, image: Image | CompressedImage) -> None:
        self._heard = time.monotonic()
        with self._arrived:
            self._skipped += self._newest is not None  # normal for a fast camera: no warning
            self._newest = image
            self._arrived.notify()

    def _work(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._newest is not None or self._stopping)
                image, self._newest = self._newest, None
            if image is None or self._stopping:
                return
            try:
                self._process(image)
            except InputError as error:
                self._refusal = f"camera {self._settings.name!r}: {error}; the image is dropped"
                self.drop(self._refusal)

    def _process(self, message: Image | CompressedImage) -> None:
        if not self._claim.held:
            raise InputError("another camera node has this name")
        start = time.monotonic()
        image, stamp, frame_id = self._decode(message), stamp_of(message), message.header.frame_id
        self._stillness.check(image)
        known = self._calibration.of((image.shape[1], image.shape[0]), stamp, frame_id)
        settings = self._settings
        frame, image = watch(self._detect, image, settings.name, stamp, settings.rotation, *known)
        self._publisher.publish(from_frame(frame, frame_id))
        self._refusal, self._usable = "", time.monotonic()
        values = (
            ("people", len(frame.people)),
            ("calibration", "pose" if frame.pose else "intrinsics" if frame.intrinsics else "none"),
            ("time per image (ms)", f"{(self._usable - start) * 1000:.0f}"),
            ("images passed over for a newer one", self._skipped),
        )
        self._seen = Status(OK, "detecting", values)
        if self._overlay.get_subscription_count():
            drawn = overlay(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), frame)
            self._overlay.publish(from_bgr(drawn, stamp, frame_id))
