"""One filter over everyone's place and every camera's pose.

A camera's error moves all the people that it sees together, so they are estimated together. A rig
with no poses has a world too, a private one that its reference camera founds.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse import drift, locating
from mdvpose_ros.fuse.kalman import ROW, Kalman, Rows
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.locating import Located
from mdvpose_ros.fuse.measuring import measure
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import Camera, View
from mdvpose_ros.geometry.rotations import to_quaternion
from mdvpose_ros.numerics import triples

# A person is a centre, a velocity, and a size over the standard one.
SIZE_SIGMA = 0.16  # wide enough that a child of 1.1 m is within the 95% region
SPEED_SIGMA, SPEED_MEMORY_S = (1.6, 1.6, 0.5), (5.0, 5.0, 0.25)  # m/s
UNSEEN_AGILITY = 0.4  # someone out of sight is expected to walk on, not to do the most they could
FACING_SIGMA = 0.2  # radians, of the rotation between two views that a body shows
LOCATED_SIZE_SHARE = 0.1

Pairs = Sequence[tuple[Person, View]]


class Place(NamedTuple):
    mean: Array  # (7,)
    covariance: Array  # (7, 7)


class World:
    def __init__(self, real: bool, now: int) -> None:
        self.real, self.founded = real, now
        self.filter = Kalman()
        self.located: dict[Camera, Located] = {}
        self.stamp = now

    def __contains__(self, person: Person) -> bool:
        return person in self.filter.slots

    def knows(self, view: View) -> bool:
        """Whether a view's camera has a pose, given or estimated."""
        return view.pose is not None or view.camera in self.located

    def place(self, person: Person) -> Place:
        """It shares the filter's memory."""
        slot = self.filter.slots[person]
        return Place(self.filter.mean[slot], self.filter.covariance[slot, slot])

    def state(self, camera: Camera) -> Array:
        return self.filter.mean[self.filter.slots[self.located[camera]]]

    def predict(self, now: int, people: Collection[Person], cameras: Collection[Camera]) -> None:
        """Move on to `now`, keeping only these people and cameras."""
        seconds, self.stamp, kalman = (now - self.stamp) / SECOND, now, self.filter
        kalman.keep({*people, *cameras, *self.located.values()})
        fades = [math.exp(-seconds / memory) for memory in SPEED_MEMORY_S]
        jolts = [sigma**2 * (1 - fade**2) for sigma, fade in zip(SPEED_SIGMA, fades, strict=True)]
        (keep, noise), rates = np.empty((2, len(kalman.mean))), []
        for owner, slot in kalman.slots.items():
            if isinstance(owner, Camera):
                keep[slot], noise[slot] = drift.decay(owner, seconds)
                continue
            rates.append(slot.start + 3)
            if isinstance(owner, Located):
                keep[slot], noise[slot] = owner.decay(seconds)
            else:
                agility = 1 if isinstance(owner, Person) and owner.current else UNSEEN_AGILITY
                keep[slot] = 1, 1, 1, *fades, 1
                noise[slot] = 0, 0, 0, *(agility * jolt for jolt in jolts), 0
        kalman.predict(keep, noise, np.array(rates, int), seconds)

    def locate(self, camera: Camera, rotation: Array, point: Array, seen: Array) -> None:
        """Begin to estimate a camera at `rotation` that sees the world's `point` at `seen`."""
        frame = np.array([*rotation, point])
        located = self.located[camera] = Located(frame, camera.calibrated, self.stamp)
        state = np.append(seen, np.zeros(locating.SIZE - 3))
        self.filter.add([located], state[None], located.variance(float(np.linalg.norm(seen)))[None])

    def distrust(self, camera: Camera) -> None:
        if not camera.suspect:
            camera.suspect = self.stamp
            if slot := self.filter.slots.get(camera):
                self.filter.covariance[slot, slot] += np.diag(drift.variance(camera))

    def pardon(self, camera: Camera) -> None:
        """Believe a suspect again, once its estimated error has had time to show and is small."""
        if camera.suspect and self.stamp - camera.suspect > drift.PROBATION:
            error = self.filter.mean[self.filter.slots[camera]]
            camera.suspect *= bool((np.abs(error) > np.repeat(drift.MOVING_SIGMA, 3)).any())

    def admit(self, pairs: Pairs, lifts: Lifts) -> None:
        """Add people where one view each puts them, tied to the errors of that view's camera."""
        means = np.tile([0.0, 0, 0, 0, 0, 0, 1], (len(pairs), 1))
        for mean, (_, view) in zip(means, pairs, strict=True):
            lift, camera = lifts[view], view.camera
            if view.pose:
                mean[:3] = lift["origin"] + lift["rotation"][:, 2] * lift["range"]
            else:
                mean[:3] = self.located[camera].to_world(lift["centre"], self.state(camera))
        variance = np.array([0, 0, 0, *SPEED_SIGMA, SIZE_SIGMA]) ** 2
        self.filter.add([person for person, _ in pairs], means, np.tile(variance, (len(pairs), 1)))
        self.filter.solve(self._positions(pairs, lifts))

    def surprise(self, pairs: Pairs, lifts: Lifts) -> list[float]:
        """Squared sigmas between where views put people and where they were expected."""
        return self.filter.surprise(self._positions(pairs, lifts)).tolist() if pairs else []

    def update(self, pairs: Pairs, lifts: Lifts) -> None:
        kalman, turned = self.filter, self._turned(pairs)
        rows = self._positions(pairs, lifts, len(turned))
        if turned:
            self._facings(turned, lifts, rows[len(pairs) :])
        share = np.ones(len(kalman.mean))
        for owner, slot in kalman.slots.items():
            if isinstance(owner, Camera) and not owner.suspect:
                share[slot] = drift.SHARE
            elif isinstance(owner, Person) and len(owner.posed) < 2:
                # Size takes two views to see. With one, noise would pass for parallax.
                others = any(view.camera in self.located for view in owner.seen)
                share[slot.start + 6] = LOCATED_SIZE_SHARE if owner.posed and others else 0
        kalman.update(rows, share)
        for camera, located in self.located.items():
            state = self.state(camera)
            located.absorb(state)
            if people := [person for person, view in pairs if view.camera is camera]:
                pivot = kalman.mean[kalman.columns(people, range(3))].sum(0) / len(people)
                jacobian = np.eye(locating.SIZE)
                state[:3], _, jacobian[:3] = located.sees(pivot, state)
                located.frame[3] = pivot
                kalman.transform(kalman.slots[located], jacobian)

    def world_from_shape(self, person: Person, index: int, lifts: Lifts) -> Array:
        """The rotation of a person's fused shape, by way of their view number `index`."""
        view = person.seen[index]
        if view.pose:
            return np.eye(3)
        return self.located[view.camera].rotation.T @ self.camera_from_shape(person, index, lifts)

    def camera_from_shape(self, person: Person, index: int, lifts: Lifts) -> Array:
        view = person.seen[index]
        x, y, z = lifts[view]["centre"].tolist()
        if view.camera in self.located:
            z /= locating.stretch(self.state(view.camera))[2]
        return triples.facing((x, y, z)) @ person.rotations[index].T

    def _positions(self, pairs: Pairs, lifts: Lifts, spare: int = 0) -> Rows:
        """A row for each pair, and `spare` more."""
        slots, links = self.filter.slots, []
        frames: list[Array] = []
        if new := list({v.camera: None for _, v in pairs if v.pose and v.camera not in slots}):
            variances = np.array([drift.variance(camera) for camera in new])
            self.filter.add(new, 0 * variances, variances)
        for person, view in pairs:
            if view.pose:
                links.append((lifts.row[view], slots[person].start, slots[view.camera].start, -1))
            else:
                located = self.located[view.camera]
                links.append(
                    (lifts.row[view], slots[person].start, slots[located].start, len(frames))
                )
                frames.append(located.frame)
        rows, roughness = np.empty(len(pairs) + spare, ROW), [p.roughness for p, _ in pairs]
        known = np.array(frames).reshape(-1, 4, 3)
        measure(rows, self.filter.mean, lifts.table, np.array(links), np.array(roughness), known)
        return rows

    def _turned(self, pairs: Pairs) -> list[tuple[Person, int, int]]:
        """People with the number of a located view of them, and of another view to hold it to."""
        found = []
        for person, view in pairs:
            if not view.pose:
                lead = next(index for index, other in enumerate(person.seen) if self.knows(other))
                if (index := person.seen.index(view)) != lead:
                    found.append((person, index, lead))
        return found

    def _facings(self, turned: list[tuple[Person, int, int]], lifts: Lifts, rows: Rows) -> None:
        """A body faces the same way in the world, whichever of its views says so."""
        owners, jacobians, turns = [], [], []
        for person, index, lead in turned:
            own = self.located[person.seen[index].camera]
            other = own if person.seen[lead].pose else self.located[person.seen[lead].camera]
            owners += [own, other]
            jacobians += [own.rotation, -other.rotation * (other is not own)]
            one, two = (self.world_from_shape(person, i, lifts) for i in (index, lead))
            turns.append(one @ two.T)
        states = range(locating.TURN, locating.TURN + 3)
        rows["width"], rows["sigma"] = 6, FACING_SIGMA
        rows["columns"][:, :6] = self.filter.columns(owners, states).reshape(-1, 6)
        rows["jacobian"][:, :6] = np.reshape(jacobians, (-1, 6, 3))
        rows["error"] = 2 * to_quaternion(np.array(turns))[:, :3]
