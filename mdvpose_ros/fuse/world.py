"""One filter over everyone's place and every camera's pose.

A camera's error moves all the people that it sees together, so they are estimated together. A rig
with no poses has a world too, a private one that its reference camera founds.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse import drift, locating
from mdvpose_ros.fuse.kalman import Kalman, Rows
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.locating import Located
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import Camera, View
from mdvpose_ros.geometry.rotations import look_at, to_quaternion

# A person is a centre, a velocity, and a size over the standard one.
SIZE_SIGMA = 0.16  # wide enough that a child of 1.1 m is within the 95% region
SPEED_SIGMA = np.array([1.6, 1.6, 0.5])  # m/s
SPEED_MEMORY_S = np.array([5.0, 5.0, 0.25])
UNSEEN_AGILITY = 0.4  # someone out of sight is expected to walk on, not to do the most they could
# A view's errors last for many frames, so each frame counts for less than its own sigma says.
DISCOUNT = np.array([1.8, 1.8, 3.0])
FACING_SIGMA = 0.2  # radians, likewise, of the rotation between two views that a body shows
LOCATED_SLACK = 0.05  # metres that a located camera may shake by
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
        return bool(view.pose) or view.camera in self.located

    def place(self, person: Person) -> Place:
        return Place(*self.filter.marginal(self.filter.slots[person]))

    def state(self, camera: Camera) -> Array:
        return self.filter.mean[self.filter.slots[self.located[camera]]]

    def predict(self, now: int, people: Collection[Person], cameras: Collection[Camera]) -> None:
        """Move on to `now`, keeping only these people and cameras."""
        seconds, self.stamp, kalman = (now - self.stamp) / SECOND, now, self.filter
        kalman.keep({*people, *cameras, *self.located.values()})
        keep, noise, rates = np.ones_like(kalman.mean), np.zeros_like(kalman.mean), []
        fade = np.exp(-seconds / SPEED_MEMORY_S)
        for owner, slot in kalman.slots.items():
            if isinstance(owner, Camera):
                keep[slot], noise[slot] = drift.decay(owner, seconds)
                continue
            rates.append(slot[3:6])
            if isinstance(owner, Located):
                keep[slot], noise[slot] = owner.decay(seconds)
            else:
                agility = 1 if isinstance(owner, Person) and owner.current else UNSEEN_AGILITY
                keep[slot[3:6]], noise[slot[3:6]] = fade, agility * SPEED_SIGMA**2 * (1 - fade**2)
        kalman.decay(keep, noise)
        kalman.integrate(np.array(rates, int).ravel(), seconds)

    def locate(self, camera: Camera, rotation: Array, point: Array, seen: Array) -> None:
        """Begin to estimate a camera at `rotation` that sees the world's `point` at `seen`."""
        located = self.located[camera] = Located(rotation, point, camera.calibrated, self.stamp)
        state = np.r_[seen, np.zeros(locating.SIZE - 3)]
        self.filter.add([located], state[None], located.variance(float(np.linalg.norm(seen)))[None])

    def distrust(self, camera: Camera) -> None:
        if not camera.suspect:
            camera.suspect = self.stamp
            if (slot := self.filter.slots.get(camera)) is not None:
                self.filter.covariance[slot, slot] += drift.variance(camera)

    def pardon(self, camera: Camera) -> None:
        """Believe a suspect again, once its estimated error has had time to show and is small."""
        if camera.suspect and self.stamp - camera.suspect > drift.PROBATION:
            error = self.filter.mean[self.filter.slots[camera]]
            camera.suspect *= bool((np.abs(error) > np.repeat(drift.MOVING_SIGMA, 3)).any())

    def admit(self, pairs: Pairs, lifts: Lifts) -> None:
        """Add people where one view each puts them, tied to the errors of that view's camera."""
        means = np.tile([0.0, 0, 0, 0, 0, 0, 1], (len(pairs), 1))
        for mean, (_, view) in zip(means, pairs, strict=True):
            row = lifts.row[view]
            if view.pose:
                mean[:3] = lifts.origin[row] + lifts.rotation[row, :, 2] * lifts.range[row]
            else:
                mean[:3] = self.located[view.camera].to_world(
                    lifts.centre[row], self.state(view.camera)
                )
        variance = np.array([0, 0, 0, *SPEED_SIGMA, SIZE_SIGMA]) ** 2
        self.filter.add([person for person, _ in pairs], means, np.tile(variance, (len(pairs), 1)))
        for rows in self._positions(pairs, lifts).values():
            self.filter.solve(rows)

    def surprise(self, pairs: Pairs, lifts: Lifts) -> Array:
        """Squared sigmas between where views put people and where they were expected."""
        surprise, posed = np.zeros(len(pairs)), np.array([bool(view.pose) for _, view in pairs])
        for kind, rows in self._positions(pairs, lifts).items():
            surprise[posed == kind] = self.filter.surprise(rows)
        return surprise

    def update(self, pairs: Pairs, lifts: Lifts) -> None:
        kalman = self.filter
        measurements = [*self._positions(pairs, lifts).values(), *self._facings(pairs, lifts)]
        share = np.ones(len(kalman.mean))
        for owner, slot in kalman.slots.items():
            if isinstance(owner, Camera) and not owner.suspect:
                share[slot] = drift.SHARE
            elif isinstance(owner, Person) and len(owner.posed) < 2:
                # Size takes two views to see. With one, noise would pass for parallax.
                others = sum(view.camera in self.located for view in owner.seen)
                share[slot[6]] = LOCATED_SIZE_SHARE if owner.posed and others else 0
        kalman.update(measurements, share)
        for camera, located in self.located.items():
            slot = kalman.slots[located]
            state = kalman.mean[slot]
            located.absorb(state)
            if points := [self.place(p).mean[:3] for p, view in pairs if view.camera is camera]:
                pivot = np.mean(points, 0)
                seen, _, by_state = locating.look(
                    pivot[None], state[None], [located], np.zeros((1, 1))
                )
                located.pivot, state[:3] = pivot, seen[0]
                kalman.transform(slot, np.vstack([by_state[0], np.eye(locating.SIZE)[3:]]))
            kalman.mean[slot] = state

    def world_from_shape(self, person: Person, index: int, lifts: Lifts) -> Array:
        """The rotation of a person's fused shape, by way of their view number `index`."""
        view = person.seen[index]
        if view.pose:
            return np.eye(3)
        return self.located[view.camera].rotation.T @ self.camera_from_shape(person, index, lifts)

    def camera_from_shape(self, person: Person, index: int, lifts: Lifts) -> Array:
        view = person.seen[index]
        centre = lifts.centre[lifts.row[view]]
        if view.camera in self.located:
            centre = centre / locating.stretch(self.state(view.camera))
        return look_at(centre) @ person.rotations[index].T

    def _positions(self, pairs: Pairs, lifts: Lifts) -> dict[bool, Rows]:
        """Measurements of the posed views, under True, and of the located ones."""
        new = list(
            {v.camera: None for _, v in pairs if v.pose and v.camera not in self.filter.slots}
        )
        if new:
            self.filter.add(
                new, np.zeros((len(new), 6)), np.array([drift.variance(c) for c in new])
            )
        kinds = {
            kind: [pair for pair in pairs if bool(pair[1].pose) == kind] for kind in (True, False)
        }
        return {kind: self._measure(some, lifts, kind) for kind, some in kinds.items() if some}

    def _measure(self, pairs: Pairs, lifts: Lifts, posed: bool) -> Rows:
        """A person is straight ahead of each view, at the lifted range times their size."""
        slots, rows = self.filter.slots, np.array([lifts.row[view] for _, view in pairs])
        located = [] if posed else [self.located[view.camera] for _, view in pairs]
        owners = [view.camera if posed else self.located[view.camera] for _, view in pairs]
        columns = np.hstack([[slots[person] for person, _ in pairs], [slots[o] for o in owners]])
        state, seconds, distance = (
            self.filter.mean[columns],
            lifts.seconds[rows, None],
            lifts.range[rows],
        )
        points, size = state[:, :3] + seconds * state[:, 3:6], state[:, 6].clip(0.3, 2)
        if posed:
            seen, by_point, by_camera = drift.look(points, state[:, 7:], lifts, rows)
        else:
            axes = lifts.camera_from_view[rows].swapaxes(1, 2)
            seen, by_point, by_camera = locating.look(points, state[:, 7:], located, seconds)
            seen, by_point, by_camera = (
                (axes @ seen[..., None])[..., 0],
                axes @ by_point,
                axes @ by_camera,
            )
        by_size = np.zeros((len(rows), 3, 1))
        by_size[:, 2, 0] = -np.clip(seen[:, 2] / size, distance / 2, distance * 2)
        jacobian = np.concatenate([by_point, by_point * seconds[..., None], by_size, by_camera], -1)
        measured = (lifts.offset[rows] + distance[:, None] * [0, 0, 1]) * state[:, 6:7]
        sigma = lifts.centre_sigma[rows][:, [0, 0, 1]] * DISCOUNT * size[:, None]
        sigma[:, :2] *= np.array([[person.roughness] for person, _ in pairs])
        sigma[:, 2] *= distance
        sigma = np.hypot(sigma, 2 * seconds**2 + (0 if posed else LOCATED_SLACK))  # paths bend
        return Rows(columns, jacobian, measured - seen, sigma)

    def _facings(self, pairs: Pairs, lifts: Lifts) -> list[Rows]:
        """A body faces the same way in the world, whichever of its views says so."""
        columns, jacobians, turns = [], [], []
        for person, view in pairs:
            lead = next(index for index, other in enumerate(person.seen) if self.knows(other))
            if view.pose or (index := person.seen.index(view)) == lead:
                continue
            own = self.located[view.camera]
            other = own if person.seen[lead].pose else self.located[person.seen[lead].camera]
            columns.append([self.filter.slots[camera][locating.TURN] for camera in (own, other)])
            jacobians.append(np.hstack([own.rotation.T, -other.rotation.T * (other is not own)]))
            one, two = (self.world_from_shape(person, i, lifts) for i in (index, lead))
            turns.append(one @ two.T)
        if not turns:
            return []
        error = 2 * to_quaternion(np.array(turns))[:, :3]
        sigma = np.full(error.shape, FACING_SIGMA)
        return [Rows(np.reshape(columns, (-1, 6)), np.array(jacobians), error, sigma)]
