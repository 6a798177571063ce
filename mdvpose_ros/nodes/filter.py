"""The synchronizer as a filter, for a `message_filters` chain in any node."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rclpy.node import Node

from mdvpose_ros import msg
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import Frame, is_name
from mdvpose_ros.messages.reading import stamp_of, to_frame
from mdvpose_ros.nodes.messages import from_health, header
from mdvpose_ros.settings import SyncNodeSettings
from mdvpose_ros.sync.synchronizer import MAX_EARLY, Synchronizer, Tick

NOBODY = np.zeros((0, 17, 3))


class Signal:
    """What `message_filters` asks of a filter's output. That package need not be installed."""

    def __init__(self) -> None:
        self.callbacks: list[tuple[Callable[..., object], tuple[Any, ...]]] = []

    def registerCallback(self, callback: Callable[..., object], *extra: Any) -> int:
        self.callbacks.append((callback, extra))
        return len(self.callbacks) - 1

    def signalMessage(self, *messages: Any) -> None:
        for callback, extra in self.callbacks:
            callback(*messages, *extra)


class TickSynchronizer(Signal):
    """Takes the place of `ApproximateTimeSynchronizer`, and never stalls on a silent input.

    Callbacks get one argument for each input: its newest message of the tick, or None. Inputs
    carry `Keypoints`, or anything else with a header. `settings` are the synchronizer node's.
    """

    def __init__(self, node: Node, inputs: Sequence[Any], **settings: Any) -> None:
        super().__init__()
        self.ticks = Signal()  # a `Tick` for every tick, with all the keypoints and the health
        self.drops = Signal()  # the camera and the reason, for each message that is dropped
        self.last: Tick | None = None
        timing = SyncNodeSettings.parse(settings, "TickSynchronizer")
        self._core = Synchronizer(timing, timing.expected)
        self._clock, self._now, self._width = node.get_clock(), 0, len(inputs)
        self._lock = threading.RLock()  # for an executor with several threads
        self._messages: dict[Frame, tuple[int, Any]] = {}
        self._timer = node.create_timer(1 / timing.rate, self._on_timer)
        self._health: tuple[object, list[msg.CameraHealth]] = (), []  # the last, and as messages
        self._armed: int | None = None
        for index, source in enumerate(inputs):
            source.registerCallback(self.add, index)

    def add(self, message: Any, index: int = 0) -> None:
        """Take a message of input number `index`."""
        with self._lock:
            if not (now := self._close()):
                return
            keypoints = isinstance(message, msg.Keypoints)
            camera = message.camera if keypoints else f"input {index}"
            try:
                frame = to_frame(message) if keypoints else _blank(camera, stamp_of(message))
            except InputError as error:
                reason: str | None = str(error)
                self._core.refuse(camera if is_name(camera) else "", str(error), now)
            else:
                if not (reason := self._core.add(frame, now)):
                    self._messages[frame] = (index, message)
                    self._arm(now)
            if reason:
                self.drops.signalMessage(camera, reason)

    def _on_timer(self) -> None:
        with self._lock:
            self._armed = None
            self._close()

    def _close(self) -> int:
        now = self._clock.now().nanoseconds
        if not now:  # simulated time has not begun
            return now
        if now != self._now and self._clock.ros_time_is_active:
            step = min(abs(now - self._now), MAX_EARLY)
            self._core.clock_step = max(step, self._core.clock_step * 99 // 100)
        self._now = now
        if ticks := list(self._core.close(now)):
            messages, self._messages, self.last = self._messages, {}, ticks[-1]
            for tick in ticks:
                if tick.frames or tick is self.last:  # after a stall, the empty past is no use
                    self._signal(tick, [messages[frame] for frame in tick.frames])
        self._arm(self._clock.now().nanoseconds)
        return now

    def _arm(self, now: int) -> None:
        if (deadline := self._core.deadline) and deadline != self._armed:
            self._armed = deadline
            self._timer.timer_period_ns = max(deadline + 1 - now, 1000)
            self._timer.reset()

    def _signal(self, tick: Tick, messages: list[tuple[int, Any]]) -> None:
        if self.ticks.callbacks:
            if tick.health != self._health[0]:
                self._health = tick.health, list(map(from_health, tick.health))
            self.ticks.signalMessage(
                msg.Tick(
                    header=header(tick.stamp),
                    frames=[each for _, each in messages if isinstance(each, msg.Keypoints)],
                    cameras=list(tick.cameras),
                    health=self._health[1],
                    waited=tick.waited,
                )
            )
        if newest := dict(messages):
            self.signalMessage(*map(newest.get, range(self._width)))


def _blank(camera: str, stamp: int) -> Frame:
    """Stands for a message of which only the time matters."""
    return Frame(camera, stamp, (1, 1), "coco17", NOBODY)
