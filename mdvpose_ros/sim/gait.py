"""A walking gait from joint-angle curves, for scenes that need no recorded motion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import from_rotation_vector
from mdvpose_ros.sim.bodies import add_face

THIGH, SHIN, ANKLE, UPPER_ARM, FOREARM = 0.405, 0.43, 0.075, 0.30, 0.27  # of a body of 1.70 m


@dataclass(frozen=True)
class Gait:
    stride: float = 1.35  # metres for two steps
    phase: float = 0.0  # of a stride
    arm_swing: float = 0.3  # radians, like the rest
    elbow: float = 0.4
    lean: float = 0.04

    @staticmethod
    def random(speed: float, rng: np.random.Generator) -> Gait:
        stride = 1.15 * max(abs(speed), 0.1) ** 0.55 * rng.uniform(0.92, 1.08)
        return Gait(stride, *rng.uniform([0, 0.12, 0.2, -0.02], [1, 0.45, 0.8, 0.1]))

    def pose(self, distance: Array) -> Array:
        """Points (T, 22, 3) after walking `distance` (T,): x ahead, z up, the pelvis over 0, 0."""
        cycle = 2 * np.pi * (distance / self.stride + self.phase)  # zero as the left heel lands
        effort, zero = self.stride / 1.35, np.zeros_like(cycle)
        joints = np.zeros((len(cycle), 17, 3))

        def bone(length: float, forward: Array, outward: float = 0) -> Array:
            level = np.sqrt(1 - outward**2)
            return length * np.stack(
                [level * np.sin(forward), outward + zero, -level * np.cos(forward)], -1
            )

        def twisted(sideways: float, angle: Array) -> Array:
            return from_rotation_vector(np.stack([zero, zero, angle], -1))[..., 1] * sideways

        joints[:, 7] = -bone(0.275, zero - self.lean / 2)
        joints[:, 8] = joints[:, 7] - bone(0.24, zero - self.lean * 2)
        joints[:, 9] = joints[:, 8] - bone(0.135, zero - 0.15)
        joints[:, 10] = joints[:, 9] - bone(0.175, zero - 0.1)
        for side, hip, shoulder, at in ((1, 4, 11, cycle), (-1, 1, 14, cycle + np.pi)):
            flexion = effort * (0.14 + 0.36 * np.cos(at + 0.35))
            swing, stance = (
                np.exp(3.2 * (np.cos(at - 4.55) - 1)),
                np.exp(5 * (np.cos(at - 0.9) - 1)),
            )
            knee = 0.08 + effort**0.5 * (swing + 0.22 * stance)
            joints[:, hip] = twisted(0.095 * side, -0.08 * effort * np.cos(cycle))
            joints[:, hip + 1] = joints[:, hip] + bone(THIGH, flexion, -0.01 * side)
            joints[:, hip + 2] = joints[:, hip + 1] + bone(SHIN, flexion - knee, -0.02 * side)
            reach = -self.arm_swing * effort * np.cos(at) - 0.08
            bend = self.elbow + 0.5 * (reach + 0.2)
            joints[:, shoulder] = joints[:, 8] + twisted(
                0.185 * side, 0.07 * effort * np.cos(cycle)
            )
            joints[:, shoulder + 1] = joints[:, shoulder] + bone(UPPER_ARM, reach, 0.14 * side)
            joints[:, shoulder + 2] = joints[:, shoulder + 1] + bone(
                FOREARM, reach + bend, 0.05 * side
            )
        lowest = -np.logaddexp(*(-60 * joints[:, [3, 6], 2].T)) / 60  # a minimum without a kink
        joints += np.stack([zero, 0.02 * np.sin(cycle), ANKLE - lowest], -1)[:, None]
        return add_face(joints)
