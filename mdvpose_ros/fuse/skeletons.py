"""A person's shape and place as the skeleton that is published."""

from __future__ import annotations

import math

import numpy as np

from mdvpose_ros.arrays import Array, Floats1, Floats2, Floats3
from mdvpose_ros.fuse.frames import Told
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import kernel
from mdvpose_ros.scene import Skeleton
from mdvpose_ros.skeleton import STANDARD_HEIGHT

# Views share errors, the detector's habits above all, so fusing many does not remove them all.
SHARED_SIGMA, INFLATION = 0.005, 1.1
LEVEL = np.eye(3)


def skeleton(person: Person, frame: str, told: Told, shape: Array, chance: float) -> Skeleton:
    """`shape` is along the axes of `frame`."""
    (mean, spread), relative = told.place, told.camera is not None
    size, shared = min(max(mean.item(6), 0.3), 2.0), SHARED_SIGMA * person.roughness**2
    level = BODY_FROM_OPTICAL if relative else LEVEL
    joints, covariance, heading, wobble, sound = _body(
        shape, person.covariance, told.rotation, shared, mean, spread, size, level
    )
    if not (sound and math.isfinite(spread.sum() + mean.sum() + wobble + chance)):
        raise np.linalg.LinAlgError("a skeleton is not finite, or its covariance is not sound")
    return Skeleton(
        id=person.id,
        frame=frame,
        joints=joints,
        covariance=covariance,
        views=tuple([view.camera.name for view in person.seen]),
        relative=relative,
        velocity=mean[3:6],
        velocity_covariance=spread[3:6, 3:6],
        heading=heading,
        heading_sigma=min(math.sqrt(2 * wobble + 0.03**2), math.pi),
        height=STANDARD_HEIGHT * size,
        height_sigma=STANDARD_HEIGHT * math.sqrt(abs(spread.item(6, 6)) + 0.02**2),
        existence=chance,
    )


@kernel
def _body(
    shape: Floats2,
    blur: Floats3,
    rotation: Floats2,
    shared: float,
    mean: Floats1,
    spread: Floats2,
    size: float,
    level: Floats2,
) -> tuple[Array, Array, float, float, bool]:
    """Joints, their covariance, the heading and its variance, and whether all is sound."""
    # A body faces across the line from its right hip and shoulder to its left ones.
    left = t.plus(t.vector(shape[4]), t.vector(shape[1]), -1.0)
    left = t.plus(left, t.plus(t.vector(shape[11]), t.vector(shape[14]), -1.0), 1.0)
    x, y, _ = t.apply(t.matrix(level), left)
    ahead = t.apply(t.transposed(t.matrix(level)), (y, -x, 0.0))
    joints, covariance, wobble, sound = np.empty((17, 3)), np.empty((17, 3, 3)), 0.0, True
    with_size = t.vector(spread[6])
    for j in range(17):
        point = t.vector(shape[j])
        own = t.rotated(t.matrix(blur[j]), t.matrix(rotation))
        own = t.added(t.diagonal(shared**2), own, INFLATION)
        if j == 1 or j == 4 or j == 11 or j == 14:
            wobble += t.dot(ahead, t.apply(own, ahead)) / (x**2 + y**2 + 1e-9) ** 2
        total = t.added(t.matrix(spread), t.outer(point, point), spread[6, 6])
        total = t.added(
            t.added(total, t.outer(point, with_size), 1.0), t.outer(with_size, point), 1.0
        )
        total = t.added(total, own, size**2)
        t.put(joints[j], t.plus(t.vector(mean), point, size))
        t.put_matrix(covariance[j], total)
        minor = total[0][0] * total[1][1] - total[0][1] ** 2
        sound &= total[0][0] > 0 and minor > 0 and 0 < t.inverted(total)[2][2] < np.inf
    return joints, covariance, np.arctan2(-x, y), abs(wobble), sound
