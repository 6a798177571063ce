"""Short names for tf and markers. tf never frees a frame, so names come from a bounded pool."""

from __future__ import annotations

from collections.abc import Sequence

from mdvpose_ros.frame import SECOND

POOL = 512
REST = 20 * SECOND  # before a name passes to someone else: twice tf's history


class BodyNames:
    def __init__(self) -> None:
        self._slots: dict[int, int] = {}  # by track id
        self._used: list[int] = []  # when each slot last was
        self._now = 0

    def assign(self, ids: Sequence[int], now: int) -> list[str]:
        """The name of each track, or "" while all are taken."""
        if now < self._now:
            self._used = [used - (self._now - now) for used in self._used]
        self._now = now
        for track in ids:
            if track in self._slots:
                self._used[self._slots[track]] = now
        for track in ids:
            if track not in self._slots:
                self._give(track, now)
        return [f"p{self._slots[track]}" if track in self._slots else "" for track in ids]

    def _give(self, track: int, now: int) -> None:
        slot = next((i for i, used in enumerate(self._used) if now - used > REST), len(self._used))
        if slot < POOL:
            self._used[slot : slot + 1] = [now]
            self._slots = {other: held for other, held in self._slots.items() if held != slot}
            self._slots[track] = slot
