"""From `Image` messages to RGB, through cv_bridge."""

from __future__ import annotations

import array
import re

import cv2
import numpy as np
from cv_bridge import CvBridge, CvBridgeError
from sensor_msgs.msg import Image

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError


class ImageDecoder:
    def __init__(self) -> None:
        self._bridge = CvBridge()

    def __call__(self, message: Image) -> Array:
        encoding = message.encoding[:32]
        if re.fullmatch(r"\d+[USF]C\d*", encoding):
            raise InputError(
                f"encoding {encoding} is depth or has no channel order; use rgb8 or bgr8"
            )
        height, width, step = message.height, message.width, message.step
        if not 0 < width <= step or not height or len(message.data) != step * height:
            raise InputError("the image's data do not fit its height, width and step")
        try:
            kind, channels = self._bridge.encoding_to_dtype_with_channels(encoding)
            row = width * channels * np.dtype(kind).itemsize
            if step != row:  # some versions of cv_bridge misread padded rows
                rows = np.frombuffer(message.data, np.uint8).reshape(height, step)[:, :row]
                message.data, message.step = array.array("B", rows.tobytes()), row
            return self._bridge.imgmsg_to_cv2(message, "rgb8")
        except (CvBridgeError, cv2.error, LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"cv_bridge cannot turn this {encoding!r} image into rgb8") from None
