"""The Python API: feed frames, get skeletons. See docs/api.md."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.io.streams import OPTIONAL, parse_record, read_time
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.recordings.run import Run
from mdvpose_ros.recordings.shots import Detectors, Shot
from mdvpose_ros.scene import Scene, Skeleton
from mdvpose_ros.skeleton import BONES, JOINTS
from mdvpose_ros.sync.synchronizer import MAX_AGE, Synchronizer, Tick

__all__ = ["BONES", "JOINTS", "InputError", "Scene", "Skeleton", "Tracker", "process"]


class Tracker:
    """Each call gives the scenes of the ticks that it closed: often none or one.

    `settings` are a rig file's keys, and `max_people`, `search` and `rotation`.
    """

    def __init__(self, **settings: Any) -> None:
        self._request = Request([], settings)
        rig = self._request.rig
        self._synchronizer, self._pipeline = Synchronizer(rig), Pipeline(rig)
        self._detectors = Detectors(rig)
        self._now: int | None = None

    @property
    def dropped(self) -> Counter[str]:
        """How many inputs were not used, by reason."""
        return self._synchronizer.dropped + self._pipeline.dropped

    def add_keypoints(
        self,
        camera: str,
        stamp: float,
        people: Any,
        size: tuple[int, int],
        layout: str = "coco17",
        **known: Any,
    ) -> list[Scene]:
        """`people` are (P, J, 3) pixels and scores. `known` has a keypoint stream's other keys."""
        return self._add(*self._frame(camera, stamp, people, size, layout, known))

    def add_image(self, camera: str, stamp: float, rgb: Array, **known: Any) -> list[Scene]:
        """`rgb` is (height, width, 3) of `uint8`."""
        if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
            raise InputError("an image must be a uint8 array of height x width x RGB")
        frame, arrival = self._frame(camera, stamp, [], rgb.shape[1::-1], "coco17", known)
        settings = self._request.cameras.settings(camera)
        shot = Shot(frame.camera, frame.stamp, rgb, settings, frame.intrinsics, frame.pose)
        return self._add(self._detectors.task(shot)()[0], arrival)

    def advance(self, seconds: float) -> list[Scene]:
        """Let time pass with no frame, up to `seconds` on the frames' clock."""
        self._now = max(self._now or 0, read_time({"seconds": seconds}, "seconds"))
        return self._scenes(self._synchronizer.close(self._now))

    def finish(self) -> list[Scene]:
        """Close the ticks that the last frames are waiting for."""
        rig = self._request.rig
        return (
            []
            if self._now is None
            else self.advance(self._now / SECOND + rig.max_wait + 1 / rig.rate)
        )

    def _frame(
        self, camera: str, stamp: float, people: Any, size: Any, layout: str, known: dict[str, Any]
    ) -> tuple[Frame, int]:
        if unknown := sorted(set(known) - set(OPTIONAL)):
            raise InputError(f"unknown key {unknown[0]!r}; use {', '.join(OPTIONAL)}")
        record = {
            "camera": camera,
            "stamp": stamp,
            "people": people,
            "size": size,
            "layout": layout,
        }
        frame, arrival = parse_record(
            {"world_frame": self._request.rig.world_frame} | record | known
        )
        arrival = frame.stamp if arrival is None else arrival
        if (back := (self._now or 0) - arrival) > MAX_AGE:
            raise InputError(
                f"time goes back by {back / SECOND:.3g} s; feed frames in order, "
                "and give `arrival` if the cameras' clocks may differ"
            )
        return frame, max(self._now or 0, arrival)

    def _add(self, frame: Frame, arrival: int) -> list[Scene]:
        self._now, scenes = arrival, self._scenes(self._synchronizer.close(arrival))
        self._synchronizer.add(frame, arrival)
        return scenes

    def _scenes(self, ticks: Iterable[Tick]) -> list[Scene]:
        return [self._pipeline.step(tick) for tick in ticks]


def process(*paths: str | Path, **options: Any) -> Iterator[Scene]:
    """The scenes of `mdvpose process`, with its options: `max_wait` for `--max-wait`."""
    request = Request([Path(path) for path in paths], options)
    with Inputs(request) as inputs:
        yield from Run(request).scenes(inputs.frames())
