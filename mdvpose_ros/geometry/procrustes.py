"""Precision-weighted Procrustes: one shape from many views that are each vague in depth.

Averaging aligned lifts stalls, because every view shares the network's errors. Here each joint of
each view counts by its inverse covariance, so the result rests on what the cameras really saw.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import best_rotation, from_rotation_vector, skew

# How far a view may turn (radians), grow, shift (metres) and change its perspective (per metre).
GIVEN_TURN, FREE_TURN, GROWTH, SHIFT, PERSPECTIVE = 0.006, 0.5, 0.06, 0.05, 0.1
OUTLIER = 6.0  # the squared error, in sigmas, at which a point's weight is halved
ITERATIONS = 3


class Views(NamedTuple):
    """Up to V views of each of P bodies. View 0 must be present; padding must be finite."""

    shape: Array  # (P, V, J, 3) centred, each in its own frame with z along the line of sight
    covariance: Array  # (P, V, J, 3, 3)
    present: Array  # (P, V)
    rotation: Array  # (P, V, 3, 3) common_from_view, read for view 0 and where `oriented`
    oriented: Array  # (P, V)
    calibrated: Array  # (P, V); otherwise the strength of perspective is estimated too


class Fused(NamedTuple):
    shape: Array  # (P, J, 3) in the common frame
    covariance: Array  # (P, J, 3, 3)
    rotation: Array  # (P, V, 3, 3) common_from_view
    centre: Array  # (P, V, 3) the common origin, in each view's own frame
    surprise: Array  # (P, V, J) squared sigmas between each point and the other views' opinion


def fuse(views: Views) -> Fused:
    """Gauss-Newton on each view's similarity, with the shape eliminated in closed form."""
    bodies, count, joints = views.shape.shape[:3]
    given = views.oriented | (np.arange(count) == 0)
    lead = views.shape[:, :1] @ _transposed(views.rotation[:, :1])
    rotation = np.where(given[..., None, None], views.rotation, best_rotation(views.shape, lead))
    sigmas = np.tile([FREE_TURN] * 3 + [GROWTH] + [SHIFT] * 3 + [PERSPECTIVE], (bodies, count, 1))
    sigmas[given, :3], sigmas[views.calibrated, 7] = GIVEN_TURN, 1e-4
    own_precision = invert(views.covariance)
    moved = np.zeros((bodies, count, 8))
    weight = np.broadcast_to(views.present[..., None], (bodies, count, joints)).astype(float)
    iterations = ITERATIONS if count > 1 else 0
    for iteration in range(iterations + 1):
        points = views.shape + moved[..., None, 7:] * _keystone(views.shape)
        points = np.exp(moved[..., None, 3:4]) * points @ _transposed(rotation)
        points += moved[..., None, 4:7]
        precision = turn(own_precision, rotation[:, :, None])
        weighted = precision * weight[..., None, None]
        covariance = invert(weighted.sum(1))
        shape = _apply(covariance, _apply(weighted, points).sum(1))
        residual = points - shape[:, None]
        if iteration == iterations:
            break
        step = _step(shape, covariance, rotation, weighted, residual, moved, sigmas**-2)
        rotation = from_rotation_vector(step[..., :3]) @ rotation
        moved += step
        if iteration:  # the first residuals are mostly misalignment
            error = (residual * _apply(precision, residual)).sum(-1)
            weight = views.present[..., None] / (1 + error / OUTLIER)

    # Leave each view out by taking its share from the sum. A lone view has no one to differ from.
    others = invert(weighted.sum(1, keepdims=True) - weighted + 1e-2 * np.eye(3))
    apart = residual + _apply(others, _apply(weighted, residual))
    spread = others + turn(views.covariance, rotation[:, :, None])
    surprise = (apart * _apply(invert(spread), apart)).sum(-1)
    centre = -_apply(_transposed(rotation), moved[..., 4:7])
    return Fused(shape, covariance, rotation, centre, surprise)


def _step(
    shape: Array,
    covariance: Array,
    rotation: Array,
    precision: Array,
    residual: Array,
    moved: Array,
    stiffness: Array,
) -> Array:
    bodies, count, joints = residual.shape[:3]
    # Derivatives are taken at the fused shape. At each view's own, shrinking all would pay.
    jacobian = np.empty((bodies, count, joints, 3, 8))
    jacobian[..., :3] = -skew(shape)[:, None]
    jacobian[..., 3] = shape[:, None]
    jacobian[..., 4:7] = np.eye(3)
    jacobian[..., 7] = _keystone(shape[:, None] @ rotation) @ _transposed(rotation)
    pull = precision @ jacobian
    rows = _transposed(pull.reshape(bodies, count, -1, 8))
    shared = (covariance[:, None] @ pull).reshape(bodies, count, -1, 8)
    normal = -rows.reshape(bodies, count * 8, -1) @ shared.swapaxes(1, 2).reshape(
        bodies, -1, count * 8
    )
    own = rows @ jacobian.reshape(bodies, count, -1, 8) + stiffness[..., None] * np.eye(8)
    np.einsum("pvavb->pvab", normal.reshape(bodies, count, 8, count, 8))[:] += own
    gradient = _apply(rows, residual.reshape(bodies, count, -1)) + stiffness * moved
    step = np.linalg.solve(normal, -gradient.reshape(bodies, -1, 1))
    return step.reshape(bodies, count, 8).clip(-0.5, 0.5)


def invert(matrices: Array) -> Array:
    """Inverses of symmetric (..., 3, 3), by cofactors: LAPACK's cost per matrix dominates here."""
    a, b, c, _, d, e, _, _, f = np.moveaxis(matrices.reshape(*matrices.shape[:-2], 9), -1, 0)
    xx, xy, xz, yz = d * f - e * e, c * e - b * f, b * e - c * d, b * c - a * e
    cofactors = np.stack([xx, xy, xz, xy, a * f - c * c, yz, xz, yz, a * d - b * b], -1)
    return (cofactors / (a * xx + b * xy + c * xz)[..., None]).reshape(matrices.shape)


def turn(covariance: Array, rotation: Array) -> Array:
    return rotation @ covariance @ _transposed(rotation)


def along_rays(rays: Array, across: Array, along: Array) -> Array:
    """Covariances (..., 3, 3) with sigmas (...) across and along unit `rays` (..., 3)."""
    outer = rays[..., :, None] * rays[..., None, :]
    return across[..., None, None] ** 2 * (np.eye(3) - outer) + along[..., None, None] ** 2 * outer


def _keystone(points: Array) -> Array:
    return points * points[..., 2:] * np.array([1, 1, 0])


def _apply(matrices: Array, vectors: Array) -> Array:
    return np.einsum("...ij,...j->...i", matrices, vectors)


def _transposed(matrices: Array) -> Array:
    # NumPy's batched product is several times slower on a strided operand.
    return np.ascontiguousarray(matrices.swapaxes(-1, -2))
