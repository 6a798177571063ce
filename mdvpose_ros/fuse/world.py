"""One Kalman filter over everyone's place in the world and every camera's pose error.

A camera's error moves all the people that it sees together, so they are estimated together.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.views import Camera, View
from mdvpose_ros.geometry.rotations import skew

# A person is a centre, a velocity and a size over the standard one. A camera is a shift and a turn.
PERSON, CAMERA = 7, 6
SIZE_SIGMA = 0.16  # wide enough that a child of 1.1 m is within the 95% region
SPEED_SIGMA = np.array([1.6, 1.6, 0.5])  # m/s
SPEED_MEMORY_S = np.array([5.0, 5.0, 0.25])
# Metres and radians, for a camera that states none: one that is surveyed, and one that moves.
FIXED_SIGMA, POSE_SIGMA = (0.005, 0.001), (0.03, 0.004)
DRIFT_MEMORY_S = 8.0
DRIFT_SHARE = 0.1
# A view's errors last for many frames, so each frame counts for less than its own sigma says.
DISCOUNT = np.array([1.5, 1.5, 3.0])


class Place(NamedTuple):
    mean: Array  # (7,)
    covariance: Array  # (7, 7)


class World:
    def __init__(self) -> None:
        self._mean, self._covariance = np.zeros(0), np.zeros((0, 0))
        self._slots: dict[Hashable, Array] = {}
        self._stamp = 0

    def __contains__(self, person: Hashable) -> bool:
        return person in self._slots

    def place(self, person: Hashable) -> Place:
        slot = self._slots[person]
        block = slice(slot[0], slot[-1] + 1)
        return Place(self._mean[block], self._covariance[block, block])

    def hand_over(self, giver: Hashable, taker: Hashable) -> None:
        self._slots[taker] = self._slots.pop(giver)

    def predict(self, now: int, people: Collection[Hashable], cameras: Collection[Camera]) -> None:
        """Move on to `now`, keeping only these people and cameras."""
        seconds, self._stamp = (now - self._stamp) / SECOND, now
        self._keep({*people, *cameras})
        if not self._slots:
            return
        keep, noise = np.ones_like(self._mean), np.zeros_like(self._mean)
        velocities = []
        for owner, slot in self._slots.items():
            if isinstance(owner, Camera):
                keep[slot], noise[slot] = np.exp(-seconds / DRIFT_MEMORY_S), _pose_variance(owner)
            else:
                velocities.append(slot[3:6])
        speed = np.array(velocities, int).reshape(-1, 3)
        keep[speed], noise[speed] = np.exp(-seconds / SPEED_MEMORY_S), SPEED_SIGMA**2
        self._mean *= keep
        self._covariance *= keep * keep[:, None]
        self._covariance[np.diag_indices(len(keep))] += noise * (1 - keep**2)
        self._mean[speed - 3] += seconds * self._mean[speed]
        self._covariance[speed - 3] += seconds * self._covariance[speed]
        self._covariance[:, speed - 3] += seconds * self._covariance[:, speed]

    def surprise(self, pairs: Sequence[tuple[Hashable, View]], lifts: Lifts) -> Array:
        """Squared sigmas between where posed views put people and where they were expected."""
        columns, jacobian, error, sigma = self._measure(pairs, lifts)
        spread = self._covariance[columns[:, :, None], columns[:, None]]
        spread = jacobian @ spread @ jacobian.swapaxes(1, 2) + sigma[..., None] ** 2 * np.eye(3)
        return (error * np.linalg.solve(spread, error[..., None])[..., 0]).sum(-1)

    def update(
        self, pairs: Sequence[tuple[Hashable, View]], lifts: Lifts, alone: Collection[Hashable]
    ) -> None:
        """Take in new frames. The size of those `alone` in one camera cannot be seen."""
        weight = np.minimum(1, 6 / (self.surprise(pairs, lifts) + 1e-9))
        columns, jacobian, error, sigma = self._measure(pairs, lifts)
        scale = np.sqrt(weight)[:, None] / sigma
        rows = sparse.csr_array(
            (
                (jacobian * scale[..., None]).ravel(),
                np.repeat(columns, 3, 0).ravel(),
                np.arange(error.size + 1) * (PERSON + CAMERA),
            ),
            shape=(error.size, len(self._mean)),
        )
        prior = self._covariance
        information = linalg.inv(prior, check_finite=False) + (rows.T @ rows).toarray()
        posterior = linalg.inv(information, check_finite=False)
        change = posterior @ (rows.T @ (error * scale).ravel())
        # A partial (Schmidt) update. A view's bias lasts for seconds and must not pass for a pose
        # error, nor the noise of a lone view for parallax, so those states take less or nothing.
        held = np.zeros(len(change))
        for owner, slot in self._slots.items():
            if isinstance(owner, Camera):
                held[slot] = 1 - DRIFT_SHARE
        held[[self._slots[person][6] for person in alone]] = 1
        posterior += held * held[:, None] * (prior - posterior)
        self._mean += (1 - held) * change
        self._covariance = (posterior + posterior.T) / 2

    def _measure(self, pairs: Sequence[tuple[Hashable, View]], lifts: Lifts) -> tuple[Array, ...]:
        """A person is straight ahead of each view, at the lifted range times their size."""
        for person, view in pairs:
            row = lifts.row[view]
            if view.camera not in self._slots:
                self._add(view.camera, np.zeros(CAMERA), _pose_variance(view.camera))
            if person not in self._slots:
                centre = lifts.origin[row] + lifts.rotation[row, :, 2] * lifts.range[row]
                sigmas = np.array([*[lifts.range[row] + 1] * 3, *SPEED_SIGMA, SIZE_SIGMA])
                self._add(person, np.array([*centre, 0, 0, 0, 1]), sigmas**2)
        rows = [lifts.row[view] for _, view in pairs]
        columns = np.hstack(
            [[self._slots[p] for p, _ in pairs], [self._slots[v.camera] for _, v in pairs]]
        )
        state, seconds, distance = self._mean[columns], lifts.seconds[rows, None], lifts.range[rows]
        size = state[:, 6].clip(0.3, 2)
        offset = state[:, :3] - lifts.origin[rows] + seconds * state[:, 3:6] - state[:, 7:10]
        axes = lifts.rotation[rows].swapaxes(1, 2)
        seen = (axes @ (offset + np.cross(offset, state[:, 10:]))[..., None])[..., 0]
        by_size = np.zeros((len(rows), 3, 1))
        by_size[:, 2, 0] = -np.clip(seen[:, 2] / size, distance / 2, distance * 2)
        parts = [axes, axes * seconds[..., None], by_size, -axes, axes @ skew(offset)]
        seen -= (lifts.offset[rows] + distance[:, None] * [0, 0, 1]) * state[:, 6:7]
        sigma = lifts.centre_sigma[rows][:, [0, 0, 1]] * DISCOUNT * size[:, None]
        sigma[:, 2] *= distance
        sigma = np.hypot(sigma, 2 * seconds**2)  # a straight line holds only so far from the tick
        return columns, np.concatenate(parts, -1), -seen, sigma

    def _add(self, owner: Hashable, mean: Array, variance: Array) -> None:
        slot = self._slots[owner] = len(self._mean) + np.arange(len(mean))
        self._mean = np.append(self._mean, mean)
        self._covariance = np.pad(self._covariance, (0, len(mean)))
        self._covariance[slot, slot] = variance

    def _keep(self, owners: Collection[Hashable]) -> None:
        slots = {owner: slot for owner, slot in self._slots.items() if owner in owners}
        if sum(map(len, slots.values())) == len(self._mean):
            return
        kept = np.concatenate([np.zeros(0, int), *slots.values()])
        self._mean, self._covariance = self._mean[kept], self._covariance[np.ix_(kept, kept)]
        self._slots, start = {}, 0
        for owner, slot in slots.items():
            self._slots[owner] = start + np.arange(len(slot))
            start += len(slot)


def pose_sigma(camera: Camera) -> Array:
    return np.maximum(
        (camera.pose and camera.pose.sigma) or (POSE_SIGMA if camera.moves else FIXED_SIGMA),
        (1e-3, 1e-4),
    )


def _pose_variance(camera: Camera) -> Array:
    return np.repeat(pose_sigma(camera), 3) ** 2
