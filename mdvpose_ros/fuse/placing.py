"""Keeps the world in step with the people: who and what is in it, and which frames it believes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse import trust
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.people import People
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import REMEMBER, Camera, View
from mdvpose_ros.fuse.world import World
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL

FAR = 30.0  # squared sigmas at which a view no longer points at its person
UNSHARED = 3 * SECOND  # a camera may move, so its estimate lasts only this long on its own
MAX_DOUBTS = 8
STRAIN, STRAIN_GAIN = 6.0, 0.06  # mean squared sigmas, at which a reported pose is not believed
PROOF, USUAL_SIZES = SECOND, 0.15  # an unusual size takes three times as long to prove
REFOUND = 600 * SECOND  # a private world wanders, and its covariance would grow without end


class Placing:
    def __init__(self) -> None:
        self.world = World(False, 0)
        self.reference: Camera | None = None  # in whose frame people are told, without a world

    def predict(self, people: People, cameras: Collection[Camera], now: int) -> None:
        # The root jumps when its camera changes, so that stays while it is of any use.
        trust.review(cameras, self.world)
        seeing = [v.camera for p in people.all if p.id for v in p.seen]
        if self.reference not in (seeing or cameras):
            self.reference = max(cameras, key=Counter(seeing).__getitem__, default=None)
        world = self.world
        real = any(camera.pose or any(v.pose for v in camera.views) for camera in cameras)
        world.located = {
            camera: located
            for camera, located in world.located.items()
            if camera in cameras
            and not camera.pose
            and located.calibrated == camera.calibrated
            and located.doubts < MAX_DOUBTS
            and (now - located.shared <= UNSHARED or (camera is self.reference and not world.real))
        }
        if world.real:  # it outlasts its cameras for as long as people are remembered in it
            over = not real and now - max((p.placed for p in people.all), default=0) > REMEMBER
        else:
            over = real or self.reference not in world.located or now - world.founded > REFOUND
        if over or now < world.stamp:
            self.world = World(real, now)
        remembered = [person for person in people.all if 0 <= now - person.placed <= REMEMBER]
        unproven = self._witness(remembered, now)
        self.world.predict(now, [p for p in remembered if p not in unproven], cameras)

    def check(self, people: People, lifts: Lifts, now: int) -> None:
        """Release new frames that point elsewhere: their 2D track has slipped to someone else."""
        world = self.world
        pairs = self._new_frames(people, now)
        known = {p for p in people.all if sum(map(world.knows, p.current)) > 1}
        by_camera: dict[Camera, list[tuple[Person, View, float]]] = defaultdict(list)
        for (person, view), surprise in zip(pairs, world.surprise(pairs, lifts), strict=True):
            by_camera[view.camera].append((person, view, surprise))
        for camera, found in by_camera.items():
            shared = [s for person, _, s in found if person in known]
            if located := world.located.get(camera):
                located.support = sum(surprise <= FAR for surprise in shared)
                located.shared = now if located.support else located.shared
                located.doubts = located.doubts + 1 if 2 * located.support < len(shared) else 0
                if located.support < 2:  # it may just as well be the camera that jumped
                    continue
            elif shared:
                world.pardon(camera)
                strain = sum([min(surprise, FAR) for surprise in shared]) / len(shared)
                camera.strain += STRAIN_GAIN * (strain - camera.strain)
            for person, view, surprise in found:
                if surprise > FAR:
                    people.release(person, view, now)
        posed = sorted((camera for camera in lifts.cameras if camera.pose), key=lambda c: c.strain)
        if len(posed) > 1 and posed[-1].strain > STRAIN * min(max(posed[-2].strain, 1), 2):
            world.distrust(posed[-1])
            for camera in posed:
                camera.strain = 0

    def admit(self, people: People, lifts: Lifts, now: int) -> None:
        """Bring in those whom a camera of known pose sees, and the cameras that share them."""
        world = self.world
        if not world.real and not world.located:
            for view in lifts.views:
                if view.camera is self.reference and not world.located:
                    centre = lifts[view]["centre"]
                    world.locate(view.camera, BODY_FROM_OPTICAL.T, np.zeros(3), centre)
        leads = {}  # each one's first view from a camera of known pose
        for person in people.all:
            if known := [view for view in person.seen if world.knows(view)]:
                leads[person] = known[0]
                person.placed = max(person.placed, *[view.heard for view in known])
        if new := [pair for pair in leads.items() if pair[0] not in world]:
            world.admit(new, lifts)
        found = len(world.located)
        for person, lead in leads.items():
            for index, view in enumerate(person.seen):
                if not view.pose and view.heard == now and view.camera not in world.located:
                    rotation = world.camera_from_shape(person, index, lifts)
                    rotation = (
                        rotation @ world.world_from_shape(person, person.seen.index(lead), lifts).T
                    )
                    mean = world.place(person).mean
                    world.locate(view.camera, rotation, mean[:3], mean[6] * lifts[view]["centre"])
        if len(world.located) > found:  # cameras that were just located see further people
            self.admit(people, lifts, now)

    def update(self, people: People, lifts: Lifts, now: int) -> None:
        world = self.world
        world.filter.keep({*people.all, *lifts.cameras, *world.located.values()})
        if pairs := self._new_frames(people, now):
            world.update(pairs, lifts)

    def _witness(self, people: list[Person], now: int) -> set[Person]:
        """Count the time for which two posed views agree. Gives those left with one too soon.

        Rays to two different people can cross by chance. The size learned there would hold the
        remaining view at a wrong range, and with confidence, so they are placed afresh.
        """
        unproven = set()
        for person in people:
            if len(posed := person.posed) > 1:
                person.witnessed += max(now - self.world.stamp, 0)
            elif person.witnessed and person in self.world and any(v.current for v in posed):
                odd = abs(self.world.place(person).mean[6] - 1) > USUAL_SIZES
                if person.witnessed < PROOF * (3 if odd else 1):
                    person.witnessed = 0
                    unproven.add(person)
        return unproven

    def _new_frames(self, people: People, now: int) -> list[tuple[Person, View]]:
        """Of people in the world, from cameras of known pose."""
        world = self.world
        placed = [person for person in people.all if person in world]
        return [(p, v) for p in placed for v in p.seen if v.heard == now and world.knows(v)]
