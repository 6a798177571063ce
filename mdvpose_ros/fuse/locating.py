"""A camera of unknown pose, located by the people that it shares with other cameras.

It sees a world point p at `u + stretch * (R @ (p - pivot))`. The pivot stays among the people, so
u is all but measured, and errors of R and of the lens act on short arms: the model is close to
linear. The stretch along z is what a wrongly guessed focal length does.

Its state is u, u's velocity, a small turn of R, and the log of the focal length over its guess.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mdvpose_ros.arrays import Array, Floats1, Floats2
from mdvpose_ros.geometry.rotations import rigid
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner, kernel

SIZE, TURN, ZOOM = 10, 6, 9  # the number of states, and where those two begin
SPEED_SIGMA, TURN_SIGMA, ZOOM_SIGMA = 4.0, 0.25, 0.5  # at first
# Variance a second: the camera may drive, pan and zoom, but is not thrown about.
NOISE = (1e-3, 1e-3, 1e-3, 2.0, 0.3, 1.0, 1e-3, 6e-3, 1e-3, 1e-3)
SPEED_MEMORY_S = 10.0


@dataclass(eq=False)
class Located:
    frame: Array  # (4, 3): the rows of camera_from_world's rotation, then the pivot
    calibrated: bool
    shared: int  # the last tick at which it saw someone whom another located camera saw
    support: int = 0  # how many such people agreed with it in its last frame
    doubts: int = 0  # frames in a row in which none did

    @property
    def rotation(self) -> Array:
        return self.frame[:3]

    def variance(self, distance: float) -> Array:
        sigmas = [1 + 0.3 * distance] * 3 + [SPEED_SIGMA] * 3 + [TURN_SIGMA] * 3
        return np.array([*sigmas, 1e-3 if self.calibrated else ZOOM_SIGMA]) ** 2

    def decay(self, seconds: float) -> tuple[list[float], list[float]]:
        noise = [seconds * each for each in NOISE]
        noise[ZOOM] *= not self.calibrated
        return [1.0] * 3 + [math.exp(-seconds / SPEED_MEMORY_S)] * 3 + [1.0] * 4, noise

    def absorb(self, state: Array) -> None:
        """Move the small turn of `state` into the rotation."""
        _absorb(self.frame, state)

    def sees(self, point: Array, state: Array) -> tuple[Array, Array, Array]:
        """A world `point` in the optical frame, and the derivatives by it and by the state."""
        by_state = np.empty((SIZE, 3))
        seen, by_point = _sees(point, state, self.frame, by_state)
        return np.array(seen), np.array(by_point), by_state.T

    def world_from_camera(self, state: Array) -> Array:
        return rigid(self.rotation.T, self.to_world(np.zeros(3), state))

    def to_world(self, seen: Array, state: Array) -> Array:
        return self.frame[3] + ((seen - state[:3]) / stretch(state)) @ self.rotation


@inner
def stretch(state: Array) -> t.Vector:
    return 1.0, 1.0, np.exp(-state[ZOOM])


@inner
def look(
    point: t.Vector, state: Array, frame: Array, seconds: float, axes: t.Matrix, by_state: Array
) -> tuple[t.Vector, t.Matrix]:
    """A world `point` as seen `seconds` from now, and its derivative. Fills in `by_state` (10, 3).

    `axes` turns all of them out of the optical frame.
    """
    x, y, z = stretch(state)
    stretched = t.product(axes, ((x, 0.0, 0.0), (0.0, y, 0.0), (0.0, 0.0, z)))
    arm = t.apply(t.matrix(frame), t.plus(point, t.vector(frame[3]), -1.0))
    t.put_matrix(by_state, t.transposed(axes))
    t.put_matrix(by_state[3:], t.added(t.diagonal(0.0), t.transposed(axes), seconds))
    t.put_matrix(by_state[TURN:], t.product(t.crossing(arm), t.transposed(stretched)))
    t.put(by_state[ZOOM], t.apply(stretched, (0.0, 0.0, -arm[2])))
    pivot = t.apply(axes, t.plus(t.vector(state), t.vector(state[3:]), seconds))
    return t.plus(pivot, t.apply(stretched, arm), 1.0), t.product(stretched, t.matrix(frame))


@kernel
def _sees(
    point: Floats1, state: Floats1, frame: Floats2, by_state: Floats2
) -> tuple[t.Vector, t.Matrix]:
    return look(t.vector(point), state, frame, 0.0, t.diagonal(1.0), by_state)


@kernel
def _absorb(frame: Floats2, state: Floats1) -> None:
    t.put_matrix(frame, t.product(t.turning(t.vector(state[TURN:])), t.matrix(frame)))
    t.put(state[TURN:], (0.0, 0.0, 0.0))
    state[ZOOM] = min(max(state[ZOOM], -1.2), 2.5)
