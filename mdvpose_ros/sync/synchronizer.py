"""Gathers the frames of whichever cameras are there into regular ticks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import median_low

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.settings import MAX_CAMERAS, SyncSettings
from mdvpose_ros.sync import health
from mdvpose_ros.sync.feed import Feed, count
from mdvpose_ros.sync.health import Health

MAX_AGE, MAX_EARLY = SECOND, SECOND // 4  # of a stamp on arrival
# A stamp alone cannot tell a wrong clock from a slow link, so no clock is corrected. A camera that
# is further than this behind or ahead of the others does more harm than good, and is left out.
MAX_LAG, MAX_LEAD = 4 * SECOND // 10, 3 * SECOND // 100
FORGET = 60 * SECOND  # a silent camera stays in the health table for this long
MAX_CATCH_UP = 60 * SECOND  # of a longer pause, only this much is told in empty ticks
MAX_REASONS = 64
CROWDED = f"over {MAX_CAMERAS} cameras"


@dataclass(frozen=True)
class Tick:
    stamp: int
    frames: tuple[Frame, ...]  # all that are new since the last tick, by stamp
    cameras: tuple[str, ...]  # those that are alive: "nobody there" differs from "cannot see"
    health: tuple[Health, ...] = ()
    waited: int = 0  # from its stamp until it closed


class Synchronizer:
    """It keeps no clock. Call `close(now)` as time passes, and before each `add` at `now`.

    The `expected` cameras are in the health table even if they never come.
    """

    def __init__(self, settings: SyncSettings, expected: Sequence[str] = ()) -> None:
        self.dropped: Counter[str] = Counter()
        self.clock_step = 0  # how far `now` may trail the true time, if it moves in steps
        self._period = (SECOND / Fraction(str(settings.rate))).as_integer_ratio()
        self._wait = round(settings.max_wait * SECOND)
        self._expected = tuple(expected)
        self._start()

    def _start(self) -> None:
        self._next: int | None = None  # the open tick, in periods since time zero
        self._now = 0
        self._changed = 0  # when a frame last came or a tick last closed
        self._feeds = {name: Feed(name) for name in self._expected}
        self._due: dict[Feed, int] = {}  # of each camera that is alive
        self._delays = (-MAX_EARLY, MAX_AGE)  # the range that agrees with those cameras

    @property
    def deadline(self) -> int | None:
        """The last moment at which a frame still joins the open tick."""
        return None if self._next is None else self._closing(self._stamp(self._next))

    def add(self, frame: Frame, now: int) -> str | None:
        """Take a frame that arrived at `now`, or count it and say why it was dropped."""
        if not (feed := self._feed(frame.camera, now)):
            reason: str | None = CROWDED
        elif not (reason := feed.add(frame, now, self._untimely(frame.stamp, now))):
            self._due[feed], self._changed = feed.due(), now
        if reason:
            self.dropped[reason] += 1
        return reason

    def refuse(self, camera: str, reason: str, now: int) -> None:
        """Count a message that made no frame. `camera` is empty if it has no valid name."""
        count(self.dropped, reason, MAX_REASONS)
        if camera and (feed := self._feed(camera, now)):
            feed.refuse(reason, now)

    def close(self, now: int) -> Iterator[Tick]:
        """Every tick whose deadline is before `now`. A clock that jumps back starts afresh."""
        if now < self._now - MAX_EARLY:
            self._start()
        self._now = now
        first_open = -((self._wait - now) * self._period[1] // self._period[0])
        if self._next is None:
            self._next = max(first_open, 0)
        start = self._stamp(self._next)
        while (closed := self._closing(stamp := self._stamp(self._next))) < now:
            if stamp - start > MAX_CATCH_UP and self._next < first_open:
                self._next = first_open
                continue
            self._next, self._changed = self._next + 1, closed
            yield self._tick(stamp, closed)

    def replay(self, arrivals: Iterable[tuple[Frame, int]]) -> Iterator[Tick]:
        """The ticks that a live run would give for these frames and their times of arrival."""
        now = None
        for frame, now in arrivals:
            yield from self.close(now)
            self.add(frame, now)
        if now is not None:
            end = now + self._stamp(1)
            yield from (tick for tick in self.close(end + self._wait) if tick.stamp < end)

    def _stamp(self, index: int) -> int:
        return index * self._period[0] // self._period[1]

    def _closing(self, stamp: int) -> int:
        """A tick waits for as long as a camera that is alive may still add to it."""
        latest = stamp + self._wait
        if min(self._due.values(), default=0) <= latest:
            return latest
        return min(max(stamp, self._changed), latest)

    def _tick(self, stamp: int, closed: int) -> Tick:
        feeds = self._feeds.values()
        frames = sorted((f for feed in feeds for f in feed.hand_over()), key=lambda f: f.stamp)
        self._due = {feed: due for feed, due in self._due.items() if feed.alive(stamp)}
        self._feeds = {
            feed.camera: feed
            for feed in feeds
            if feed.camera in self._expected or stamp - (feed.heard or 0) <= FORGET
        }
        # If all cameras are late, or all early, it is this host that differs. They still agree.
        self._delays = (-MAX_EARLY, MAX_AGE)
        if delays := [feed.delay for feed in self._due]:
            self._delays = (min(max(delays), 0) - MAX_LEAD, max(median_low(delays), 0) + MAX_LAG)
        table = tuple(feed.health(stamp) for feed in self._feeds.values())
        alive = tuple(feed.camera for feed in self._due)
        return Tick(stamp, tuple(frames), alive, table, closed - stamp)

    def _feed(self, camera: str, now: int) -> Feed | None:
        """A full table gives up the camera that has been out of use the longest, if any is."""
        if camera not in self._feeds:
            if len(self._feeds) >= MAX_CAMERAS:
                spare = (
                    feed
                    for feed in self._feeds.values()
                    if feed not in self._due and feed.camera not in self._expected
                )
                if not (oldest := min(spare, key=lambda feed: feed.heard or now, default=None)):
                    return None
                del self._feeds[oldest.camera]
            self._feeds[camera] = Feed(camera)
        return self._feeds[camera]

    def _untimely(self, stamp: int, now: int) -> str | None:
        delay, (least, most) = now - stamp, self._delays
        if delay > MAX_AGE:
            return health.OLD if stamp else health.ZERO
        if delay + self.clock_step < max(least, -MAX_EARLY):
            return health.FUTURE
        return health.LAGGING if delay > most else None
