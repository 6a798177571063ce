"""How much two people look like one: by place and size, and by shape."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.lifts import Lifts, swapped
from mdvpose_ros.fuse.people import SWAP_MARGIN, misfit
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.world import World
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import best_rotation
from mdvpose_ros.skeleton import LIMBS, MIRROR

PLACE_SLACK = np.diag([0.03, 0.03, 0.03, 0.05]) ** 2  # metres, and size: one view's own bias
SHAPE_SLACK = 0.008**2 * np.eye(3)
SHARP_M, VAGUENESS = 0.017, 0.3  # misfit added as a pair's sigmas grow by a factor of e beyond this
CANDIDATES = 12  # shapes that each person is compared with in earnest


def separation(
    people: Sequence[Person], first: Array, second: Array, world: World
) -> tuple[Array, Array]:
    """Metres and squared sigmas between pairs; NaN where one of the two has no place."""
    placed = np.array([person in world and any(map(world.knows, person.seen)) for person in people])
    metres, sigmas = np.full((2, len(first)), np.nan)
    if (both := placed[first] & placed[second]).any():
        slots = np.zeros((len(people), 4), int)
        slots[placed] = world.filter.columns(list(itertools.compress(people, placed)), (0, 1, 2, 6))
        offset, spread = world.filter.difference(slots[first[both]], slots[second[both]])
        metres[both] = np.linalg.norm(offset[:, :3], axis=1)
        sigmas[both] = (
            offset * np.linalg.solve(spread + PLACE_SLACK, offset[..., None])[..., 0]
        ).sum(1)
    return metres, sigmas


def posed_misfits(
    people: Sequence[Person], first: Array, second: Array, lifts: Lifts, limit: float
) -> Array:
    """Along the world's axes. Any over `limit` is tried with a lone view's sides swapped."""
    if not len(first):
        return np.zeros(0)
    misfits = _misfits(people, first, second, oriented=True)
    lone = np.array([len(person.seen) == 1 for person in people])
    again = np.flatnonzero((misfits > limit) & (lone[first] | lone[second]))
    kept, turned = np.where(lone[second], (first, second), (second, first))[:, again]
    twins = []
    for person in (people[index] for index in turned):
        ray = lifts[person.seen[0]]["rotation"][:, 2]
        shape, covariance = swapped(person.shape, ray), person.covariance[MIRROR]
        twins.append(Person(0, [], seen=person.seen, shape=shape, covariance=covariance))
    tried = _misfits([*people, *twins], kept, len(people) + np.arange(len(twins)), oriented=True)
    misfits[again] = np.minimum(misfits[again], tried + SWAP_MARGIN)
    return misfits


def free_misfits(people: Sequence[Person], first: Array, second: Array) -> Array:
    """Of shapes turned to fit. A vague shape fits anyone, so that counts against it."""
    if not len(first):
        return np.zeros(0)
    covariances = np.array([person.covariance[LIMBS] / person.noise**2 for person in people])
    blur = np.median(np.linalg.eigvalsh(covariances)[..., 1], 1)
    blur = np.sqrt((blur[first] + blur[second]) / 2) / SHARP_M
    return _misfits(people, first, second, oriented=False) + VAGUENESS * np.log(np.maximum(blur, 1))


def shortlist(people: Sequence[Person], first: Array, second: Array, wanted: Array) -> Array:
    """The indices of the `wanted` pairs, or of each person's closest by plain Procrustes."""
    pairs = np.flatnonzero(wanted)
    if len(pairs) <= CANDIDATES * len(people) // 2:
        return pairs
    a, b, shapes = first[pairs], second[pairs], np.array([person.shape for person in people])
    turned = shapes[a] @ best_rotation(shapes[a], shapes[b]).swapaxes(1, 2)
    distance = np.full((len(people),) * 2, np.inf)
    distance[a, b] = distance[b, a] = np.linalg.norm(turned - shapes[b], axis=(1, 2))
    close = distance.argsort(1).argsort(1) < CANDIDATES
    return pairs[close[a, b] | close[b, a]]


def _misfits(people: Sequence[Person], first: Array, second: Array, oriented: bool) -> Array:
    if not len(first):
        return np.zeros(0)
    pairs = np.stack([first, second], 1)
    trusted = np.array([oriented and not person.seen[0].camera.suspect for person in people])
    yes = np.ones(pairs.shape, bool)
    views = procrustes.Views(
        shape=np.array([person.shape for person in people])[pairs],
        covariance=np.array([p.covariance / min(p.noise, 1) for p in people])[pairs] + SHAPE_SLACK,
        present=yes,
        rotation=np.tile(np.eye(3), (*pairs.shape, 1, 1)),
        oriented=trusted[pairs].all(1, keepdims=True) & yes,
        calibrated=yes,
    )
    return misfit(procrustes.fuse(views).surprise, np.ones(len(pairs))).mean(1)
