"""An upright frame under a camera of unknown pose, judged from the people that it sees."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import rigid, unit
from mdvpose_ros.skeleton import ANKLE_HEIGHT

ANKLES, THORAX = [3, 6], 8
MEMORY = 90  # ticks
REACH = 2.0  # metres between feet at which they tell as much of the tilt as the bodies do


class Horizon:
    """Up is along the bodies, and square to the ground that their feet have covered."""

    def __init__(self) -> None:
        self._up, self._feet, self._ticks = np.array([0.0, -1, 0]), np.array([0.0, 1.5, 0]), 0
        self._axis, self._spread = self._up, np.zeros((3, 3))

    def update(self, bodies: Array) -> None:
        """Learn from bodies (N, 17, 3) in the optical frame. Those who lie down are no guide."""
        axes = unit(bodies[:, THORAX] - bodies[:, ANKLES].mean(1))
        standing = axes[:, 1] < -0.4
        if standing.any():
            self._ticks += 1
            gain = 1 / min(self._ticks, MEMORY)
            ankles = bodies[standing][:, ANKLES]
            lower = ankles[np.arange(len(ankles)), (ankles @ self._up).argmin(1)]
            feet = lower - ANKLE_HEIGHT * self._up
            self._axis = self._axis + gain * (axes[standing].mean(0) - self._axis)
            self._feet += gain * (feet.mean(0) - self._feet)
            feet -= self._feet
            self._spread += gain * (feet.T @ feet / len(feet) - self._spread)
            self._up = unit(np.linalg.solve(np.eye(3) + self._spread / REACH**2, self._axis))

    def root_from_camera(self) -> Array:
        """The root is on the ground below the camera, with x ahead and z up."""
        ahead = unit(np.cross(self._up, [1, 0, 0]))
        axes = np.array([ahead, np.cross(self._up, ahead), self._up])
        return rigid(axes, np.array([0, 0, -self._feet @ self._up]))
