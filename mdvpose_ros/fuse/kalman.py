"""A Kalman filter whose state is made of blocks that come and go."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import Annotated

import numpy as np
from scipy.linalg import lapack

from mdvpose_ros.arrays import Array, Floats1, Floats2, Ints1
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner, kernel

ROBUST = 6.0  # squared sigmas, beyond which a measurement's weight falls
WIDEST = 17

# A linearised measurement of three numbers, which touches the states at its first `width` columns.
ROW = np.dtype(
    [
        ("width", "i8"),
        ("columns", "i8", WIDEST),
        ("jacobian", "f8", (WIDEST, 3)),  # by each of those states
        ("error", "f8", 3),  # measured less predicted
        ("sigma", "f8", 3),
    ]
)
Rows = Annotated[Array, ROW, 1]


class Kalman:
    def __init__(self) -> None:
        self.mean, self.covariance = np.zeros(0), np.zeros((0, 0))
        self.slots: dict[Hashable, slice] = {}  # each owner's block

    def add(self, owners: Sequence[Hashable], means: Array, variances: Array) -> None:
        """New, independent blocks (N, K)."""
        old, size = len(self.mean), means.shape[1]
        for index, owner in enumerate(owners):
            self.slots[owner] = slice(old + index * size, old + (index + 1) * size)
        self.mean = np.append(self.mean, means)
        covariance = np.diag(np.append(np.zeros(old), variances))
        covariance[:old, :old], self.covariance = self.covariance, covariance

    def keep(self, owners: Collection[Hashable]) -> None:
        slots = {owner: slot for owner, slot in self.slots.items() if owner in owners}
        if sum(slot.stop - slot.start for slot in slots.values()) < len(self.mean):
            kept: list[int] = []
            self.slots = {}
            for owner, slot in slots.items():
                self.slots[owner] = slice(len(kept), len(kept) + slot.stop - slot.start)
                kept += range(slot.start, slot.stop)
            self.mean, self.covariance = self.mean[kept], self.covariance[kept].take(kept, 1)

    def columns(self, owners: Sequence[Hashable], states: Sequence[int]) -> Array:
        """Where (N, K) some `states` of each owner's block are."""
        return np.add.outer(np.array([self.slots[owner].start for owner in owners], int), states)

    def marginal(self, columns: Array) -> tuple[Array, Array]:
        """Means (..., K) and covariances (..., K, K) of the states at `columns` (..., K)."""
        return self.mean[columns], self.covariance[columns[..., None], columns[..., None, :]]

    def difference(self, one: Array, other: Array) -> tuple[Array, Array]:
        """The mean and covariance of the states at `one` (..., K) less those at `other`."""
        cross = self.covariance[one[..., None], other[..., None, :]]
        (first, own), (second, theirs) = self.marginal(one), self.marginal(other)
        return first - second, own + theirs - cross - cross.swapaxes(-1, -2)

    def predict(self, keep: Array, noise: Array, rates: Array, seconds: float) -> None:
        """Scale each state by `keep` and add the variance `noise`.

        Then add the three states from each of `rates`, over `seconds`, to the three before them.
        """
        _predict(self.mean, self.covariance, keep, noise, rates, seconds)

    def transform(self, slot: slice, jacobian: Array) -> None:
        """The covariance after a block has been re-expressed."""
        self.covariance[slot] = jacobian @ self.covariance[slot]
        self.covariance[:, slot] = self.covariance[:, slot] @ jacobian.T

    def surprise(self, rows: Rows) -> Array:
        """Each measurement's error (N,) in squared sigmas."""
        return _surprises(self.covariance, rows)

    def solve(self, rows: Rows) -> None:
        """Set each measurement's first three states, still without variance, from it alone."""
        for row in rows:
            columns, jacobian = row["columns"][: row["width"]], row["jacobian"][: row["width"]].T
            inverse, own = np.linalg.inv(jacobian[:, :3]), slice(columns[0], columns[0] + 3)
            gain, noise = -inverse @ jacobian[:, 3:], inverse * row["sigma"]
            self.mean[own] += inverse @ row["error"]
            self.covariance[own] = gain @ self.covariance[columns[3:]]
            self.covariance[:, own] = self.covariance[:, columns[3:]] @ gain.T
            self.covariance[own, own] += noise @ noise.T

    def update(self, rows: Rows, share: Array) -> None:
        """A partial (Schmidt) update: each state takes only its `share` of the correction."""
        information = _inverse(self.covariance.copy())
        pull = _inform(information, self.covariance, rows)
        _correct(self.mean, self.covariance, _inverse(information), pull, share)


