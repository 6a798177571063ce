"""Who is who: keeps each person's set of views, and fuses them."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from mdvpose_ros.arrays import Array, Floats1, Floats3
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import REMEMBER, Camera, View
from mdvpose_ros.fuse.world import World
from mdvpose_ros.numerics.compiled import kernel
from mdvpose_ros.skeleton import LIMBS

MAX_TRACKS, MAX_NEW = 200, 64  # in all, and in one tick
USUAL_MISFIT = 0.5
UNLIKE, UNLIKE_POSED = 1.05, 1.4  # lasting misfit at which a view no longer looks like its person
SWAP_MARGIN = 0.3  # by which swapping a view's sides must lower its misfit
MISFIT_GAIN, NOISE_GAIN = 0.12, 0.1  # per tick
LEAST_NOISE, MOST_NOISE, FIRST_NOISE = 0.15, 2.0, (0.9, 1.5)


@kernel
def misfit(surprise: Floats3, scale: Floats1) -> Array:
    """How unlike the others each view (P, V) is, from `surprise` times `scale`. 0.5 is usual."""
    found = np.zeros((len(surprise), surprise.shape[1]))
    for p in range(len(found)):
        for v in range(found.shape[1]):
            product = 1.0
            for joint in LIMBS:
                product *= 1 + min(abs(surprise[p, v, joint]) * scale[p], 1e20) / 3
            found[p, v] = np.log(product) / len(LIMBS)
    return found


class People:
    def __init__(self) -> None:
        self.all: list[Person] = []  # oldest first
        self._noise = FIRST_NOISE[0]

    @property
    def visible(self) -> list[Person]:
        return [person for person in self.all if person.seen]

    def refresh(self, active: list[View], now: int) -> int:
        """Forget the long unseen, and make a person of each view that has none.

        Gives the number of views for which there was no room.
        """
        unowned, active_views = dict.fromkeys(active), set(active)
        for person in self.all:
            person.views = [view for view in person.views if not view.ended]
            person.seen = [view for view in person.views if view in unowned]
            for view in person.views:
                unowned.pop(view, None)
                if person.seen and view not in active_views:  # other cameras know better than it
                    view.camera.retire(view)
        self.all = [
            person
            for person in self.all
            if person.views or (person.id and 0 <= now - person.placed <= REMEMBER)
        ]
        together: dict[Camera, set[int]] = defaultdict(set)
        sighted = [(p, v.camera) for p in self.all if p.id for v in p.seen if v.heard == now]
        for person, camera in sighted:
            together[camera].add(person.id)
        for person, camera in sighted:
            person.apart |= together[camera]
        alive = {person.id for person in self.all}
        for person in self.all:
            person.apart &= alive
        # The filter's cost is cubic, so a sudden crowd is let in over several ticks.
        room = max(MAX_TRACKS - len(self.all), 0)
        self.all += [self._new(view, now) for view in list(unowned)[: min(room, MAX_NEW)]]
        return len(unowned) if not room else 0

    def check_shapes(self, lifts: Lifts, now: int) -> None:
        """Fuse everyone, after releasing views that have kept on disagreeing with the rest."""
        for person in self.visible:
            if max(person.misfits.values(), default=0) <= UNLIKE:
                continue
            worst = max(reversed(person.seen), key=lambda view: person.misfits.get(view, 0))
            limit = UNLIKE_POSED if worst.pose and len(person.posed) > 1 else UNLIKE
            if len(person.seen) > 1 and person.misfits.get(worst, 0) > limit:
                # Of two that disagree neither is more wrong, so the newer view goes.
                self.release(person, worst if len(person.seen) > 2 else person.seen[1], now)
                person.misfits = {}
        people = self.visible
        for person, misfits in zip(people, self.fuse(people, lifts).tolist(), strict=True):
            person.misfits = {
                view: (1 - MISFIT_GAIN) * person.misfits.get(view, USUAL_MISFIT) + MISFIT_GAIN * new
                for view, new in zip(person.seen, misfits, strict=False)
            }

    def fuse(self, people: list[Person], lifts: Lifts) -> Array:
        """Set each one's shape, and give their views' misfits (P, V)."""
        for person in people:
            person.seen.sort(key=lambda view: (not view.pose, bool(view.camera.suspect)))
        misfits = self._fuse(people, lifts)
        # A detector may have one view's left and right swapped. Try that on any that fit badly.
        odd = [i for i, own in enumerate(misfits.tolist()) if max(own) > UNLIKE]
        odd = [index for index in odd if len(people[index].posed) > 1]
        if odd:
            some = [people[index] for index in odd]
            worst = [misfits[i].argmax() if len(people[i].seen) > 2 else 1 for i in odd]
            views = [person.seen[index] for person, index in zip(some, worst, strict=True)]
            lifts.swap(views)
            tried = self._fuse(some, lifts)[np.arange(len(odd)), worst]
            better = tried < np.minimum(misfits[odd, worst] - SWAP_MARGIN, UNLIKE)
            lifts.swap([view for view, keep in zip(views, better, strict=True) if not keep])
            again = self._fuse(some, lifts)
            misfits[odd, : again.shape[1]] = again
        for person in people:
            if len(person.seen) > 1:
                excess = person.scatter / USUAL_MISFIT
                person.noise = min(max(person.noise * excess**NOISE_GAIN, LEAST_NOISE), MOST_NOISE)
                self._noise += 0.01 * (person.noise - self._noise)
        return misfits

    def _new(self, view: View, now: int) -> Person:
        """A newcomer's views are taken to scatter as much as the others' do."""
        return Person(now, [view], seen=[view], noise=float(np.clip(self._noise, *FIRST_NOISE)))

    def _fuse(self, people: list[Person], lifts: Lifts) -> Array:
        noise = np.array([person.noise for person in people])
        fused = lifts.fuse([person.seen for person in people], noise)
        scatter = misfit(fused.surprise, np.ones(len(people))).tolist()
        for index, person in enumerate(people):
            person.shape, person.covariance = fused.shape[index], fused.covariance[index]
            person.rotations = fused.rotation[index]
            person.scatter = sum(scatter[index]) / len(person.seen)
        # Judged against the lifter's own sigmas, or a wrong view would teach tolerance of itself.
        return misfit(fused.surprise, noise**2)

    def merge(self, groups: list[list[Person]], world: World, lifts: Lifts) -> None:
        """Make one person of each group. The one that was published first lives on."""
        if groups:
            self.fuse([self._merge(group, world) for group in groups], lifts)

    def _merge(self, group: list[Person], world: World) -> Person:
        keeper, *others = sorted(group, key=lambda p: (not p.id, p.id, self.all.index(p)))
        # Two who were once in one image are two. One's tracks have slipped, and that one is lost.
        distinct = [person for person in others if person.id in keeper.apart]
        if distinct:
            distinct.append(keeper)
            keeper = max(reversed(distinct), key=lambda person: len(person.current))
            others = [person for person in group if person is not keeper]
        views = sorted((view for person in group for view in person.views), key=lambda v: v.stamp)
        newest = {view.camera: view for view in views}
        for view in views:
            if newest[view.camera] is not view and not view.ended:
                view.camera.retire(view)  # a 2D track that broke off, and that another carries on
        seen = [view for person in (keeper, *others) for view in person.seen]
        keeper.seen = [view for view in seen if newest[view.camera] is view]
        for other in others:
            if other in distinct:
                other.views, other.seen = [], []
                continue
            if other in world and keeper not in world:
                world.filter.slots[keeper] = world.filter.slots.pop(other)
            self.all.remove(other)
        keeper.views, keeper.pending = list(keeper.seen), False
        return keeper

    def release(self, person: Person, view: View, now: int) -> None:
        person.views.remove(view)
        person.seen.remove(view)
        self.all.append(self._new(view, now))
