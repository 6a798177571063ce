"""What is known of one camera's lens and pose, from its settings, `CameraInfo` and tf."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.calibration import sources
from mdvpose_ros.calibration.transform_tree import TransformTree
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import CameraPose
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.messages.reading import read_pose, stamp_of
from mdvpose_ros.scene import ROOT
from mdvpose_ros.settings import CameraSettings

TF_WAIT_S = 0.15  # enough for tf at 10 Hz that comes 50 ms late
Lookup = Callable[[str, str, int], Array]  # as `TransformTree.lookup`
Drop = Callable[[str], object]  # told of input that is not used


def info_topic(topic: str) -> str:
    """Where an image topic's `CameraInfo` is by convention."""
    return topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def is_rectified(topic: str) -> bool:
    return "rect" in topic.removesuffix("/compressed").rpartition("/")[2].split("_")


def add_transforms(tree: TransformTree, message: Any, static: bool, drop: Drop) -> None:
    if any(item.header.frame_id == ROOT for item in message.transforms):
        return  # the lifting node's
    for item in message.transforms:
        value = read_pose(item.transform.translation, item.transform.rotation)
        try:
            tree.add(item.header.frame_id, item.child_frame_id, stamp_of(item), value, static)
        except InputError as error:
            drop(f"{error}; it is ignored")


class CameraCalibration:
    """Add each `CameraInfo` of `info_topic` to `infos`, unless `lens` is given."""

    def __init__(
        self, settings: CameraSettings, world: str, topic: str, lookup: Lookup, drop: Drop
    ) -> None:
        self._settings, self._world, self._lookup, self._drop = settings, world, lookup, drop
        self._rectified = is_rectified(topic)
        self.lens, self.pose = sources.from_settings(settings, world)
        self.info_topic = settings.camera_info or info_topic(topic)
        self.infos: deque[Any] = deque(maxlen=60)

    def of(
        self, size: tuple[int, int], stamp: int, frame_id: str
    ) -> tuple[Intrinsics | None, CameraPose | None]:
        lens, pose = None, None
        try:
            lens, optical_from_image = self._intrinsics(size, stamp)
            if lens:
                pose = self.pose or self._from_tf(stamp, frame_id, optical_from_image)
            elif self.pose:
                raise InputError("the camera has a position, but no K or CameraInfo")
        except InputError as error:
            self._drop(f"{error}; going on without {'a pose' if lens else 'calibration'}")
        return lens, pose

    def _intrinsics(self, size: tuple[int, int], stamp: int) -> tuple[Intrinsics | None, Array]:
        if self.lens:
            return self.lens.resized(self._settings.size, size), np.eye(4)
        # The nearest in time, since zoom may change by frame. Another thread may be adding one.
        infos = reversed(self.infos.copy())
        info = min(infos, key=lambda each: abs(stamp_of(each) - stamp), default=None)
        if info is None:
            return None, np.eye(4)
        return sources.from_camera_info(info, size, self._rectified)

    def _from_tf(self, stamp: int, frame_id: str, optical_from_image: Array) -> CameraPose:
        if not frame_id:
            raise InputError("the image's frame_id is empty")
        matrix = self._lookup(self._world, frame_id, stamp)
        # Drivers often stamp images with a body frame, whose z is up and not along the lens.
        if matrix[2, 2] > 0.9 and "optical" not in frame_id:
            raise InputError(f"frame {frame_id!r} has z up, so it is no optical frame")
        return CameraPose(matrix @ optical_from_image, self._world, self._settings.pose_sigma)
