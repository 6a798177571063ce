"""Vectors and 3 x 3 matrices as tuples, which compiled kernels keep in registers.

A component may also be an array, so the same formulas serve NumPy's batches.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mdvpose_ros.arrays import Array

Vector = tuple[Any, Any, Any]
Matrix = tuple[Vector, Vector, Vector]  # rows


def vector(a: Array) -> Vector:
    return a[0], a[1], a[2]


def matrix(a: Array) -> Matrix:
    return (a[0, 0], a[0, 1], a[0, 2]), (a[1, 0], a[1, 1], a[1, 2]), (a[2, 0], a[2, 1], a[2, 2])


def put(target: Array, v: Vector) -> None:
    target[0], target[1], target[2] = v


def put_matrix(target: Array, m: Matrix) -> None:
    for row in range(3):
        target[row, 0], target[row, 1], target[row, 2] = m[row]


def plus(a: Vector, b: Vector, times: Any) -> Vector:
    """a + times * b"""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


def scaled(v: Vector, factor: Any) -> Vector:
    return factor * v[0], factor * v[1], factor * v[2]


def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def normalised(v: Vector) -> Vector:
    """A zero vector stays zero."""
    return scaled(v, 1 / np.maximum(np.sqrt(dot(v, v)), 1e-12))


def diagonal(value: float) -> Matrix:
    return (value, 0.0, 0.0), (0.0, value, 0.0), (0.0, 0.0, value)


def outer(a: Vector, b: Vector) -> Matrix:
    return scaled(b, a[0]), scaled(b, a[1]), scaled(b, a[2])


def crossing(v: Vector) -> Matrix:
    """`apply(crossing(a), b)` is the cross product of a and b."""
    zero = 0 * v[0]
    return (zero, -v[2], v[1]), (v[2], zero, -v[0]), (-v[1], v[0], zero)


def added(a: Matrix, b: Matrix, times: Any) -> Matrix:
    """a + times * b"""
    return plus(a[0], b[0], times), plus(a[1], b[1], times), plus(a[2], b[2], times)


def transposed(m: Matrix) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


def apply(m: Matrix, v: Vector) -> Vector:
    return dot(m[0], v), dot(m[1], v), dot(m[2], v)


def product(a: Matrix, b: Matrix) -> Matrix:
    columns = transposed(b)
    return apply(columns, a[0]), apply(columns, a[1]), apply(columns, a[2])


def rotated(covariance: Matrix, rotation: Matrix) -> Matrix:
    return product(product(rotation, covariance), transposed(rotation))


def inverted(symmetric: Matrix) -> Matrix:
    (a, b, c), (_, d, e), (_, _, f) = symmetric
    xx, xy, xz, yz = d * f - e * e, c * e - b * f, b * e - c * d, b * c - a * e
    cofactors = (xx, xy, xz), (xy, a * f - c * c, yz), (xz, yz, a * d - b * b)
    return added(diagonal(0.0), cofactors, 1 / (a * xx + b * xy + c * xz))


def along_ray(ray: Vector, across: float, along: float) -> Matrix:
    """The covariance with these sigmas across and along a unit `ray`."""
    return added(diagonal(across**2), outer(ray, ray), along**2 - across**2)


def turning(v: Vector) -> Matrix:
    """The rotation about `v` by its length in radians."""
    half = np.sqrt(dot(v, v) + 1e-30) / 2  # the nudge keeps Rodrigues' factors exact at zero
    sinc, cross = np.sin(half) / half, crossing(v)
    bent = added(diagonal(1.0), product(cross, cross), sinc**2 / 2)
    return added(bent, cross, sinc * np.cos(half))


def facing(direction: Vector) -> Matrix:
    """`camera_from_view` of a camera panned, then tilted, to face `direction`."""
    x, y, z = normalised(direction)
    pan = np.arctan2(x, z)
    cos, sin = np.cos(pan), np.sin(pan)
    return (cos, -y * sin, x), (0 * cos, x * sin + z * cos, y), (-sin, -y * cos, z)
