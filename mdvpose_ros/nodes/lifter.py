"""The lifting node: ticks in; skeletons, markers and tf out."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mdvpose_ros import msg
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_NAME, SECOND, Frame, is_name
from mdvpose_ros.messages.reading import stamp_of, to_frame, to_health
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.diagnostics import BLIND, ERROR, OK, WARN, Status
from mdvpose_ros.nodes.outputs import Outputs
from mdvpose_ros.scene import Scene
from mdvpose_ros.settings import MAX_CAMERAS, LiftSettings
from mdvpose_ros.sync.feed import MAX_WAITING
from mdvpose_ros.sync.synchronizer import Tick

QUEUE = 16  # ticks
MAX_BEHIND = 3  # so many waiting ticks are worked off; more are merged into one
MAX_APART = 12 * SECOND  # a frame from its tick, at the lowest rate
SHED = "the lifter is too slow; a tick is skipped, and only each camera's newest frame is used"


class LifterNode(BaseNode):
    """A tick's callback queues it, and one task at a time works off whatever has come."""

    brief = True

    def __init__(self, **options: Any) -> None:
        super().__init__("lifter", **options)
        settings = self.read_settings(LiftSettings)
        from mdvpose_ros.pipeline import Pipeline  # DDS finds the other nodes while this loads

        # Ids start from the time of day, so a restart reuses none. JSON holds 53 bits, enough.
        self._pipeline = Pipeline(settings, time.time_ns() // 1000)
        self._outputs = Outputs(self, settings)
        self._scene: Scene | None = None
        self._heard, self._patience, self._work_s = 0, SECOND, 0.0
        self._queue: list[msg.Tick] = []
        self._ticks = self.create_subscription(msg.Tick, "ticks", self._on_tick, QUEUE)

    def status(self) -> Status:
        if not (scene := self._scene) or self.now() - self._heard > self._patience:
            return Status(ERROR, "no ticks come from the synchronizer; nothing is published")
        values = (
            ("people", len(scene.people)),
            ("cameras", len(scene.cameras)),
            ("time per tick (ms)", f"{self._work_s * 1000:.1f}"),
        )
        if not scene.cameras:
            return Status(ERROR, BLIND, values)
        return Status(
            OK, f"{len(scene.people)} in view" if scene.people else "nobody there", values
        )

    def camera_statuses(self) -> Iterator[tuple[str, Status]]:
        if scene := self._scene:
            for camera in dict.fromkeys([*scene.cameras, *scene.faults]):
                fault = scene.faults.get(camera)
                yield camera, Status(WARN, fault) if fault else Status(OK, "no fault found")

    def _on_tick(self, first: msg.Tick) -> None:
        queued = bool(self._queue)
        self._queue += [first, *self._waiting()]
        if queued:  # a task is on its way
            return
        if first.cameras:
            self.executor.create_task(self._work)
        else:  # with no camera alive, a task would cost more than the work
            self._work()

    def _work(self) -> None:
        messages, self._queue, self._heard = self._queue, [], self.now()
        ticks = [tick for message in messages if (tick := self._read(message))]
        if len(ticks) > MAX_BEHIND:
            self.drop(SHED, len(ticks) - 1)
            ticks = [_merged(ticks)]
        for tick in ticks:
            self._step(tick)

    def _waiting(self) -> Iterator[msg.Tick]:
        """The rest of DDS's queue, which an executor would hand over one by one, oldest first."""
        for _ in range(QUEUE):
            with self._ticks.handle:
                if not (taken := self._ticks.handle.take_message(msg.Tick, False)):
                    return
            yield taken[0]

    def _read(self, message: msg.Tick) -> Tick | None:
        stamp, names = stamp_of(message), [*message.cameras, *(h.camera for h in message.health)]
        if len(names) > 2 * MAX_CAMERAS or len(message.frames) > MAX_CAMERAS * MAX_WAITING:
            self.drop("a tick has too many cameras or frames; it is dropped")
        elif not (0 <= stamp < 2**31 * SECOND and all(map(is_name, names))):
            self.drop("a tick has a bad stamp or camera name; it is dropped")
        else:
            frames = tuple(self._frames(message, stamp))
            return Tick(
                stamp, frames, tuple(message.cameras), tuple(map(to_health, message.health))
            )
        return None

    def _frames(self, message: msg.Tick, stamp: int) -> Iterator[Frame]:
        for item in message.frames:
            try:
                if abs(stamp_of(item) - stamp) > MAX_APART:
                    raise InputError("stamp is far from its tick's")
                yield to_frame(item)
            except InputError as error:
                self.drop(f"camera {item.camera[:MAX_NAME]!r}: {error}; the frame is dropped")

    def _step(self, tick: Tick) -> None:
        last, start = self._scene, time.perf_counter()
        if last:
            if tick.stamp == last.stamp:
                self.drop("a tick is repeated, as if two synchronizers ran; it is dropped")
                return
            self._patience = SECOND + min(abs(tick.stamp - last.stamp), MAX_APART)
        self._scene = scene = self._pipeline.step(tick)
        self._outputs.publish(scene)
        self._work_s += (time.perf_counter() - start - self._work_s) / 16
        for camera, fault in scene.faults.items():
            self.warn(f"camera {camera!r}: {fault}")
        while self._pipeline.dropped:
            reason, count = self._pipeline.dropped.popitem()
            self.drop(f"{reason}; it is not used", count)


def _merged(ticks: list[Tick]) -> Tick:
    """The last tick, with each camera's newest frame, so that a slow camera loses nothing."""
    newest = {
        frame.camera: frame
        for tick in ticks
        if tick.stamp <= ticks[-1].stamp  # the others are from before a loop
        for frame in tick.frames
    }
    return replace(ticks[-1], frames=tuple(sorted(newest.values(), key=lambda f: f.stamp)))
