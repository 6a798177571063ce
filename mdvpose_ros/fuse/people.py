"""Who is who: each person is a set of views, at most one from each camera."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.views import REMEMBER, View
from mdvpose_ros.fuse.world import World
from mdvpose_ros.skeleton import LIMBS

FAR = 30.0  # squared sigmas at which a view no longer points at its person
UNLIKE = 1.25  # lasting misfit at which a view no longer looks like its person
MISFIT_GAIN, NOISE_GAIN = 0.12, 0.1  # per tick
USUAL_MISFIT = 0.5
NOISE_RANGE = (0.15, 2.0)


@dataclass(eq=False)
class Person:
    born: int
    views: list[View]  # those unseen for now too
    id: int = 0  # given when first published
    heard: int = 0
    placed: int = 0  # the last tick with a posed view
    # This tick's active views, posed ones first, and what they fuse to.
    seen: list[View] = field(default_factory=list)
    shape: Array = field(default_factory=lambda: np.zeros((17, 3)))
    covariance: Array = field(default_factory=lambda: np.zeros((17, 3, 3)))
    rotations: Array = field(default_factory=lambda: np.zeros((0, 3, 3)))  # shape_from_view
    noise: float = 1.0  # how the views really scatter, over what the lifter expects
    misfits: dict[View, float] = field(default_factory=dict)

    @property
    def posed(self) -> list[View]:
        return [view for view in self.seen if view.pose]


def misfit(surprise: Array) -> Array:
    """How unlike the other views each view (P, V) is. One that fits scores about 0.5."""
    return np.log1p(surprise[..., LIMBS] / 3).mean(-1)


class People:
    def __init__(self) -> None:
        self.all: list[Person] = []  # oldest first

    @property
    def visible(self) -> list[Person]:
        return [person for person in self.all if person.seen]

    def refresh(self, active: list[View], now: int) -> None:
        """Forget the long unseen, and make a person of each view that has none."""
        unowned = dict.fromkeys(active)
        for person in self.all:
            person.views = [view for view in person.views if view in view.camera.views]
            person.seen = [view for view in person.views if view in unowned]
            for view in person.seen:
                del unowned[view]
        self.all = [
            person
            for person in self.all
            if person.views or (person.id and 0 <= now - person.placed <= REMEMBER)
        ]
        self.all += [Person(now, [view], seen=[view]) for view in unowned]

    def check_places(self, lifts: Lifts, world: World, now: int) -> None:
        """Release new frames that point elsewhere: their 2D track has slipped to someone else."""
        pairs = [(p, v) for p in self.all if p in world for v in p.posed if v.heard == now]
        if pairs:
            for (person, view), surprise in zip(pairs, world.surprise(pairs, lifts), strict=True):
                if surprise > FAR:
                    self._release(person, view, now)

    def check_shapes(self, lifts: Lifts, now: int) -> None:
        """Fuse everyone, after releasing views that have kept on disagreeing with the rest."""
        for person in self.visible:
            worst = max(reversed(person.seen), key=lambda view: person.misfits.get(view, 0))
            if len(person.seen) > 1 and person.misfits.get(worst, 0) > UNLIKE:
                # Of two that disagree neither is more wrong, so the newer view goes.
                self._release(person, worst if len(person.seen) > 2 else person.seen[1], now)
                person.misfits = {}
        people = self.visible
        for person, misfits in zip(people, self.fuse(people, lifts), strict=True):
            person.misfits = {
                view: (1 - MISFIT_GAIN) * person.misfits.get(view, 0.5) + MISFIT_GAIN * new
                for view, new in zip(person.seen, misfits, strict=False)
            }

    def fuse(self, people: list[Person], lifts: Lifts) -> Array:
        for person in people:
            person.seen.sort(key=lambda view: view.pose is None)
        noise = np.array([person.noise for person in people])
        fused = lifts.fuse([person.seen for person in people], noise)
        scatter = misfit(fused.surprise)
        for index, person in enumerate(people):
            person.shape, person.covariance = fused.shape[index], fused.covariance[index]
            person.rotations = fused.rotation[index]
            if len(person.seen) > 1:
                excess = scatter[index, : len(person.seen)].mean() / USUAL_MISFIT
                person.noise = min(
                    max(person.noise * excess**NOISE_GAIN, NOISE_RANGE[0]), NOISE_RANGE[1]
                )
        # Judged against the lifter's own sigmas, or a wrong view would teach tolerance of itself.
        return misfit(fused.surprise * noise[:, None, None] ** 2)

    def merge(self, group: list[Person], world: World) -> Person:
        """Make one of several. The one that was published first lives on."""
        keeper, *others = sorted(group, key=lambda p: (not p.id, p.id, self.all.index(p)))
        for other in others:
            newest = sorted(keeper.seen + other.seen, key=lambda view: view.stamp)
            kept = {view.camera: view for view in newest}.values()
            for view in newest:
                if view not in kept:  # a 2D track that broke off, and that the other carries on
                    view.camera.retire(view)
            keeper.seen = [view for view in keeper.seen + other.seen if view in kept]
            taken = {view.camera for view in keeper.seen}
            waiting = [v for v in keeper.views + other.views if v.camera not in taken]
            keeper.views = keeper.seen + list({view.camera: view for view in waiting}.values())
            if other in world and keeper not in world:
                world.hand_over(other, keeper)
            self.all.remove(other)
        return keeper

    def locate(self, lifts: Lifts, world: World, now: int) -> None:
        pairs, alone = [], []
        for person in self.visible:
            person.heard = max(view.heard for view in person.seen)
            if posed := person.posed:
                person.placed = max(view.heard for view in posed)
                pairs += [(person, v) for v in posed if v.heard == now or person not in world]
                alone += [person] * (len(posed) == 1)
        if pairs:
            world.update(pairs, lifts, alone)

    def _release(self, person: Person, view: View, now: int) -> None:
        person.views.remove(view)
        person.seen.remove(view)
        self.all.append(Person(now, [view], seen=[view]))
