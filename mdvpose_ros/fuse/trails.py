"""The numbers of every view, in one table, and how well new detections carry them on."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from mdvpose_ros.arrays import Array, Floats2, Floats3, Ints2
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner, kernel
from mdvpose_ros.skeleton import COCO_MIRROR

GATE = 0.7  # mean distance of keypoints from their prediction, in spreads
STEADY, LEEWAY = 0.08, 2.3  # a steady track's gate: this, plus so many times its usual miss
FIRST_MISS = 0.35
SWAP_COST = 0.05  # for a detection that fits only with its sides exchanged
GATE_GROWTH = 1.3  # spreads per second unseen
BARRED = 4.0  # the cost of a pair outside the gate

TRAIL = np.dtype(
    [
        ("keypoints", "f8", (17, 3)),  # as last detected
        ("rays", "f8", (17, 3)),  # in the optical frame
        ("pose", "f8", (3, 4)),  # world_from_camera at that frame, or else the identity
        ("spread", "f8"),  # apparent size, radians
        ("velocity", "f8", 3),  # of the rays, along the world's axes so that turning has no effect
        ("miss", "f8"),  # how far its keypoints usually are from their prediction
        # See `anchoring`: metres from the lifted limb joints to the keypoints, last and smoothed.
        ("difference", "f8", (12, 2)),
        ("lean", "f8", (12, 2)),
        ("jitter", "f8"),
        ("centre", "f8", 3),  # as lifted at the last frame's own stamp
        ("across", "f8"),  # its sigmas
        ("along", "f8"),
    ]
)
Trails = Annotated[Array, TRAIL, 1]


@kernel
def costs(trails: Trails, old: Ints2, keypoints: Floats3, rays: Floats3, pose: Floats2) -> Array:
    """For each old view and each detection. `old` holds row, frames so far, nanoseconds unseen."""
    cost, expected = np.empty((len(old), len(rays))), np.empty((17, 3))
    spreads = np.empty(len(rays))
    for new in range(len(rays)):
        spreads[new] = _spread(keypoints[new], rays[new])
    for index in range(len(old)):
        trail, seconds = trails[old[index, 0]], old[index, 2] * 1e-9
        _expect(trail, seconds, pose, expected)
        # A track that has been steady is held to that, or it would slip to whoever hides it.
        unseen = min(seconds, 0.5)
        gate = min(GATE, STEADY + LEEWAY * trail.miss) + GATE_GROWTH * unseen
        for new in range(len(rays)):
            miss = _compare(trail, expected, keypoints[new], rays[new], spreads[new])[0]
            cost[index, new] = miss + unseen if miss < gate else BARRED
    return cost


@kernel
def extend(trails: Trails, views: Ints2, keypoints: Floats3, rays: Floats3, pose: Floats2) -> None:
    """Carry each of `views`, given as for `costs`, on to its detection. No frames so far: begin."""
    expected = np.empty((17, 3))
    for new in range(len(views)):
        trail, frames, seconds = trails[views[new, 0]], views[new, 1], views[new, 2] * 1e-9
        spread = _spread(keypoints[new], rays[new])
        if frames:
            _expect(trail, seconds, pose, expected)
            miss, shift = _compare(trail, expected, keypoints[new], rays[new], spread)
            gain = 1 / (seconds + min(0.25, 0.03 * frames))
            shift = t.apply(t.matrix(pose), shift)
            t.put(trail.velocity, t.plus(t.vector(trail.velocity), shift, gain))
            trail.miss += (miss - trail.miss) * max(0.15, 1 / (frames + 1))
        else:
            t.put(trail.velocity, (0.0, 0.0, 0.0))
            trail.miss, trail.jitter = FIRST_MISS, 0.0
            for j in range(12):
                for axis in range(2):
                    trail.difference[j, axis] = trail.lean[j, axis] = 0
        trail.spread = spread
        for j in range(17):
            t.put(trail.keypoints[j], t.vector(keypoints[new, j]))
            t.put(trail.rays[j], t.vector(rays[new, j]))
        t.put_matrix(trail.pose, t.matrix(pose))
        t.put(trail.pose[:, 3], t.vector(pose[:, 3]))


@inner
def _spread(keypoints: Array, rays: Array) -> float:
    """The rays' root mean square angle from their middle."""
    total, middle = 0.0, (0.0, 0.0, 0.0)
    for j in range(17):
        weight = min(3 * keypoints[j, 2], 1.0)
        total, middle = total + weight, t.plus(middle, t.vector(rays[j]), weight)
    middle, squares = t.normalised(middle), 0.0
    for j in range(17):
        offset = t.plus(t.vector(rays[j]), middle, -1.0)
        squares += min(3 * keypoints[j, 2], 1.0) * t.dot(offset, offset)
    return max(np.sqrt(squares / max(total, 1e-9)), 1e-4)


@inner
def _expect(trail: Array, seconds: float, pose: Array, expected: Array) -> None:
    """Where a view's rays should be `seconds` later, for a camera that is then at `pose`."""
    back = t.transposed(t.matrix(pose))
    turn = t.product(back, t.matrix(trail["pose"]))
    drift = t.apply(back, t.vector(trail["velocity"]))
    for j in range(17):
        t.put(expected[j], t.plus(t.apply(turn, t.vector(trail["rays"][j])), drift, seconds))


@inner
def _compare(
    trail: Array, expected: Array, keypoints: Array, rays: Array, spread: float
) -> tuple[float, t.Vector]:
    """The keypoints' mean distance from their prediction in spreads, and their mean shift."""
    best, shift = np.inf, (0.0, 0.0, 0.0)
    for crossed in range(2):
        count, total, roots, moved = 0, 1e-9, 0.0, (0.0, 0.0, 0.0)
        for j in range(17):
            source = COCO_MIRROR[j] if crossed else j
            weight = trail["keypoints"][j, 2] * keypoints[source, 2]
            offset = t.plus(t.vector(rays[source]), t.vector(expected[j]), -1.0)
            # The root keeps a few wild keypoints from deciding.
            roots += weight * np.sqrt(np.sqrt(t.dot(offset, offset)))
            count, total, moved = (
                count + (weight > 0),
                total + weight,
                t.plus(moved, offset, weight),
            )
        if not crossed:
            shift = t.scaled(moved, 1 / total)
        if count >= 2:
            miss = (roots / total) ** 2 / max(float(trail["spread"]), spread)
            best = min(best, miss + SWAP_COST * crossed)
    return best, shift
