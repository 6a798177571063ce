"""Rotation matrices, batched over leading axes."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array


def unit(vectors: Array) -> Array:
    """Scale (..., N) to length one. A zero vector stays zero."""
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(length, 1e-12)[..., None]


def skew(vectors: Array) -> Array:
    """(..., 3) to the (..., 3, 3) matrices with `skew(a) @ b == cross(a, b)`."""
    matrices = np.zeros((*vectors.shape, 3), vectors.dtype)
    matrices[..., [2, 0, 1], [1, 2, 0]] = vectors
    matrices[..., [1, 2, 0], [2, 0, 1]] = -vectors
    return matrices


def from_rotation_vector(vectors: Array) -> Array:
    """Axis times angle in radians (..., 3) to matrices (..., 3, 3)."""
    turns = np.linalg.norm(vectors, axis=-1)[..., None, None] / np.pi
    cross = skew(vectors)
    # sinc keeps both of Rodrigues' factors exact at an angle of zero.
    bend = np.sinc(turns) * cross + 0.5 * np.sinc(turns / 2) ** 2 * (cross @ cross)
    return np.eye(3, dtype=vectors.dtype) + bend


def look_at(directions: Array) -> Array:
    """`camera_from_view` (..., 3, 3) of a camera panned, then tilted, to face `directions`."""
    z = unit(directions)
    pan = np.arctan2(z[..., 0], z[..., 2])
    cos, sin = np.cos(pan), np.sin(pan)
    level = z[..., 0] * sin + z[..., 2] * cos
    rotations = np.zeros((*z.shape, 3), z.dtype)
    rotations[..., 0, 0], rotations[..., 2, 0] = cos, -sin
    rotations[..., 0, 1], rotations[..., 2, 1] = -z[..., 1] * sin, -z[..., 1] * cos
    rotations[..., 1, 1] = level
    rotations[..., 2] = z
    return rotations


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
