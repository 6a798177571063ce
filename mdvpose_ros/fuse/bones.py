"""Learns each person's bone lengths, and holds their pose to them."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array, Floats2, Floats3
from mdvpose_ros.numerics import cholesky
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import kernel

# Thighs, shins, upper arms, forearms, hips and shoulders: what keeps its length.
PAIRS = np.array(
    [[1, 2], [2, 3], [4, 5], [5, 6], [11, 12], [12, 13], [14, 15], [15, 16], [1, 4], [11, 14]]
)
INCIDENCE = np.eye(17)[PAIRS[:, 1]] - np.eye(17)[PAIRS[:, 0]]
PLAY = 0.008  # metres by which a learned length may still seem to change
TICKS_PER_LOOK = 20  # errors last, so it takes this many ticks to learn as much as from one
FORGET = 0.998


@kernel
def held(shape: Floats2, covariance: Floats3, sums: Floats2) -> Array:
    """The `shape`, after `sums` (2, 10) of weights and weighted lengths have learned from it."""
    count = len(PAIRS)
    directions, spread, error = np.empty((count, 3)), np.empty((count, count)), np.empty(count)
    for bone in range(count):
        span = t.plus(t.vector(shape[PAIRS[bone, 1]]), t.vector(shape[PAIRS[bone, 0]]), -1.0)
        length, direction = np.sqrt(t.dot(span, span)), t.normalised(span)
        t.put(directions[bone], direction)
        for other in range(bone + 1):
            spread[bone, other] = 0
            for joint in PAIRS[bone]:
                between = t.dot(
                    t.vector(directions[other]), t.apply(t.matrix(covariance[joint]), direction)
                )
                spread[bone, other] += INCIDENCE[bone, joint] * INCIDENCE[other, joint] * between
        weight = 1 / (spread[bone, bone] * TICKS_PER_LOOK + 1e-12)
        sums[0, bone] = FORGET * sums[0, bone] + weight
        sums[1, bone] = FORGET * sums[1, bone] + weight * length
        spread[bone, bone] += PLAY**2 + 1 / sums[0, bone]
        error[bone] = sums[1, bone] / sums[0, bone] - length
    cholesky.factor(spread)
    cholesky.forward(spread, error)
    cholesky.backward(spread, error)
    result = shape.copy()
    for bone in range(count):
        for joint in PAIRS[bone]:
            move = t.apply(t.matrix(covariance[joint]), t.vector(directions[bone]))
            t.put(
                result[joint],
                t.plus(t.vector(result[joint]), move, INCIDENCE[bone, joint] * error[bone]),
            )
    return result
