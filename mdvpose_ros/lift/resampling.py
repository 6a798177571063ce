"""Keypoints at real stamps, on to an even grid."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array

MAX_GAP_S = 0.25  # a longer one is left empty


def resample(times: Array, values: Array, scores: Array, grid: Array) -> tuple[Array, Array]:
    """Interpolate `values` (T, J, N) with `scores` (T, J), from rising `times` on to `grid`.

    A joint that only one neighbour has is taken from the nearer one. Outside `times`, and in long
    gaps, scores are zero.
    """
    after = np.searchsorted(times, grid - 1e-6).clip(0, len(times) - 1)
    before = np.maximum(after - 1, 0)
    gap = times[after] - times[before]
    share = np.where(gap > 0, (grid - times[before]) / np.maximum(gap, 1e-9), 1).clip(0, 1)[:, None]
    both = (scores[before] > 0) & (scores[after] > 0)
    share = np.where(both, share, share.round())
    distance = np.minimum(np.abs(grid - times[before]), np.abs(grid - times[after]))
    known = (distance < 1e-3) | ((grid > times[0]) & (grid < times[-1]) & (gap <= MAX_GAP_S))
    mixed = values[before] + share[..., None] * (values[after] - values[before])
    return mixed, (scores[before] + share * (scores[after] - scores[before])) * known[:, None]
