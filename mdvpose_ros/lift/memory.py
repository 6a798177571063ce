"""Which past frames a query attends to: a fixed number, spanning about a second at any rate."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array

RECENT = 6  # the newest frames, all of them
LANDMARKS = 10  # before those, only the first frame of each period
SLOTS = RECENT + LANDMARKS
PERIOD_S = 0.125
MAX_AGE_S = 2.0


def is_landmark(times: Array, previous: Array) -> Array:
    """Whether frames open a period. Times are seconds since the track's first frame."""
    # The offset keeps frames at round rates off the boundaries, where rounding would decide.
    return np.floor(times / PERIOD_S + 0.013) != np.floor(previous / PERIOD_S + 0.013)


def remembered(times: Array, newest: Array) -> Array:
    """Mask (B, Q, T) of the frames at `times` (B, T) that are kept once `newest` (B, Q) came."""
    times = times - times[:, :1]
    landmark = is_landmark(times, np.concatenate([times[:, :1] - 1, times[:, :-1]], 1))
    behind = newest[..., None] - np.arange(times.shape[1])
    older = landmark[:, None] & (behind >= RECENT)
    rank = np.cumsum(older[..., ::-1], -1)[..., ::-1]
    return ((behind >= 0) & (behind < RECENT)) | (older & (rank <= LANDMARKS))


def attention(leads: Array, kept: Array) -> tuple[Array, Array]:
    """Each query's mask (..., T) and anchor (...), from how far it leads each kept frame.

    The anchor is the first frame at or after the query, or else the newest one.
    """
    distance = np.where(leads < 1e-4, -leads, 1e3 + leads)
    anchor = np.where(kept, distance, np.inf).argmin(-1)
    mask = kept & (np.abs(leads) < MAX_AGE_S)
    np.put_along_axis(mask, anchor[..., None], True, -1)
    return mask, anchor
