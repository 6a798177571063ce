"""A Kalman filter whose state is made of blocks that come and go."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from mdvpose_ros.arrays import Array

ROBUST = 6.0  # squared sigmas, beyond which a measurement's weight falls


class Rows(NamedTuple):
    """N linearised measurements of three numbers, each touching K states."""

    columns: Array  # (N, K)
    jacobian: Array  # (N, 3, K)
    error: Array  # (N, 3) measured less predicted
    sigma: Array  # (N, 3)


class Kalman:
    def __init__(self) -> None:
        self.mean, self.covariance = np.zeros(0), np.zeros((0, 0))
        self.slots: dict[Hashable, Array] = {}  # each owner's indices

    def add(self, owners: Sequence[Hashable], means: Array, variances: Array) -> None:
        """New, independent blocks (N, K)."""
        indices = len(self.mean) + np.arange(means.size).reshape(means.shape)
        self.slots |= dict(zip(owners, indices, strict=True))
        self.mean = np.append(self.mean, means)
        self.covariance = np.pad(self.covariance, (0, means.size))
        self.covariance[indices, indices] = variances

    def keep(self, owners: Collection[Hashable]) -> None:
        slots = {owner: slot for owner, slot in self.slots.items() if owner in owners}
        if sum(map(len, slots.values())) < len(self.mean):
            kept = np.concatenate([np.zeros(0, int), *slots.values()])
            self.mean, self.covariance = self.mean[kept], self.covariance[np.ix_(kept, kept)]
            self.slots, start = {}, 0
            for owner, slot in slots.items():
                self.slots[owner] = start + np.arange(len(slot))
                start += len(slot)

    def marginal(self, columns: Array) -> tuple[Array, Array]:
        """Means (..., K) and covariances (..., K, K) of the states at `columns` (..., K)."""
        return self.mean[columns], self.covariance[columns[..., None], columns[..., None, :]]

    def difference(self, one: Array, other: Array) -> tuple[Array, Array]:
        """The mean and covariance of the states at `one` (..., K) less those at `other`."""
        cross = self.covariance[one[..., None], other[..., None, :]]
        (first, own), (second, theirs) = self.marginal(one), self.marginal(other)
        return first - second, own + theirs - cross - cross.swapaxes(-1, -2)

    def decay(self, keep: Array, noise: Array) -> None:
        """Scale each state by `keep`, and add the variance `noise`."""
        self.mean *= keep
        self.covariance *= keep * keep[:, None]
        self.covariance[np.diag_indices(len(keep))] += noise

    def integrate(self, rates: Array, seconds: float) -> None:
        """Add the states at `rates`, over `seconds`, to the states three places before them."""
        self.mean[rates - 3] += seconds * self.mean[rates]
        self.covariance[rates - 3] += seconds * self.covariance[rates]
        self.covariance[:, rates - 3] += seconds * self.covariance[:, rates]

    def transform(self, slot: Array, jacobian: Array) -> None:
        """The covariance after a block has been re-expressed."""
        self.covariance[slot] = jacobian @ self.covariance[slot]
        self.covariance[:, slot] = self.covariance[:, slot] @ jacobian.T

    def surprise(self, rows: Rows) -> Array:
        """Each measurement's error (N,) in squared sigmas."""
        spread = rows.jacobian @ self.marginal(rows.columns)[1] @ rows.jacobian.swapaxes(1, 2)
        spread += rows.sigma[..., None] ** 2 * np.eye(3)
        return (rows.error * np.linalg.solve(spread, rows.error[..., None])[..., 0]).sum(-1)

    def solve(self, rows: Rows) -> None:
        """Set each measurement's first three states, still without variance, from it alone."""
        inverse, own = np.linalg.inv(rows.jacobian[..., :3]), rows.columns[:, :3]
        gain, others = -inverse @ rows.jacobian[..., 3:], rows.columns[:, 3:]
        self.mean[own] += (inverse @ rows.error[..., None])[..., 0]
        self.covariance[own] = gain @ self.covariance[others]
        self.covariance[:, own] = (gain @ self.covariance.T[others]).transpose(2, 0, 1)
        noise = inverse * rows.sigma[:, None]
        self.covariance[own[..., None], own[:, None]] += noise @ noise.swapaxes(1, 2)

    def update(self, measurements: Sequence[Rows], share: Array) -> None:
        """A partial (Schmidt) update: each state takes only its `share` of the correction."""
        count = len(self.mean)
        information, pull = _inverse(self.covariance), np.zeros(count)
        for rows in measurements:
            weight = np.minimum(1, ROBUST / (self.surprise(rows) + 1e-9))[:, None] / rows.sigma**2
            weighted = (rows.jacobian * weight[..., None]).swapaxes(1, 2)
            places = (rows.columns[..., None] * count + rows.columns[:, None]).ravel()
            added = np.bincount(places, (weighted @ rows.jacobian).ravel(), count**2)
            information += added.reshape(count, count)
            pull += np.bincount(
                rows.columns.ravel(), (weighted @ rows.error[..., None]).ravel(), count
            )
        posterior = _inverse(information)
        self.mean += share * (posterior @ pull)
        posterior += np.outer(1 - share, 1 - share) * (self.covariance - posterior)
        self.covariance = posterior


def _inverse(matrix: Array) -> Array:
    """By Cholesky, which is unharmed by states of very different scales, and tells if it fails."""
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("a covariance is no longer positive definite")
    upper = lapack.dpotri(factor)[0]
    return upper + np.triu(upper, 1).T
