"""One camera's frames as they arrive: which to use, and what that says of its health."""

from __future__ import annotations

from collections import deque
from itertools import pairwise
from statistics import median_low

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.sync import health
from mdvpose_ros.sync.health import Health
from mdvpose_ros.sync.twins import Twins

ALIVE = SECOND  # a camera that has given nothing for longer is not listed
MAX_WAITING = 64  # frames in one tick
MAX_REASONS = 16
RECENT = 16  # frames that rate, delay and state are judged by
AILING = 3  # so many of them dropped are a state, and fewer a mishap
HASTE = 0.8  # a frame is expected after this share of the shortest recent interval and delay


class Feed:
    def __init__(self, camera: str) -> None:
        self.camera = camera
        self.waiting: dict[int, Frame] = {}  # for the open tick, by stamp
        self.heard: int | None = None  # when a frame last came
        self._taken: int | None = None  # when one was last used
        self._passed = -1  # the newest stamp in a closed tick
        self._last: Frame | None = None  # used or not
        self._twins = Twins()
        self._stamps: deque[int] = deque(maxlen=RECENT)  # of used frames
        self._delays: deque[int] = deque(maxlen=RECENT)
        self._failures: deque[bool] = deque(maxlen=RECENT)
        self._cause, self._failed = "", 0  # of the last drop, and its time
        self._used = 0
        self._dropped: dict[str, int] = {}
        self._silence: Health | None = None  # its health while it is silent, which does not change

    @property
    def delay(self) -> int:
        return median_low(self._delays) if self._delays else 0

    def alive(self, now: int) -> bool:
        return self._taken is not None and now - self._taken <= ALIVE

    def due(self) -> int:
        """The earliest that its next frame can be expected."""
        if len(self._stamps) < RECENT:
            return 0
        stamps, delay = sorted(self._stamps), min(self._delays)
        interval = min(later - earlier for earlier, later in pairwise(stamps))
        return stamps[-1] + round(HASTE * interval + min(HASTE * delay, delay))

    def add(self, frame: Frame, now: int, untimely: str | None) -> str | None:
        """Keep a frame for the open tick, or say why not. `untimely` is the clock's objection."""
        last, self._last = self._last, frame
        self._delays.append(now - frame.stamp)
        # A stuck stamp soon grows old too, but the clock is not the cause.
        stuck = last and frame.stamp == last.stamp and untimely != health.ZERO
        reason = health.REPEATED if stuck else untimely or self._objection(frame, last)
        if reason:
            self.refuse(reason, now)
            return reason
        self.waiting[frame.stamp] = frame
        self._stamps.append(frame.stamp)
        self._failures.append(False)
        self.heard, self._taken, self._silence = now, now, None
        self._used += 1
        return None

    def refuse(self, reason: str, now: int) -> None:
        self._cause, self._failed, self.heard, self._silence = reason, now, now, None
        self._failures.append(True)
        count(self._dropped, reason, MAX_REASONS)

    def hand_over(self) -> list[Frame]:
        """The waiting frames, as their tick closes."""
        waiting, self.waiting = self.waiting, {}
        self._passed = max(waiting, default=self._passed)
        return list(waiting.values())

    def health(self, now: int) -> Health:
        if self.heard is None or now - self.heard > ALIVE:
            cause = "no frame has come " + ("yet" if self.heard is None else "for over 1 s")
            self._silence = self._silence or self._health(health.SILENT, cause, 0.0)
            return self._silence
        state, cause, rate, alive = health.OK, "", 0.0, self.alive(now)
        if not alive or (now - self._failed <= ALIVE and sum(self._failures) >= AILING):
            state, cause = health.STATES.get(self._cause, health.INVALID), self._cause
        if alive and (span := max(self._stamps) - min(self._stamps)):
            rate = (len(self._stamps) - 1) * SECOND / span
        return self._health(state, cause, rate)

    def _health(self, state: str, cause: str, rate: float) -> Health:
        delay = self.delay / SECOND
        return Health(self.camera, state, cause, rate, delay, self._used, dict(self._dropped))

    def _objection(self, frame: Frame, last: Frame | None) -> str | None:
        if frame.stamp == self._passed or frame.stamp in self.waiting:
            return health.REPEATED
        if self._twins.intrudes(frame):
            return health.TWIN
        if frame.stamp < self._passed:
            return health.DISORDERED
        # No two images of a live scene give the same numbers to the last bit.
        if last and frame.people.tobytes() == last.people.tobytes() and _shows_someone(frame):
            return health.STILL
        return health.FLOOD if len(self.waiting) >= MAX_WAITING else None


def _shows_someone(frame: Frame) -> bool:
    """Some detectors fill an empty image's slots with zeros, or with NaN."""
    return bool((frame.people[..., 2] > 0).any())


def count(counts: dict[str, int], reason: str, limit: int) -> None:
    """Reasons may quote their input, so only `limit` of them are told apart."""
    if reason not in counts and reason not in health.STATES and len(counts) >= limit:
        reason = "further reasons"
    counts[reason] = counts.get(reason, 0) + 1
