"""Counts of dropped input, and a limit on warnings. Both stay bounded, and serve any thread."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque

WARN_EVERY_S = 10.0
MAX_WARNINGS = 20  # of all kinds together, in that time
MAX_REASONS = 64  # those that came last; the counts of older ones are summed
EARLIER = "input was dropped for earlier reasons"
LATELY_S = 3.0


class Throttle:
    def __init__(self) -> None:
        self._said: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def allows(self, text: str) -> bool:
        """Whether to say this now."""
        with self._lock:
            now, said = time.monotonic(), self._said
            while said and now - said[0][0] >= WARN_EVERY_S:
                said.popleft()
            if allowed := len(said) < MAX_WARNINGS and all(text != other for _, other in said):
                said.append((now, text))
            return allowed


class Drops:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._last = (-LATELY_S, "")

    def add(self, reason: str, count: int) -> int:
        """Gives the reason's total."""
        with self._lock:
            total = self.counts[reason] = self.counts.pop(reason, 0) + count
            while len(self.counts) > MAX_REASONS:
                oldest = next(other for other in self.counts if other != EARLIER)
                self.counts[EARLIER] += self.counts.pop(oldest)
            self._last = (time.monotonic(), reason)
            return total

    def lately(self) -> str:
        """The reason of the last drop, if it was a moment ago."""
        moment, reason = self._last
        return reason if time.monotonic() - moment < LATELY_S else ""

    def table(self) -> list[tuple[str, int]]:
        with self._lock:
            return list(self.counts.items())
