"""Images with what is known of their cameras, and the keypoints found in them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.detector import Detector
from mdvpose_ros.detect.models import load_detector
from mdvpose_ros.detect.watching import watch
from mdvpose_ros.frame import CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.settings import CameraSettings, DetectorSettings

AHEAD = 8  # images that may be in the detectors at once


class Shot(NamedTuple):
    camera: str
    stamp: int
    image: Array  # RGB
    settings: CameraSettings
    intrinsics: Intrinsics | None
    pose: CameraPose | None


Arrival = tuple[Shot | Frame, int]
Seen = tuple[Frame, Array]  # with the image, both upright
Watcher = Callable[[Frame, Array], object]


class Detectors:
    """One for each camera, made when its first image comes."""

    def __init__(self, settings: DetectorSettings) -> None:
        self._settings = settings
        self._detectors: dict[str, Detector] = {}

    def task(self, shot: Shot) -> Callable[[], Seen]:
        """Run a camera's tasks in order. Different cameras' may run at once."""
        own = shot.settings
        if shot.camera not in self._detectors:
            self._detectors[shot.camera] = load_detector(self._settings, own.max_people, own.search)
        detector, known = self._detectors[shot.camera], (shot.intrinsics, shot.pose)

        def look() -> Seen:
            frame, rgb = watch(detector, shot.image, shot.camera, shot.stamp, own.rotation, *known)
            # As in a message. The lifter rounds to bytes, so even the last digits show in a pose.
            return replace(frame, people=frame.people.astype(np.float32).astype(float)), rgb

        return look

    def each(
        self, arrivals: Iterable[Arrival], watcher: Watcher | None
    ) -> Iterator[tuple[Frame, int]]:
        """The same arrivals in the same order, with a thread for each camera's detector."""
        pending: deque[tuple[Future[Seen] | Frame, int]] = deque()
        threads: dict[str, ThreadPoolExecutor] = {}

        def oldest() -> tuple[Frame, int]:
            item, arrival = pending.popleft()
            if isinstance(item, Frame):
                return item, arrival
            if watcher:
                watcher(*item.result())
            return item.result()[0], arrival

        with ExitStack() as stack:
            for item, arrival in arrivals:
                if isinstance(item, Frame):
                    pending.append((item, arrival))
                else:
                    if item.camera not in threads:
                        threads[item.camera] = stack.enter_context(ThreadPoolExecutor(1))
                    pending.append((threads[item.camera].submit(self.task(item)), arrival))
                if len(pending) > AHEAD:
                    yield oldest()
            while pending:
                yield oldest()
