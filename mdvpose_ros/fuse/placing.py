"""Keeps the world in step with the people: who and what is in it, and which frames it believes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.people import People
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import REMEMBER, Camera, View
from mdvpose_ros.fuse.world import World
from mdvpose_ros.geometry.calibration import BODY_FROM_OPTICAL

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
        counts = Counter(v.camera for p in people.visible if p.id for v in p.seen)
        if self.reference not in (counts or cameras):
            self.reference = max(cameras, key=lambda camera: counts[camera], default=None)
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
        remembered = [
            person
            for person in people.all
            if 0 <= now - person.placed <= REMEMBER and not self._unproven(person, now)
        ]
        self.world.predict(now, remembered, cameras)

    def check(self, people: People, lifts: Lifts, now: int) -> None:
        """Release new frames that point elsewhere: their 2D track has slipped to someone else."""
        world = self.world
        pairs = [(p, v) for p, v in self._new_frames(people, now) if p in world]
        by_camera: dict[Camera, list[tuple[Person, View, float]]] = defaultdict(list)
        for (person, view), surprise in zip(pairs, world.surprise(pairs, lifts), strict=True):
            by_camera[view.camera].append((person, view, surprise))
        for camera, found in by_camera.items():
            shared = [s for person, _, s in found if sum(map(world.knows, person.current)) > 1]
            if located := world.located.get(camera):
                located.support = sum(surprise <= FAR for surprise in shared)
                located.shared = now if located.support else located.shared
                located.doubts = located.doubts + 1 if 2 * located.support < len(shared) else 0
                if located.support < 2:  # it may just as well be the camera that jumped
                    continue
            elif shared:
                world.pardon(camera)
                camera.strain += STRAIN_GAIN * (np.minimum(shared, FAR).mean() - camera.strain)
            for person, view, surprise in found:
                if surprise > FAR:
                    people.release(person, view, now)
        posed = sorted((camera for camera in lifts.cameras if camera.pose), key=lambda c: c.strain)
        if len(posed) > 1 and posed[-1].strain > STRAIN * np.clip(posed[-2].strain, 1, 2):
            world.distrust(posed[-1])
            for camera in posed:
                camera.strain = 0

    def admit(self, people: People, lifts: Lifts, now: int) -> None:
        """Bring in those whom a camera of known pose sees, and the cameras that share them."""
        world = self.world
        if not world.real and not world.located:
            for view in lifts.views:
                if view.camera is self.reference and not world.located:
                    centre = lifts.centre[lifts.row[view]]
                    world.locate(view.camera, BODY_FROM_OPTICAL.T, np.zeros(3), centre)
        known = {p: [i for i, v in enumerate(p.seen) if world.knows(v)] for p in people.visible}
        for person, indices in known.items():
            person.placed = max([person.placed, *(person.seen[i].heard for i in indices)])
        if new := [
            (p, p.seen[indices[0]]) for p, indices in known.items() if indices and p not in world
        ]:
            world.admit(new, lifts)
        for person, indices in known.items():
            for index, view in enumerate(person.seen):
                if indices and view.heard == now and not world.knows(view):
                    rotation = world.camera_from_shape(person, index, lifts)
                    rotation = rotation @ world.world_from_shape(person, indices[0], lifts).T
                    mean = world.place(person).mean
                    world.locate(
                        view.camera, rotation, mean[:3], mean[6] * lifts.centre[lifts.row[view]]
                    )

    def update(self, people: People, lifts: Lifts, now: int) -> None:
        world = self.world
        self.admit(people, lifts, now)
        self.admit(people, lifts, now)  # cameras that were just located see further people
        world.filter.keep({*people.all, *lifts.cameras, *world.located.values()})
        if pairs := [(p, v) for p, v in self._new_frames(people, now) if p in world]:
            world.update(pairs, lifts)

    def _unproven(self, person: Person, now: int) -> bool:
        """Whether someone is down to one view, after two agreed too briefly to trust their place.

        Rays to two different people can cross by chance. The size learned there would hold the
        remaining view at a wrong range, and with confidence, so they are placed afresh.
        """
        if len(person.posed) > 1:
            person.witnessed += max(now - self.world.stamp, 0)
        elif person.witnessed and person in self.world and any(v.current for v in person.posed):
            odd = abs(self.world.place(person).mean[6] - 1) > USUAL_SIZES
            if person.witnessed < PROOF * (3 if odd else 1):
                person.witnessed = 0
                return True
        return False

    def _new_frames(self, people: People, now: int) -> list[tuple[Person, View]]:
        return [
            (p, v) for p in people.all for v in p.seen if v.heard == now and self.world.knows(v)
        ]
