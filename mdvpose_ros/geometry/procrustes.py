"""Precision-weighted Procrustes: one shape from many views that are each vague in depth.

Averaging aligned lifts stalls, because every view shares the network's errors. Here each joint of
each view counts by its inverse covariance, so the result rests on what the cameras really saw.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array, Bools2, Floats3, Floats4, Floats5
from mdvpose_ros.geometry.rotations import best_rotation
from mdvpose_ros.numerics import cholesky
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner, kernel

# How far a view may turn (radians), grow, shift (metres) and change its perspective (per metre).
GIVEN_TURN, FREE_TURN, GROWTH, SHIFT, PERSPECTIVE = 0.006, 0.5, 0.06, 0.05, 0.1
OUTLIER = 6.0  # the squared error, in sigmas, at which a point's weight is halved
ITERATIONS = 3
JOINTS, MOVES = 17, 8

_VIEW = np.dtype(
    [
        ("moved", "f8", MOVES),  # its turn, log of growth, shift and perspective so far
        ("stiffness", "f8", MOVES),
        ("normal", "f8", (MOVES, MOVES)),
        ("weight", "f8", JOINTS),
        ("residual", "f8", (JOINTS, 3)),
        ("precision", "f8", (JOINTS, 3, 3)),  # weighted, along the common axes
    ]
)


class Views(NamedTuple):
    """Up to V views of each of P bodies, in float64. Those that are present come first."""

    shape: Array  # (P, V, 17, 3) centred, each in its own frame with z along the line of sight
    covariance: Array  # (P, V, 17, 3, 3)
    present: Array  # (P, V)
    rotation: Array  # (P, V, 3, 3) common_from_view, read for view 0 and where `oriented`
    oriented: Array  # (P, V)
    calibrated: Array  # (P, V); otherwise the strength of perspective is estimated too


class Fused(NamedTuple):
    shape: Array  # (P, 17, 3) in the common frame
    covariance: Array  # (P, 17, 3, 3)
    rotation: Array  # (P, V, 3, 3) common_from_view
    centre: Array  # (P, V, 3) the common origin, in each view's own frame
    surprise: Array  # (P, V, 17) squared sigmas between each point and the other views' opinion


def fuse(views: Views) -> Fused:
    """Gauss-Newton on the shape and on each view's similarity. Its cost is linear in the views."""
    shape, covariance, present, rotation, oriented, calibrated = map(np.ascontiguousarray, views)
    rotation, (body, view) = rotation.copy(), np.nonzero(present[:, 1:] > oriented[:, 1:])
    if len(body):
        lead = shape[body, 0] @ rotation[body, 0].swapaxes(1, 2)
        rotation[body, view + 1] = best_rotation(shape[body, view + 1], lead)
    bodies, count = present.shape
    fused = Fused(
        np.empty((bodies, JOINTS, 3)),
        np.empty((bodies, JOINTS, 3, 3)),
        rotation,
        np.zeros((bodies, count, 3)),
        np.zeros((bodies, count, JOINTS)),
    )
    if not _fuse(shape, covariance, present, oriented, calibrated, *fused):
        raise np.linalg.LinAlgError("the views' covariances are not positive definite")
    return fused


@kernel
def _fuse(
    seen: Floats4,
    spread: Floats5,
    present: Bools2,
    oriented: Bools2,
    calibrated: Bools2,
    shape: Floats3,
    covariance: Floats4,
    rotation: Floats4,
    centre: Floats3,
    surprise: Floats3,
) -> bool:
    sound, every = True, np.empty(present.shape[1], _VIEW)
    for p in range(len(seen)):
        count = 0
        while count < len(every) and present[p, count]:
            turn = GIVEN_TURN if oriented[p, count] or not count else FREE_TURN
            lens = 1e-4 if calibrated[p, count] else PERSPECTIVE
            for k, sigma in enumerate((turn, turn, turn, GROWTH, SHIFT, SHIFT, SHIFT, lens)):
                every[count].moved[k], every[count].stiffness[k] = 0, 1 / sigma**2
            for j in range(JOINTS):
                every[count].weight[j] = 1
            count += 1
        views = every[:count]
        for iteration in range(ITERATIONS + 1):
            _average(views, seen[p], spread[p], rotation[p], shape[p], covariance[p])
            if iteration == ITERATIONS or count == 1:
                break
            # The first residuals are mostly misalignment, so they mark no outliers.
            _step(views, rotation[p], shape[p], covariance[p], iteration > 0)
        _judge(views, spread[p], rotation[p], covariance[p], centre[p], surprise[p])
        sound &= np.isfinite(shape[p, 0, 0])
    return sound


