"""A node's images as RGB, by way of cv_bridge."""

from __future__ import annotations

import contextlib
import io

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.messages.images import to_rgb


class ImageDecoder:
    def __init__(self) -> None:
        try:
            with contextlib.redirect_stderr(io.StringIO()):  # NumPy prints a page about the clash
                from cv_bridge import CvBridge

                self._bridge = CvBridge()
                self._convert(np.zeros((2, 2, 3), np.uint8), "bgr8")
        except (ImportError, AttributeError, SystemError, KeyError) as error:
            if isinstance(error, ModuleNotFoundError) and error.name == "cv_bridge":
                raise
            raise InputError(
                f"cv_bridge fails with NumPy {np.__version__} and OpenCV {cv2.__version__}; "
                "in the venv, run: pip install 'numpy<2' 'opencv-python-headless<4.12'"
            ) from None

    def __call__(self, message: Image | CompressedImage) -> Array:
        return to_rgb(message, self._convert)

    def _convert(self, pixels: Array, encoding: str) -> Array:
        height, width, channels = pixels.shape
        message = Image(height=height, width=width, encoding=encoding, step=width * channels)
        message.data.frombytes(pixels.data.cast("B"))
        try:
            return self._bridge.imgmsg_to_cv2(message, "rgb8")
        except cv2.error:
            raise InputError(f"cv_bridge cannot turn this {encoding} image into rgb8") from None
