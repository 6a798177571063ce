"""Finds people in sight who are really one: by place where cameras have poses, and by shape.

Costs are scaled so that below one means the same person.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse import likeness, trust
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.world import World

NEAR = 19.0  # squared sigmas within which two places may be one
ALIKE_POSED = 1.1  # misfit below which two shapes in one place are one person
# Without given poses the misfit must be lower, and hold for some ticks.
ALIKE_LOCATED, ALIKE, EVIDENCE_TICKS, MEMORY_TICKS = 0.95, 0.8, 4, 20
RIVAL_MARGIN = 0.12  # by which such a pair must beat any pair that contradicts it
PLAUSIBLE, COINCIDENT = 1.25, 0.2  # cost, or cost of place alone, below which a newcomer waits
ELBOW_ROOM = 0.5  # metres from someone, within which a newcomer may be a garbled view of them
SAME = 0.62  # a misfit so low in two places casts doubt on a camera's pose instead
NEXT_DOOR = 4.0  # metres beyond which a look-alike whom no camera contradicts is someone else
ASKEW = 0.24  # share of the range: the furthest that a slightly wrong pose moves someone


class Association:
    def __init__(self) -> None:
        self._history: dict[tuple[Person, Person], tuple[int, float]] = {}  # ticks, mean misfit

    def groups(self, people: Sequence[Person], lifts: Lifts, world: World) -> list[list[Person]]:
        """The sets of two or more `people` that should be merged."""
        people = [person for person in people if person.current]
        for person in people:
            person.pending = False
        bits = {camera: 1 << index for index, camera in enumerate(lifts.cameras)}
        sees = [sum([bits[view.camera] for view in person.current]) for person in people]
        pairs = [
            (a, b)
            for a, own in enumerate(sees)
            for b in range(a + 1, len(sees))
            if not own & sees[b]
        ]
        if not pairs:
            self._history = {}
            return []
        (first, second), clash = np.array(pairs).T, np.ones((len(people),) * 2, bool)
        clash[first, second] = clash[second, first] = False  # a camera sees each person once
        metres, distance = likeness.separation(people, first, second, world)
        near, distance = ~(distance > NEAR), np.where(np.isnan(distance), 0.3, distance / NEAR)
        posed = np.array([bool(person.posed) for person in people])
        posed = posed[first] & posed[second]
        cost, ready = np.full(len(first), np.inf), posed.copy()

        # With given poses, one tick tells.
        sure = posed & near
        unlike = (
            likeness.posed_misfits(people, first[sure], second[sure], lifts, ALIKE_POSED)
            / ALIKE_POSED
        )
        cost[sure] = np.where(unlike < 1, 0.6 * unlike + 0.4 * distance[sure], unlike)

        # The rest lean on shape. Where places disagree, only a camera in doubt can explain it.
        doubtful = np.array(trust.doubtful(people, world))
        doubt = doubtful[first] | doubtful[second]
        reach = ASKEW * lifts.table["range"][[lifts.row[person.seen[0]] for person in people]]
        explicable = doubt & ~(posed & (metres > reach[first] + reach[second]))
        outvoted = posed & ~near & (doubtful[first] != doubtful[second])
        for pair in np.flatnonzero(outvoted & (metres > NEXT_DOOR)):
            outvoted[pair] = trust.contradicted(people[first[pair]], people[second[pair]], world)
        watched = np.where(near, ~posed, explicable | outvoted)
        ticks, misfit = self._watch(people, first, second, watched)
        loose = near & ~posed
        cost[loose] = (misfit / np.where(doubt, ALIKE, ALIKE_LOCATED) + 0.25 * distance)[loose]
        ready |= ticks >= EVIDENCE_TICKS
        costs = np.full(clash.shape, np.inf)
        costs[first, second] = costs[second, first] = cost
        for pair in np.flatnonzero(loose & ready & (cost < 1)):
            a, b = first[pair], second[pair]
            rivals = np.append(costs[a][clash[b]], costs[b][clash[a]])
            ready[pair] = (rivals < cost[pair] + RIVAL_MARGIN).sum() <= 2  # the pair itself, twice

        unmatched = costs.min(1) >= 1
        odd = ~near & (misfit < SAME) & unmatched[first] & unmatched[second]
        doubles = [
            trust.Double(people[a], people[b], outvoted[pair], explicable[pair], ticks[pair])
            for pair in np.flatnonzero(odd)
            for a, b in _blamed(first[pair], second[pair], people, doubtful)
        ]
        trust.blame(doubles, world)
        for pair in np.flatnonzero(
            odd | (metres < ELBOW_ROOM) | (loose & ((cost < PLAUSIBLE) | (distance < COINCIDENT)))
        ):
            one, other = people[first[pair]], people[second[pair]]
            one.pending |= bool(other.id)
            other.pending |= bool(one.id) or not one.pending
        joinable = np.stack([first, second], 1)[ready & (cost < 1)].tolist()
        return [[people[index] for index in group] for group in _cluster(costs, joinable, clash)]

    def _watch(
        self, people: Sequence[Person], first: Array, second: Array, wanted: Array
    ) -> tuple[Array, Array]:
        """For how many ticks each `wanted` pair has been compared, and its mean misfit."""
        ticks, means = np.zeros(len(first), int), np.full(len(first), np.inf)
        chosen = likeness.shortlist(people, first, second, wanted)
        history, self._history = self._history, {}
        for pair, new in zip(
            chosen, likeness.free_misfits(people, first[chosen], second[chosen]), strict=True
        ):
            key = people[first[pair]], people[second[pair]]
            count, mean = history.get(key, (0, 0.0))
            self._history[key] = count + 1, mean + (new - mean) / min(count + 1, MEMORY_TICKS)
            ticks[pair], means[pair] = self._history[key]
        return ticks, means


def _blamed(a: int, b: int, people: Sequence[Person], doubtful: Array) -> list[tuple[int, int]]:
    """Of two doubles, the least seen whose place is estimated, or else all who are in doubt."""
    pairs = [pair for pair in ((a, b), (b, a)) if doubtful[pair[0]]]
    if estimated := [pair for pair in pairs if not people[pair[0]].posed]:
        return [min(reversed(estimated), key=lambda pair: len(people[pair[0]].seen))]
    return pairs


def _cluster(costs: Array, pairs: list[list[int]], clash: Array) -> list[list[int]]:
    """Join the cheapest pairs first, as long as whole groups agree on average."""
    groups = {index: [index] for index in range(len(costs))}
    for a, b in sorted(pairs, key=lambda pair: costs[pair[0], pair[1]]):
        one, other = groups[a], groups[b]
        between = np.ix_(one, other)
        if one is not other and not clash[between].any() and costs[between].clip(0, 2).mean() < 1:
            one += other
            groups |= dict.fromkeys(other, one)
    return [group for index, group in groups.items() if len(group) > 1 and group[0] == index]
