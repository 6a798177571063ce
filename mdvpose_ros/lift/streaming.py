"""Runs the streaming network frame by frame, for all tracks at once, in fixed memory per track.

This file keeps the books, on the host. An `Engine` holds what the network makes of each frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Protocol

import numpy as np

from mdvpose_ros.arrays import Array, Bools1, Floats2, Floats3, Ints1
from mdvpose_ros.lift import features as feature
from mdvpose_ros.lift.lifter import Lifted, Sightings
from mdvpose_ros.lift.memory import PLACE, SLOTS, TIME, anchor_slot, empty, in_reach, remember
from mdvpose_ros.numerics.compiled import kernel

MAX_TRACKS = 4096
PLACES = MAX_TRACKS * SLOTS  # of frames. The system lends no memory to those that are never used.
Singles2 = Annotated[Array, "f4", 2]


class Engine(Protocol):
    def step(self, frames: Array, new: Array, queries: Array) -> Array:
        """Encode the `new` (M,) places of `frames` (PLACES, WIDTH), then answer `queries`.

        A query (3 * SLOTS,) holds the places of frames, anchor first, then the seconds by which
        it leads each, then whether it attends to each. The answers are rows for `Lifted.unpacked`.
        """


class StreamingLifter:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._rows: dict[int, int] = {}
        self._free = list(reversed(range(MAX_TRACKS)))
        self._born = np.zeros(MAX_TRACKS, np.int64)
        self._memories = empty(np.arange(PLACES).reshape(-1, SLOTS))
        self._frames = np.zeros((PLACES, feature.WIDTH), np.float32)
        self._new: set[int] = set()  # places that the engine has yet to see

    def observe(self, sightings: Sightings) -> None:
        keys = sightings.tracks.tolist()
        for index, key in enumerate(keys):
            if key not in self._rows:
                self._begin(key, sightings.stamps[index])
        rows = np.array([self._rows[key] for key in keys], np.int64)
        places = _observe(
            self._frames,
            self._memories,
            self._born,
            rows,
            np.ascontiguousarray(sightings.stamps, np.int64),
            np.ascontiguousarray(sightings.rays, float),
            np.ascontiguousarray(sightings.scores, float),
            np.ascontiguousarray(sightings.calibrated, bool),
            np.ascontiguousarray(sightings.up, float),
        )
        self._new.update(places.tolist())

    def query(self, tracks: Sequence[int], stamps: Array) -> Lifted:
        rows = np.array([self._rows[key] for key in tracks], np.int64)
        queries = np.empty((len(rows), 3 * SLOTS), np.float32)
        stamps, which = np.ascontiguousarray(stamps, np.int64), np.empty_like(rows)
        count = _ask(self._memories, self._born, rows, stamps, queries, which)
        new = np.fromiter(self._new, np.int64, len(self._new))
        answers = self._engine.step(self._frames, new, queries[:count])
        self._new.clear()
        return Lifted.unpacked(answers.take(which, 0))

    def forget(self, tracks: Sequence[int]) -> None:
        self._free += [self._rows.pop(key) for key in tracks]

    def _begin(self, key: int, stamp: int) -> None:
        if not self._free:
            raise ValueError(f"the lifter holds at most {MAX_TRACKS} tracks")
        row = self._rows[key] = self._free.pop()
        self._born[row], self._memories[row, :, :PLACE] = stamp, (-np.inf, 1)


@kernel
def _observe(
    frames: Singles2,
    memories: Floats3,
    born: Ints1,
    rows: Ints1,
    stamps: Ints1,
    rays: Floats3,
    scores: Floats2,
    calibrated: Bools1,
    up: Floats2,
) -> Array:
    """Remember a frame for each of `rows`, and give the places that they are described at."""
    places = np.empty_like(rows)
    for n in range(len(rows)):
        memory, time = memories[rows[n]], (stamps[n] - born[rows[n]]) * 1e-9
        remember(memory, time)
        places[n] = memory[0, PLACE]
        frame, previous = frames[places[n]], frames[int(memory[1, PLACE])]
        feature.describe(frame, rays[n], scores[n], 1.0 * calibrated[n], up[n])
        feature.add_motion(frame, previous, time - memory[1, TIME])
    return places


@kernel
def _ask(
    memories: Floats3, born: Ints1, rows: Ints1, stamps: Ints1, queries: Singles2, which: Ints1
) -> int:
    """Write the engine's `queries` and count them. A track asked twice alike shares one."""
    count, last = 0, np.full(MAX_TRACKS, -1, np.int32)
    for n in range(len(rows)):
        row = rows[n]
        if last[row] >= 0 and stamps[last[row]] == stamps[n]:
            which[n] = which[last[row]]
            continue
        memory, time, query = memories[row], (stamps[n] - born[row]) * 1e-9, queries[count]
        last[row], which[n], count = n, count, count + 1
        anchor = anchor_slot(memory, time)
        for column in range(SLOTS):
            slot = (anchor + column) % SLOTS
            attended = slot == anchor or in_reach(memory, slot, time)
            slot = slot if attended else anchor  # never read what an earlier track left behind
            query[column] = memory[slot, PLACE]
            query[SLOTS + column] = time - memory[slot, TIME]
            query[2 * SLOTS + column] = attended
    return count
