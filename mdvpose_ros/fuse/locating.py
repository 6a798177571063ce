"""A camera of unknown pose, located by the people that it shares with other cameras.

It sees a world point p at `u + stretch * (R @ (p - pivot))`. The pivot stays among the people, so
u is all but measured, and errors of R and of the lens act on short arms: the model is close to
linear. The stretch along z is what a wrongly guessed focal length does.

Its state is u, u's velocity, a small turn of R, and the log of the focal length over its guess.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import from_rotation_vector, rigid, skew

SIZE, TURN, ZOOM = 10, slice(6, 9), 9
SPEED_SIGMA, TURN_SIGMA, ZOOM_SIGMA = 4.0, 0.25, 0.5  # at first
# Variance a second: the camera may drive, pan and zoom, but is not thrown about.
NOISE = np.array([1e-3, 1e-3, 1e-3, 2.0, 0.3, 1.0, 1e-3, 6e-3, 1e-3, 1e-3])
SPEED_MEMORY_S = 10.0


@dataclass(eq=False)
class Located:
    rotation: Array  # camera_from_world
    pivot: Array
    calibrated: bool
    shared: int  # the last tick at which it saw someone whom another located camera saw
    support: int = 0  # how many such people agreed with it in its last frame
    doubts: int = 0  # frames in a row in which none did

    def variance(self, distance: float) -> Array:
        sigmas = [1 + 0.3 * distance] * 3 + [SPEED_SIGMA] * 3 + [TURN_SIGMA] * 3
        return np.array([*sigmas, 1e-3 if self.calibrated else ZOOM_SIGMA]) ** 2

    def decay(self, seconds: float) -> tuple[Array, Array]:
        keep, noise = np.ones(SIZE), NOISE * seconds
        keep[3:6] = np.exp(-seconds / SPEED_MEMORY_S)
        noise[ZOOM] *= not self.calibrated
        return keep, noise

    def absorb(self, state: Array) -> None:
        """Move the small turn of `state` into the rotation."""
        self.rotation = from_rotation_vector(state[TURN]) @ self.rotation
        state[TURN], state[ZOOM] = 0, np.clip(state[ZOOM], -1.2, 2.5)

    def world_from_camera(self, state: Array) -> Array:
        return rigid(self.rotation.T, self.to_world(np.zeros(3), state))

    def to_world(self, seen: Array, state: Array) -> Array:
        return self.pivot + ((seen - state[:3]) / stretch(state)) @ self.rotation


def stretch(state: Array) -> Array:
    return np.exp(-state[..., ZOOM, None] * np.array([0, 0, 1]))


def look(
    points: Array, state: Array, cameras: Sequence[Located], seconds: Array
) -> tuple[Array, Array, Array]:
    """World `points` (N, 3) as cameras see them `seconds` (N, 1) from now, with derivatives."""
    rotation, scale = np.array([c.rotation for c in cameras]), stretch(state)
    arm = (rotation @ (points - np.array([c.pivot for c in cameras]))[..., None])[..., 0]
    by_state = np.zeros((len(points), 3, SIZE))
    by_state[..., :3], by_state[..., 3:6] = np.eye(3), np.eye(3) * seconds[..., None]
    by_state[..., TURN] = -scale[..., None] * skew(arm)
    by_state[:, 2, ZOOM] = -(scale * arm)[:, 2]
    return (
        state[:, :3] + seconds * state[:, 3:6] + scale * arm,
        scale[..., None] * rotation,
        by_state,
    )
