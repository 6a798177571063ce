"""Short names for tf and markers. tf never frees a frame, so names come from a bounded pool."""

from __future__ import annotations

import random
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from string import ascii_lowercase

from mdvpose_ros.frame import SECOND

POOL = 512
REST = 20 * SECOND  # before a name passes to someone else: twice tf's history


class BodyNames:
    def __init__(self, letter: str = "p") -> None:
        self._letter = letter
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
        slots = map(self._slots.get, ids)
        return ["" if slot is None else f"{self._letter}{slot}" for slot in slots]

    def _give(self, track: int, now: int) -> None:
        slot = next((i for i, used in enumerate(self._used) if now - used > REST), len(self._used))
        if slot < POOL:
            self._used[slot : slot + 1] = [now]
            self._slots = {other: held for other, held in self._slots.items() if held != slot}
            self._slots[track] = slot


def next_letter(note: Path) -> str:
    """The letter after the one in the file `note`, so that a restart passes on no name.

    Where there is no such file, as in a new container, it is drawn at random.
    """
    letter = random.choice(ascii_lowercase)
    with suppress(OSError, ValueError):
        letter = ascii_lowercase[(list(ascii_lowercase).index(note.read_text()) + 1) % 26]
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(letter)
    return letter
