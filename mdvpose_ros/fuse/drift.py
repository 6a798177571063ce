"""A camera that reports its pose. Its state is that pose's error: a shift, then a turn."""

from __future__ import annotations

import math

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner

SIZE = 6
# Metres and radians, for a camera that states none: surveyed, moving, and caught being wrong.
FIXED_SIGMA, MOVING_SIGMA, SUSPECT_SIGMA = (0.003, 0.0006), (0.02, 0.0025), (0.25, 0.05)
MEMORY_S, SUSPECT_MEMORY_S = 8.0, 200.0
PROBATION = 10 * SECOND
# A view's bias lasts for seconds and must not pass for a pose error, so the state learns slowly.
SHARE = 0.1


def variance(camera: Camera, share: float = 1.0) -> list[float]:
    stated = (camera.pose and camera.pose.sigma) or (MOVING_SIGMA if camera.moves else FIXED_SIGMA)
    metres, radians = SUSPECT_SIGMA if camera.suspect else (1e-3, 1e-4)
    return [share * max(stated[0], metres) ** 2] * 3 + [share * max(stated[1], radians) ** 2] * 3


def decay(camera: Camera, seconds: float) -> tuple[list[float], list[float]]:
    keep = math.exp(-seconds / (SUSPECT_MEMORY_S if camera.suspect else MEMORY_S))
    return [keep] * SIZE, variance(camera, 1 - keep**2)


@inner
def look(point: t.Vector, state: Array, lift: Array, by_state: Array) -> tuple[t.Vector, t.Matrix]:
    """A world `point` in a view's frame, and its derivative. Fills in `by_state` (6, 3)."""
    offset = t.plus(t.plus(point, t.vector(lift["origin"]), -1.0), t.vector(state), -1.0)
    axes = t.transposed(t.matrix(lift["rotation"]))
    by_turn = t.product(axes, t.crossing(offset))
    t.put_matrix(by_state, t.added(t.diagonal(0.0), t.transposed(axes), -1.0))
    t.put_matrix(by_state[3:], t.transposed(by_turn))
    return t.plus(t.apply(axes, offset), t.apply(by_turn, t.vector(state[3:])), 1.0), axes