def _inverse(matrix: Array) -> Array:
    """Of the lower triangle, in place. Cholesky is unharmed by states of very different scales."""
    factor, failed = lapack.dpotrf(matrix.T, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance is no longer positive definite")
    return lapack.dpotri(factor, overwrite_c=True)[0].T


@kernel
def _predict(
    mean: Floats1, covariance: Floats2, keep: Floats1, noise: Floats1, rates: Ints1, seconds: float
) -> None:
    for row in range(len(mean)):
        mean[row] *= keep[row]
        for column in range(len(mean)):
            covariance[row, column] *= keep[row] * keep[column]
        covariance[row, row] += noise[row]
        for start in rates:
            for rate in range(start, start + 3):
                covariance[row, rate - 3] += seconds * covariance[row, rate]
    for start in rates:
        for rate in range(start, start + 3):
            mean[rate - 3] += seconds * mean[rate]
            for column in range(len(mean)):
                covariance[rate - 3, column] += seconds * covariance[rate, column]


@inner
def _surprise(covariance: Array, row: Array) -> float:
    (x, y, z), error = t.vector(row["sigma"]), t.vector(row["error"])
    spread = (x * x, 0.0, 0.0), (0.0, y * y, 0.0), (0.0, 0.0, z * z)
    for one in range(row["width"]):
        total = (0.0, 0.0, 0.0)
        for other in range(row["width"]):
            between = covariance[row["columns"][one], row["columns"][other]]
            total = t.plus(total, t.vector(row["jacobian"][other]), between)
        spread = t.added(spread, t.outer(t.vector(row["jacobian"][one]), total), 1.0)
    return t.dot(error, t.apply(t.inverted(spread), error))


@kernel
def _surprises(covariance: Floats2, rows: Rows) -> Array:
    found = np.empty(len(rows))
    for index in range(len(rows)):
        found[index] = _surprise(covariance, rows[index])
    return found


@kernel
def _inform(information: Floats2, covariance: Floats2, rows: Rows) -> Array:
    """Add what `rows` tell to `information`, and give their pull on the state."""
    pull = np.zeros(len(covariance))
    for row in rows:
        weight = min(1.0, ROBUST / (abs(_surprise(covariance, row)) + 1e-9))
        x, y, z = weight / row.sigma[0] ** 2, weight / row.sigma[1] ** 2, weight / row.sigma[2] ** 2
        for one in range(row.width):
            weighted = x * row.jacobian[one, 0], y * row.jacobian[one, 1], z * row.jacobian[one, 2]
            pull[row.columns[one]] += t.dot(weighted, t.vector(row.error))
            for other in range(row.width):
                told = t.dot(weighted, t.vector(row.jacobian[other]))
                information[row.columns[one], row.columns[other]] += told
    return pull


@kernel
def _correct(
    mean: Floats1, covariance: Floats2, posterior: Floats2, pull: Floats1, share: Floats1
) -> None:
    """`posterior` holds only its lower triangle."""
    for row in range(len(mean)):
        for column in range(row + 1):
            new, kept = posterior[row, column], (1 - share[row]) * (1 - share[column])
            covariance[row, column] = new + kept * (covariance[row, column] - new)
            covariance[column, row], posterior[column, row] = covariance[row, column], new
    for row in range(len(mean)):
        total = 0.0
        for column in range(len(mean)):
            total += posterior[row, column] * pull[column]
        mean[row] += share[row] * total