@inner
def _average(
    views: Array, seen: Array, spread: Array, rotation: Array, shape: Array, covariance: Array
) -> None:
    """The best shape for the views as they now lie, and each point's residual from it."""
    for j in range(JOINTS):
        total, pull = t.diagonal(0.0), (0.0, 0.0, 0.0)
        for v in range(len(views)):
            view, turn, point = views[v], t.matrix(rotation[v]), t.vector(seen[v, j])
            point = t.apply(turn, t.plus(point, _keystone(point), view.moved[7]))
            point = t.plus(t.vector(view.moved[4:]), point, np.exp(view.moved[3]))
            own = t.rotated(t.inverted(t.matrix(spread[v, j])), turn)
            own = t.added(t.diagonal(0.0), own, view.weight[j])
            t.put_matrix(view.precision[j], own)
            t.put(view.residual[j], point)
            total, pull = t.added(total, own, 1.0), t.plus(pull, t.apply(own, point), 1.0)
        t.put_matrix(covariance[j], t.inverted(total))
        t.put(shape[j], t.apply(t.matrix(covariance[j]), pull))
        for v in range(len(views)):
            residual = views[v].residual[j]
            t.put(residual, t.plus(t.vector(residual), t.vector(shape[j]), -1.0))


@inner
def _step(views: Array, rotation: Array, shape: Array, covariance: Array, robust: bool) -> None:
    """Eliminate each view's moves, solve for the change of shape, and work the moves back out."""
    size = 3 * JOINTS
    coupling = np.zeros((len(views) * MOVES, size + 1))  # the last column is the gradient
    for v in range(len(views)):
        _eliminate(views[v], t.matrix(rotation[v]), shape, coupling[v * MOVES : (v + 1) * MOVES])
    products = np.dot(coupling.T, coupling)
    normal, change = np.empty((size, size)), np.empty(size)
    for row in range(size):
        change[row], own = -products[size, row], t.inverted(t.matrix(covariance[row // 3]))
        for column in range(row + 1):
            normal[row, column] = -products[row, column]
        for axis in range(row % 3 + 1):
            normal[row, row - row % 3 + axis] += own[row % 3][axis]
    cholesky.factor(normal)
    cholesky.forward(normal, change)
    cholesky.backward(normal, change)
    step = np.empty(MOVES)
    for v in range(len(views)):
        view = views[v]
        for k in range(MOVES):
            total = -coupling[v * MOVES + k, size]
            for column in range(size):
                total += coupling[v * MOVES + k, column] * change[column]
            step[k] = total
        cholesky.backward(view.normal, step)
        for k in range(MOVES):
            step[k] = np.minimum(np.maximum(step[k], -0.5), 0.5)
            view.moved[k] += step[k]
        t.put_matrix(rotation[v], t.product(t.turning(t.vector(step)), t.matrix(rotation[v])))
        for j in range(JOINTS * robust):
            residual = t.vector(view.residual[j])
            error = t.dot(residual, t.apply(t.matrix(view.precision[j]), residual))
            view.weight[j] = 1 / (1 + error / view.weight[j] / OUTLIER)


@inner
def _eliminate(view: Array, turn: t.Matrix, shape: Array, coupling: Array) -> None:
    """Factor one view's own normal equations, and whiten its tie to the shape by that factor."""
    normal, size = view["normal"], 3 * JOINTS
    for k in range(MOVES):
        for other in range(k):
            normal[k, other] = 0
        normal[k, k] = view["stiffness"][k]
        coupling[k, size] = view["stiffness"][k] * view["moved"][k]
    for j in range(JOINTS):
        # Derivatives are taken at the fused shape. At each view's own, shrinking all would pay.
        point, precision = t.vector(shape[j]), t.matrix(view["precision"][j])
        bend = t.apply(turn, _keystone(t.apply(t.transposed(turn), point)))
        by_move = t.crossing(point) + (point,) + t.diagonal(1.0) + (bend,)
        for k in range(MOVES):
            pull = t.apply(precision, by_move[k])
            coupling[k, 3 * j], coupling[k, 3 * j + 1], coupling[k, 3 * j + 2] = pull
            coupling[k, size] += t.dot(pull, t.vector(view["residual"][j]))
            for other in range(k + 1):
                normal[k, other] += t.dot(pull, by_move[other])
    cholesky.factor(normal)
    for k in range(MOVES):
        scale = 1 / normal[k, k]
        for column in range(size + 1):
            rest = coupling[k, column]
            for other in range(k):
                rest -= normal[k, other] * coupling[other, column]
            coupling[k, column] = rest * scale


@inner
def _judge(
    views: Array, spread: Array, rotation: Array, covariance: Array, centre: Array, surprise: Array
) -> None:
    """Leave each view out by taking its share from the sum. A lone view differs from nobody."""
    for v in range(len(views)):
        view, turn = views[v], t.matrix(rotation[v])
        t.put(centre[v], t.scaled(t.apply(t.transposed(turn), t.vector(view.moved[4:])), -1.0))
        for j in range(JOINTS * (len(views) > 1)):
            own, residual = t.matrix(view.precision[j]), t.vector(view.residual[j])
            total = t.added(t.inverted(t.matrix(covariance[j])), t.diagonal(1e-2), 1.0)
            others = t.inverted(t.added(total, own, -1.0))
            apart = t.plus(residual, t.apply(others, t.apply(own, residual)), 1.0)
            both = t.added(others, t.rotated(t.matrix(spread[v, j]), turn), 1.0)
            surprise[v, j] = t.dot(apart, t.apply(t.inverted(both), apart))


@inner
def _keystone(point: t.Vector) -> t.Vector:
    return point[0] * point[2], point[1] * point[2], 0.0
