"""Finds people who are really one: by place where cameras are posed, and always by shape."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.people import Person, misfit
from mdvpose_ros.fuse.world import SIZE_SIGMA, World, pose_sigma
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import best_rotation

NEAR = 16.0  # squared sigmas within which two places may be one
ALIKE_NEARBY = 1.1  # misfit below which two shapes in one place are one person
ALIKE = 0.75  # and two shapes with no common frame, which must hold for some ticks:
EVIDENCE_TICKS = 4
MEMORY_TICKS = 20
RIVAL_MARGIN = 0.12  # by which such a pair must beat any pair that contradicts it
CANDIDATES = 12  # shapes that each person is compared with in earnest
SHAPE_SLACK = 0.008**2 * np.eye(3)  # m²: errors that a fused shape does not know of


class Association:
    def __init__(self) -> None:
        self._history: dict[tuple[Person, Person], tuple[int, float]] = {}  # ticks, mean misfit

    def groups(self, people: Sequence[Person], lifts: Lifts, world: World) -> list[list[Person]]:
        """The sets of two or more `people` that should be merged."""
        cameras = {view.camera for view in lifts.views}
        sees = np.array([[c in s for c in cameras] for s in map(_cameras, people)], float)
        seen = np.array([bool(person.seen) for person in people])
        apart = np.triu(sees @ sees.T == 0, 1)  # a camera never sees one person twice
        placed = np.array([bool(p.posed) or (p in world and not p.seen) for p in people])
        by_place = apart & placed & placed[:, None] & (seen | seen[:, None])
        by_shape = apart & seen & seen[:, None] & ~by_place

        cost = np.full(apart.shape, np.inf)  # below one means the same person
        if by_place.any():
            first, second = np.nonzero(by_place)
            cost[by_place] = _place_cost(people, first, second, lifts, world)
        first, second = _shortlist(people, by_shape)
        history, self._history = self._history, {}
        ready = cost < 1
        for a, b, new in zip(
            first.tolist(), second.tolist(), _misfits(people, first, second), strict=True
        ):
            ticks, mean = history.get((people[a], people[b]), (0, 0.0))
            mean += (new - mean) / min(ticks + 1, MEMORY_TICKS)
            self._history[people[a], people[b]] = (ticks + 1, mean)
            cost[a, b], ready[a, b] = mean / ALIKE, ticks + 1 >= EVIDENCE_TICKS and mean < ALIKE
        if not ready.any():
            return []
        cost, clash = np.minimum(cost, cost.T), ~(apart | apart.T)
        for a, b in np.argwhere(ready & by_shape):
            rivals = np.r_[cost[a][clash[b]], cost[b][clash[a]]]
            ready[a, b] = (rivals < cost[a, b] + RIVAL_MARGIN).sum() <= 2  # the pair itself, twice
        return [[people[i] for i in group] for group in _cluster(cost, ready, clash, seen)]


def _cameras(person: Person) -> set[object]:
    return {view.camera for view in person.seen if view.current}


def _cluster(cost: Array, ready: Array, clash: Array, seen: Array) -> list[list[int]]:
    """Join the cheapest pairs first, as long as whole groups agree on average."""
    groups = {index: [index] for index in range(len(cost))}
    for a, b in sorted(np.argwhere(ready).tolist(), key=lambda pair: cost[pair[0], pair[1]]):
        one, other = groups[a], groups[b]
        if one is other or (not seen[one].all() and not seen[other].all()):
            continue
        between = np.ix_(one, other)
        if not clash[between].any() and np.minimum(cost[between], 2).mean() < 1:
            one += other
            groups |= dict.fromkeys(other, one)
    return [group for index, group in groups.items() if len(group) > 1 and group[0] == index]


def _place_cost(
    people: Sequence[Person], first: Array, second: Array, lifts: Lifts, world: World
) -> Array:
    centres, spreads = np.zeros((len(people), 3)), np.zeros((len(people), 3, 3))
    for index in np.union1d(first, second):
        person = people[index]
        if person in world:
            mean, covariance = world.place(person)
            centres[index], spreads[index] = mean[:3], covariance[:3, :3]
        else:
            view = person.posed[0]
            row, (metres, radians) = lifts.row[view], pose_sigma(view.camera)
            centres[index] = lifts.origin[row] + lifts.rotation[row, :, 2] * lifts.range[row]
            unsure = metres**2 + (radians * lifts.range[row]) ** 2 + lifts.seconds[row] ** 2
            spreads[index] = lifts.centre_covariance(row, SIZE_SIGMA) + unsure * np.eye(3)
    gap = centres[first] - centres[second]
    precision = procrustes.invert(spreads[first] + spreads[second] + 0.03**2 * np.eye(3))
    distance = np.einsum("ni,nij,nj->n", gap, precision, gap) / NEAR
    # Someone who is lost has no shape to compare, and yields to anyone who fits in both ways.
    cost = np.where(distance < 1, 0.6 + 0.4 * distance, np.inf)
    seen = np.array([bool(person.seen) for person in people])
    both = (distance < 1) & seen[first] & seen[second]
    unlike = np.array(_misfits(people, first[both], second[both])) / ALIKE_NEARBY
    cost[both] = np.where(unlike < 1, 0.6 * unlike + 0.4 * distance[both], unlike)
    return cost


def _shortlist(people: Sequence[Person], pairs: Array) -> tuple[Array, ...]:
    """Of the `pairs` (P, P), each person's closest by plain Procrustes."""
    first, second = np.nonzero(pairs)
    if len(first) <= CANDIDATES * len(people) // 2:
        return first, second
    shapes = np.array([person.shape for person in people])
    turned = shapes[first] @ best_rotation(shapes[first], shapes[second]).swapaxes(1, 2)
    distance = np.full(pairs.shape, np.inf)
    distance[first, second] = np.linalg.norm(turned - shapes[second], axis=(1, 2))
    close = np.minimum(distance, distance.T).argsort(1).argsort(1) < CANDIDATES
    return np.nonzero(pairs & (close | close.T))


def _misfits(people: Sequence[Person], first: Array, second: Array) -> list[float]:
    if not len(first):
        return []
    pairs = np.stack([first, second], 1)
    posed = np.array([bool(person.posed) for person in people])[pairs].all(1, keepdims=True)
    yes = np.ones(pairs.shape, bool)
    views = procrustes.Views(
        shape=np.array([person.shape for person in people])[pairs],
        covariance=np.array([p.covariance / min(p.noise, 1) for p in people])[pairs] + SHAPE_SLACK,
        present=yes,
        rotation=np.tile(np.eye(3), (*pairs.shape, 1, 1)),
        oriented=posed & yes,
        calibrated=yes,
    )
    return misfit(procrustes.fuse(views).surprise).mean(1).tolist()
