"""One image, with what is known of its camera, to one frame of keypoints."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.calibration.upright import quarter_turns, turned
from mdvpose_ros.detect.detector import Detector
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.skeleton import layout_named


class Stillness:
    """Finds a frozen stream. A live sensor's noise never gives the same image twice."""

    def __init__(self) -> None:
        self._last: Array | None = None

    def check(self, image: Array) -> None:
        last, self._last = self._last, image
        # A few rows settle it for nearly every live image.
        if last is not None and all(np.array_equal(image[::n], last[::n]) for n in (64, 1)):
            raise InputError("the image is the same as the last, so the camera may be frozen")


def watch(
    detector: Detector,
    image: Array,
    camera: str,
    stamp: int,
    rotation: int = 0,
    intrinsics: Intrinsics | None = None,
    pose: CameraPose | None = None,
) -> tuple[Frame, Array]:
    """The frame, and the RGB image that it describes: both turned upright."""
    nobody, size = (
        np.zeros((0, layout_named(detector.layout)[0], 3)),
        (image.shape[1], image.shape[0]),
    )
    quarters = rotation // 90 % 4 or quarter_turns(pose)
    frame = turned(Frame(camera, stamp, size, detector.layout, nobody, intrinsics, pose), quarters)
    image = np.ascontiguousarray(np.rot90(image, -quarters))
    return replace(frame, people=detector(image, stamp)), image
