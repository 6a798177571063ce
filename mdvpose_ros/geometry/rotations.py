"""Rotation matrices, batched over leading axes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.numerics import triples

BODY_FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def unit(vectors: Array) -> Array:
    """Scale (..., N) to length one. A zero vector stays zero."""
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(length, 1e-12)[..., None]


def _batched(formula: Callable[[triples.Vector], triples.Matrix], vectors: Array) -> Array:
    matrices = np.empty((*vectors.shape, 3), np.result_type(vectors, np.float32))
    rows = formula((vectors[..., 0], vectors[..., 1], vectors[..., 2]))
    triples.put_matrix(matrices.transpose(-2, -1, *range(vectors.ndim - 1)), rows)
    return matrices


def skew(vectors: Array) -> Array:
    """(..., 3) to the (..., 3, 3) matrices with `skew(a) @ b == cross(a, b)`."""
    return _batched(triples.crossing, vectors)


def from_rotation_vector(vectors: Array) -> Array:
    """Axis times angle in radians (..., 3) to matrices (..., 3, 3)."""
    return _batched(triples.turning, vectors)


def look_at(directions: Array) -> Array:
    """`camera_from_view` (..., 3, 3) of a camera panned, then tilted, to face `directions`."""
    return _batched(triples.facing, directions)


def optical_from_angles(yaw: Array, pitch: Array, roll: Array) -> Array:
    """`world_from_camera` (..., 3, 3) of an optical frame. Positive pitch looks down."""
    right = np.stack([np.sin(yaw), -np.cos(yaw), np.zeros_like(yaw)], -1)
    forward = np.stack(
        [np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), -np.sin(pitch)], -1
    )
    down = np.cross(forward, right)
    cos, sin = np.cos(roll)[..., None], np.sin(roll)[..., None]
    return np.stack([cos * right + sin * down, cos * down - sin * right, forward], -1)


def rigid(rotation: Array, translation: Array) -> Array:
    """(..., 3, 3) and (..., 3) to (..., 4, 4)."""
    matrix = np.zeros((*np.shape(rotation)[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, translation, 1
    return matrix


def from_quaternion(quaternions: Array) -> Array:
    """(..., 4) in ROS order, x, y, z, w, to (..., 3, 3)."""
    quaternions = unit(quaternions)
    cross = skew(quaternions[..., :3])
    return np.eye(3) + 2 * (quaternions[..., 3, None, None] * cross + cross @ cross)


def to_quaternion(rotations: Array) -> Array:
    """(..., 3, 3) to unit (..., 4) in ROS order, with w at least zero."""
    trace = np.trace(rotations, axis1=-2, axis2=-1)
    outer = np.empty((*trace.shape, 4, 4))  # four times q q^T
    outer[..., :3, :3] = rotations + rotations.swapaxes(-1, -2)
    outer[..., [0, 1, 2], [0, 1, 2]] += (1 - trace)[..., None]
    twist = rotations[..., [2, 0, 1], [1, 2, 0]] - rotations[..., [1, 2, 0], [2, 0, 1]]
    outer[..., 3, :3] = outer[..., :3, 3] = twist
    outer[..., 3, 3] = 1 + trace
    # Every row is a multiple of q. The one with the largest diagonal is far from zero.
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(-1)
    quaternions = unit(np.take_along_axis(outer, best[..., None, None], -2)[..., 0, :])
    return np.where(quaternions[..., 3:] < 0, -quaternions, quaternions)


def best_rotation(source: Array, target: Array) -> Array:
    """`target_from_source` (..., 3, 3) for centred points (..., J, 3). Never a reflection."""
    u, _, vt = np.linalg.svd(target.swapaxes(-1, -2) @ source)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt
