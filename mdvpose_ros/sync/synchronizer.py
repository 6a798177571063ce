"""Gathers the frames of whichever cameras are there into regular ticks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.settings import SyncSettings
from mdvpose_ros.sync.health import Health

MAX_AGE = SECOND  # on arrival
MAX_EARLY = SECOND // 4
MAX_CAMERAS = 128
MAX_WAITING = 64  # frames of one camera in one tick
ALIVE = SECOND  # a camera that has been silent for longer is not listed
MAX_CATCH_UP = 60 * SECOND  # of a longer pause, only this much is told in empty ticks


@dataclass(frozen=True)
class Tick:
    stamp: int
    frames: tuple[Frame, ...]  # all that are new since the last tick, by stamp
    cameras: tuple[str, ...]  # those that are alive: "nobody there" differs from "cannot see"
    health: tuple[Health, ...] = ()


class Synchronizer:
    """It keeps no clock. Call `close(now)` as time passes, and before each `add` at `now`."""

    def __init__(self, settings: SyncSettings) -> None:
        self.dropped: Counter[str] = Counter()
        self._period = (SECOND / Fraction(str(settings.rate))).as_integer_ratio()
        self._wait = round(settings.max_wait * SECOND)
        self._next: int | None = None  # the open tick, in periods since time zero
        self._now = 0
        self._waiting: list[Frame] = []
        self._cameras: dict[str, tuple[int, int, int]] = {}  # last stamp, arrival, frames waiting

    @property
    def deadline(self) -> int | None:
        """The last moment at which a frame still joins the open tick."""
        return None if self._next is None else self._stamp(self._next) + self._wait

    def add(self, frame: Frame, now: int) -> str | None:
        """Take a frame that arrived at `now`, or count it and say why it was dropped."""
        reason = self._objection(frame, now)
        if reason:
            self.dropped[reason] += 1
        else:
            waiting = self._cameras.get(frame.camera, (0, 0, 0))[2]
            self._cameras[frame.camera] = (frame.stamp, now, waiting + 1)
            self._waiting.append(frame)
        return reason

    def close(self, now: int) -> Iterator[Tick]:
        """Every tick whose deadline is before `now`. A clock that jumps back starts afresh."""
        if now < self._now - MAX_EARLY:
            self._next, self._waiting, self._cameras = None, [], {}
        self._now = now
        first_open = -((self._wait - now) * self._period[1] // self._period[0])
        if self._next is None:
            self._next = max(first_open, 0)
        start = self._stamp(self._next)
        while (stamp := self._stamp(self._next)) + self._wait < now:
            if stamp - start > MAX_CATCH_UP and self._next < first_open:
                self._next = first_open
                continue
            self._next += 1
            frames, self._waiting = sorted(self._waiting, key=lambda frame: frame.stamp), []
            self._cameras = {
                name: (last, arrival, 0)
                for name, (last, arrival, _) in self._cameras.items()
                if stamp - arrival <= ALIVE + MAX_EARLY  # until its stamps would be too old anyway
            }
            alive = (name for name, seen in self._cameras.items() if stamp - seen[1] <= ALIVE)
            yield Tick(stamp, tuple(frames), tuple(alive))

    def replay(self, arrivals: Iterable[tuple[Frame, int]]) -> Iterator[Tick]:
        """The ticks that a live run would give for these frames and their times of arrival."""
        now = None
        for frame, now in arrivals:
            yield from self.close(now)
            self.add(frame, now)
        if now is not None:
            yield from self.close(now + self._wait + self._stamp(1))

    def _stamp(self, index: int) -> int:
        return index * self._period[0] // self._period[1]

    def _objection(self, frame: Frame, now: int) -> str | None:
        if frame.stamp < now - MAX_AGE:
            return f"stamp is over {MAX_AGE / SECOND:g} s old"
        if frame.stamp > now + MAX_EARLY:
            return "stamp is in the future"
        if frame.camera not in self._cameras:
            return f"over {MAX_CAMERAS} cameras" if len(self._cameras) >= MAX_CAMERAS else None
        last, _, waiting = self._cameras[frame.camera]
        if frame.stamp <= last:
            return "stamp is repeated or out of order"
        return f"over {MAX_WAITING} frames in a tick" if waiting >= MAX_WAITING else None
