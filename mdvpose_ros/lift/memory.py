"""Which past frames a query attends to: a fixed number, spanning about a second at any rate.

A track's memory is (SLOTS, 3), newest frame first. It holds each frame's TIME in seconds since the
track's first, whether it is a LANDMARK, and the PLACE where its features are kept. An empty slot's
time is minus infinity.
"""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.numerics.compiled import inner, kernel

RECENT = 6  # the newest frames, all of them
LANDMARKS = 10  # before those, only the first frame of each period
SLOTS = RECENT + LANDMARKS
PERIOD_S = 0.125
MAX_AGE_S = 1.9999  # 2 s, less what keeps frames at round rates off the boundary
TIME, LANDMARK, PLACE = range(3)


def empty(places: Array) -> Array:
    """Memories (..., SLOTS, 3) of no frames yet, which own `places` (..., SLOTS)."""
    return np.stack(np.broadcast_arrays(-np.inf, 1.0, places), -1)


def attention(times: Array, queries: Array, newest: Array) -> tuple[Array, Array]:
    """The frames (B, Q, T) that each query attends to, and its anchor (B, Q) among them.

    The query at `queries` (B, Q) is asked once frame `newest` (B, Q) of `times` (B, T) has come.
    """
    mask, anchor = np.zeros((*newest.shape, times.shape[1]), bool), np.zeros(newest.shape, int)
    memories = empty(np.zeros((len(times), SLOTS)))
    arrays = map(np.ascontiguousarray, (times - times[:, :1], queries - times[:, :1], newest))
    _follow(mask, anchor, memories, *arrays)
    return mask, anchor


@inner
def remember(memory: Array, time: float) -> None:
    """Put a new frame first. It takes over the place of the frame that is let go."""
    # The offset keeps frames at round rates off the boundaries, where rounding would decide.
    opens = np.floor(time / PERIOD_S + 0.013) != np.floor(memory[0, TIME] / PERIOD_S + 0.013)
    leaving = SLOTS - 1 if memory[RECENT - 1, LANDMARK] else RECENT - 1
    place = memory[leaving, PLACE]
    for slot in range(leaving, 0, -1):
        for column in range(3):
            memory[slot, column] = memory[slot - 1, column]
    memory[0, TIME], memory[0, LANDMARK], memory[0, PLACE] = time, opens, place


@inner
def anchor_slot(memory: Array, time: float) -> int:
    """The first frame at or after `time`, or else the newest one. It is always attended to."""
    slot = 0
    while slot + 1 < SLOTS and time - memory[slot + 1, TIME] < 1e-4:
        slot += 1
    return slot


@inner
def in_reach(memory: Array, slot: int, time: float) -> bool:
    return abs(time - memory[slot, TIME]) < MAX_AGE_S


@kernel
def _follow(
    mask: Array, anchor: Array, memories: Array, times: Array, queries: Array, newest: Array
) -> None:
    for b in range(len(times)):
        memory = memories[b]
        for frame in range(times.shape[1]):
            remember(memory, times[b, frame])
            memory[0, PLACE] = frame
            for q in range(queries.shape[1]):
                if newest[b, q] == frame:
                    anchor[b, q] = memory[anchor_slot(memory, queries[b, q]), PLACE]
                    mask[b, q, anchor[b, q]] = True
                    for slot in range(SLOTS):
                        if in_reach(memory, slot, queries[b, q]):
                            mask[b, q, int(memory[slot, PLACE])] = True
