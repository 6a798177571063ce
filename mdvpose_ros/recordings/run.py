"""A recording's frames through the synchronizer and the pipeline, and an account of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import Frame
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.recordings.request import MAX_NOTES, Request
from mdvpose_ros.scene import Scene
from mdvpose_ros.sync.health import OK
from mdvpose_ros.sync.synchronizer import Synchronizer


class Run:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._synchronizer, self._pipeline = Synchronizer(request.rig), Pipeline(request.rig)
        self._ticks = self._frames = self._tracks = self._skeletons = self._relative = 0
        self._shared = self._apart = 0  # ticks: two cameras saw one person, or only different ones
        self._ailments: Counter[tuple[str, str]] = Counter()  # ticks, by camera and cause

    def scenes(self, arrivals: Iterable[tuple[Frame, int]]) -> Iterator[Scene]:
        for tick in self._synchronizer.replay(arrivals):
            scene = self._pipeline.step(tick)
            self._ticks += 1
            self._frames += len(tick.frames)
            self._count(scene)
            yield scene
        if not self._frames:
            causes = [*self._synchronizer.dropped, *self._request.notes][:3]
            raise InputError(f"no frame could be used: {'; '.join(causes) or 'the input has none'}")

    def summary(self) -> list[str]:
        lines = [f"{self._ticks} ticks from {self._frames} frames, {self._tracks} tracks"]
        if self._relative:
            lines.append(
                f"{self._relative} of {self._skeletons} skeletons are relative to a camera, "
                f"since no camera with a pose in {self._request.rig.world_frame!r} saw them"
            )
        if self._apart > max(self._shared, self._ticks / 3):
            lines.append(
                "the cameras saw people at once, but seldom the same one; if their views "
                "overlap, people are told twice, so check each camera's calibration and timing"
            )
        lines += self._request.remarks()
        dropped = self._synchronizer.dropped + self._pipeline.dropped
        lines += [f"{count} not used: {reason}" for reason, count in dropped.items()]
        for (camera, cause), count in sorted(self._ailments.items()):
            lines.append(f"camera {camera!r}, in {count} ticks: {cause}")
        return lines

    def _count(self, scene: Scene) -> None:
        self._tracks = max([self._tracks, *(person.id for person in scene.people)])
        self._skeletons += len(scene.people)
        self._relative += sum(person.relative for person in scene.people)
        shared = any(len(person.views) > 1 for person in scene.people)
        self._shared += shared
        self._apart += not shared and len({person.views for person in scene.people}) > 1
        ailing = [(each.camera, each.cause) for each in scene.health if each.state != OK]
        for key in (*ailing, *scene.faults.items()):
            if key in self._ailments or len(self._ailments) < MAX_NOTES:
                self._ailments[key] += 1
