"""Learns each person's bone lengths, and holds their pose to them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.geometry.rotations import unit

# Thighs, shins, upper arms, forearms, hips and shoulders: what keeps its length.
PAIRS = np.array(
    [[1, 2], [2, 3], [4, 5], [5, 6], [11, 12], [12, 13], [14, 15], [15, 16], [1, 4], [11, 14]]
)
INCIDENCE = np.eye(17)[PAIRS[:, 1]] - np.eye(17)[PAIRS[:, 0]]
PLAY = 0.008  # metres by which a learned length may still seem to change
TICKS_PER_LOOK = 20  # errors last, so it takes this many ticks to learn as much as from one
FORGET = 0.998


def held(people: Sequence[Person]) -> Array:
    """Everyone's shape (P, 17, 3), after learning from it."""
    shape = np.array([person.shape for person in people])
    bones = INCIDENCE @ shape
    length = np.linalg.norm(bones, axis=-1)
    jacobian = INCIDENCE[..., None] * unit(bones)[:, :, None]  # (P, bones, joints, 3)
    cross = np.einsum("pjab,pkjb->pkja", np.array([p.covariance for p in people]), jacobian)
    cross, jacobian = (x.reshape(len(people), len(PAIRS), -1) for x in (cross, jacobian))
    spread = cross @ jacobian.swapaxes(1, 2)
    new = 1 / (spread.diagonal(0, 1, 2) * TICKS_PER_LOOK)
    sums = FORGET * np.array([person.bones for person in people]) + np.stack([new, new * length], 1)
    for person, own in zip(people, sums, strict=True):
        person.bones = own
    spread = spread + (PLAY**2 + 1 / sums[:, 0])[..., None] * np.eye(len(PAIRS))
    error = sums[:, 1] / sums[:, 0] - length
    return shape + (np.linalg.solve(spread, error[..., None]).swapaxes(1, 2) @ cross).reshape(
        shape.shape
    )
