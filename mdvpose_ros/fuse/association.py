"""Finds people in sight who are really one: by place where cameras have poses, and by shape."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.lifts import Lifts, swapped
from mdvpose_ros.fuse.people import SWAP_MARGIN, misfit
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.world import World
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import best_rotation
from mdvpose_ros.skeleton import MIRROR

# Costs are scaled so that below one means the same person.
NEAR = 16.0  # squared sigmas within which two places may be one
ALIKE_NEARBY = 1.1  # misfit below which two shapes in one place are one person
ALIKE = 0.75  # and two shapes whose places are not known well, which must hold for some ticks:
EVIDENCE_TICKS, MEMORY_TICKS = 4, 20
RIVAL_MARGIN = 0.12  # by which such a pair must beat any pair that contradicts it
PLAUSIBLE = 1.3  # cost below which a newcomer waits before it is published
SAME, SAME_TICKS = 0.62, 15  # a misfit so low for so long casts doubt on a camera's pose instead
ASKEW = 0.12  # radians: the most that a reported pose is thought to be off by
CANDIDATES = 12  # shapes that each person is compared with in earnest
SHAPE_SLACK = 0.008**2 * np.eye(3)  # m²: errors that a fused shape does not know of
PLACE_SLACK = 0.03**2 * np.eye(3)


class Association:
    def __init__(self) -> None:
        self._history: dict[tuple[Person, Person], tuple[int, float]] = {}  # ticks, mean misfit

    def groups(self, people: Sequence[Person], lifts: Lifts, world: World) -> list[list[Person]]:
        """The sets of two or more `people` that should be merged."""
        people = [person for person in people if person.current]
        cameras = [{view.camera for view in person.current} for person in people]
        sees = np.array([[camera in own for camera in lifts.cameras] for own in cameras], float)
        history, self._history = self._history, {}
        for person in people:
            person.pending = False
        clash = sees @ sees.T > 0 if people else np.zeros((0, 0), bool)  # a camera sees each once
        first, second = np.nonzero(np.triu(~clash, 1))
        if not len(first):
            return []
        gap, distance = _distances(people, first, second, world)
        posed = np.array([bool(person.posed) for person in people])
        posed, near = posed[first] & posed[second], ~(distance > 1)

        cost, ready = np.full(clash.shape, np.inf), np.zeros(clash.shape, bool)
        a, b = first[posed & near], second[posed & near]
        unlike = _misfits_either_way(people, a, b, lifts) / ALIKE_NEARBY
        cost[a, b] = np.where(unlike < 1, 0.6 * unlike + 0.4 * distance[posed & near], unlike)
        ready[a, b] = cost[a, b] < 1

        # The rest rely on shape. Where places disagree, only a camera in doubt can explain it.
        doubtful = np.array([_doubtful(person, people, world) for person in people])
        reach = np.array([ASKEW * lifts.range[lifts.row[person.seen[0]]] for person in people])
        explicable = (doubtful[first] | doubtful[second]) & ~(
            posed & (gap > 2 * reach[first] + 2 * reach[second])
        )
        chosen = _shortlist(people, first, second, np.where(near, ~posed, explicable))
        misfits = _misfits(people, first[chosen], second[chosen], oriented=False)
        for pair, new in zip(chosen.tolist(), misfits.tolist(), strict=True):
            one, other = people[first[pair]], people[second[pair]]
            ticks, mean = history.get((one, other), (0, 0.0))
            ticks, mean = ticks + 1, mean + (new - mean) / min(ticks + 1, MEMORY_TICKS)
            self._history[one, other] = ticks, mean
            index = first[pair], second[pair]
            if near[pair]:
                sure = not (doubtful[index[0]] or doubtful[index[1]] or np.isnan(distance[pair]))
                cost[index] = (
                    mean / ALIKE if not sure else 0.8 * mean / ALIKE + 0.2 * distance[pair]
                )
                ready[index] = ticks >= EVIDENCE_TICKS and cost[index] < 1
            elif ticks >= SAME_TICKS and mean < SAME:
                _blame([p for p, i in zip((one, other), index, strict=True) if doubtful[i]], world)
            if mean < PLAUSIBLE * (ALIKE if near[pair] else SAME):
                one.pending |= bool(other.id)
                other.pending |= bool(one.id) or not one.pending
        cost = np.minimum(cost, cost.T)
        for i, j in zip(first[~posed], second[~posed], strict=True):
            if ready[i, j]:
                rivals = np.r_[cost[i][clash[j]], cost[j][clash[i]]]
                ready[i, j] = (rivals < cost[i, j] + RIVAL_MARGIN).sum() <= 2  # itself, twice
        return [[people[index] for index in group] for group in _cluster(cost, ready, clash)]


def _doubtful(person: Person, people: Sequence[Person], world: World) -> bool:
    """Whether their place rests on cameras that too few shared people vouch for."""
    if person.posed:
        camera = person.posed[0].camera
        return not any(len(p.posed) > 1 and camera in (v.camera for v in p.posed) for p in people)
    located = (world.located.get(view.camera) for view in person.current)
    return not any(camera and camera.support > 1 for camera in located)


def _blame(people: Sequence[Person], world: World) -> None:
    estimated = [p for p in people if not p.posed]
    if estimated:
        person = min(reversed(estimated), key=lambda p: len(p.seen))
        world.filter.slots.pop(person, None)
        for view in person.seen:
            world.located.pop(view.camera, None)
    for person in [] if estimated else people:
        world.distrust(person.posed[0].camera)


def _distances(
    people: Sequence[Person], first: Array, second: Array, world: World
) -> tuple[Array, Array]:
    """Metres between pairs, and their cost. Both are NaN where one of the two has no place."""
    placed = np.array([person in world and any(map(world.knows, person.seen)) for person in people])
    gap, distance = np.full((2, len(first)), np.nan)
    if (both := placed[first] & placed[second]).any():
        slots = np.array(
            [world.filter.slots.get(person, np.zeros(3, int))[:3] for person in people]
        )
        offset, spread = world.filter.difference(slots[first[both]], slots[second[both]])
        precision = procrustes.invert(spread + PLACE_SLACK)
        gap[both] = np.linalg.norm(offset, axis=1)
        distance[both] = np.einsum("ni,nij,nj->n", offset, precision, offset) / NEAR
    return gap, distance


def _cluster(cost: Array, ready: Array, clash: Array) -> list[list[int]]:
    """Join the cheapest pairs first, as long as whole groups agree on average."""
    groups = {index: [index] for index in range(len(cost))}
    for a, b in sorted(np.argwhere(ready).tolist(), key=lambda pair: cost[pair[0], pair[1]]):
        one, other = groups[a], groups[b]
        between = np.ix_(one, other)
        if not clash[between].any() and np.minimum(cost[between], 2).mean() < 1:
            one += other
            groups |= dict.fromkeys(other, one)
    return [group for index, group in groups.items() if len(group) > 1 and group[0] == index]


def _shortlist(people: Sequence[Person], first: Array, second: Array, wanted: Array) -> Array:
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


def _misfits_either_way(
    people: Sequence[Person], first: Array, second: Array, lifts: Lifts
) -> Array:
    """Of posed pairs. Those that fit badly are tried again with a lone view's sides swapped."""
    misfits = _misfits(people, first, second, oriented=True)
    lone = np.array([len(person.seen) == 1 for person in people])
    again = np.flatnonzero((misfits > ALIKE_NEARBY) & (lone[first] | lone[second]))
    kept, turned = np.where(lone[second], (first, second), (second, first))[:, again]
    twins = []
    for person in (people[index] for index in turned):
        ray = lifts.rotation[lifts.row[person.seen[0]], :, 2]
        shape, covariance = swapped(person.shape, ray), person.covariance[MIRROR]
        twins.append(Person(0, [], seen=person.seen, shape=shape, covariance=covariance))
    tried = _misfits([*people, *twins], kept, len(people) + np.arange(len(twins)), oriented=True)
    misfits[again] = np.minimum(misfits[again], tried + SWAP_MARGIN)
    return misfits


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
    return misfit(procrustes.fuse(views).surprise).mean(1)
