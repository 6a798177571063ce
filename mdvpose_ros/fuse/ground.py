"""Range from one view: by how large people usually are, and by where others have stood."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array, Floats1, Floats2, Floats3
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.world import SIZE_SIGMA, Place
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner, kernel
from mdvpose_ros.skeleton import ANKLE_HEIGHT

# Sizes over the standard one, as one view judges them: most people's, and everyone else's.
ADULT_SIGMA, OTHER_MEAN, OTHER_SIGMA, OTHER_SHARE = 0.055, 0.78, 0.15, 0.22
# The ground is a Gaussian process: any level, a slope, gentle hills, and kerbs. Metres.
SLOPE, HILL, HILL_LENGTH, KERB = 0.03, 0.25, 60.0, 0.04
RAISED_SHARE = 0.03  # of people who stand on something else
FOOTPRINTS, MEMORY, FOOT_GAIN = 32, 60 * SECOND, 0.15
STANDING_M, WALKING_SPEED = 0.72, 3.5  # least height of the pelvis over an ankle; most m/s


class _Footprint(NamedTuple):
    place: t.Vector
    variance: float
    stamp: int


class Ground:
    def __init__(self) -> None:
        self._prints: dict[int, _Footprint] = {}  # by track id, newest last

    def refine(
        self, people: Sequence[Person], shapes: Sequence[Array], places: Sequence[Place], now: int
    ) -> list[Place]:
        """Sharpen the `places` of people whose `shapes` (17, 3) are along the world's axes."""
        places, soles = [Place(mean, covariance.copy()) for mean, covariance in places], {}
        for person, shape, place in zip(people, shapes, places, strict=True):
            standing, sole, spot, variance = _footprint(shape, person.covariance, *place)
            if standing:
                old = self._prints.pop(person.id, None)
                if old and now - old.stamp < SECOND:
                    spot = t.plus(t.scaled(old.place, 1 - FOOT_GAIN), spot, FOOT_GAIN)
                self._prints[person.id] = _Footprint(spot, variance, now)
                if len(person.posed) < 2:
                    soles[person.id] = sole
        recent = [item for item in self._prints.items() if 0 <= now - item[1].stamp < MEMORY]
        self._prints = dict(recent[-max(FOOTPRINTS, len(people)) :])
        levels, refined = self._levels() if soles else {}, []
        for person, place in zip(people, places, strict=True):
            known = person.id in soles and person.id in levels
            ground = (soles[person.id], *levels[person.id]) if known else (0.0, 0.0, 0.0)
            refined.append(Place(*_likeliest(*place, known, *ground)))
        return refined

    def _levels(self) -> dict[int, tuple[float, float]]:
        """Each footprint's height above the ground that the others show, and its variance."""
        if len(self._prints) < 2:
            return {}
        spots = np.array([item.place for item in self._prints.values()])
        own = np.array([item.variance for item in self._prints.values()])
        spots -= np.sort(spots, 0)[len(spots) // 2]
        products = spots[:, :2] @ spots[:, :2].T
        apart = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        prior = 100 + SLOPE**2 * products + HILL**2 * np.exp(-apart / (2 * HILL_LENGTH**2))
        noise = own + KERB**2
        for _ in range(2):  # the second time, without those who stand out
            precision = np.linalg.inv(prior + np.diag(noise))
            variance = 1 / precision.diagonal() - noise + KERB**2
            error = precision @ spots[:, 2] / precision.diagonal()
            noise = (own + KERB**2) * np.maximum(1, error**2 / (variance + own) / 4) ** 2
        return dict(zip(self._prints, zip(error, variance, strict=True), strict=True))


@kernel
def _footprint(
    shape: Floats2, blur: Floats3, mean: Floats1, covariance: Floats2
) -> tuple[bool, float, t.Vector, float]:
    """Whether someone stands, their sole's height in their shape, its place, and its variance."""
    ankle, sharpest = min(shape[3, 2], shape[6, 2]), np.inf
    for axis in range(3):
        sharpest = min(sharpest, blur[3, axis, axis], blur[6, axis, axis])
    standing = sharpest < 0.05**2 and shape[0, 2] - ankle > STANDING_M
    sole, adult, spread = ankle - ANKLE_HEIGHT, mean.copy(), covariance.copy()
    _size(adult, spread, 1.0, ADULT_SIGMA)
    variance = spread[2, 2] + 2 * sole * spread[2, 6] + sole**2 * spread[6, 6]
    slow = np.hypot(mean[3], mean[4]) < WALKING_SPEED
    return standing and slow, sole, (adult[0], adult[1], adult[2] + sole * adult[6]), variance


@kernel
def _likeliest(
    mean: Floats1, covariance: Floats2, grounded: bool, sole: float, error: float, variance: float
) -> tuple[Array, Array]:
    """The best guess, with a covariance that takes in the others too.

    The guesses are an adult and anyone else, and if `grounded`, each of them on the ground.
    """
    means, spreads, weights = np.empty((4, 7)), np.empty((4, 7, 7)), np.zeros(4)
    best, total, level = 0, 0.0, 0.0
    for guess in range(4 if grounded else 2):
        for row in range(7):
            means[guess, row] = mean[row]
            for column in range(7):
                spreads[guess, row, column] = covariance[row, column]
        other = guess % 2
        size, sigma = (OTHER_MEAN, OTHER_SIGMA) if other else (1.0, ADULT_SIGMA)
        weight = _size(means[guess], spreads[guess], size, sigma)
        weight *= OTHER_SHARE if other else 1 - OTHER_SHARE
        if guess == 0:
            level = means[0, 2] + sole * means[0, 6] - error
        if guess >= 2:
            weight *= _observe(means[guess], spreads[guess], 1.0, sole, level, variance)
        elif grounded:
            weight *= RAISED_SHARE  # spread over a metre
        weights[guess] = weight + 1e-300
        best, total = guess if weights[guess] > weights[best] else best, total + weights[guess]
    mixed = np.zeros((7, 7))
    for guess in range(4 if grounded else 2):
        for row in range(7):
            for column in range(7):
                apart = (means[guess, row] - means[best, row]) * (
                    means[guess, column] - means[best, column]
                )
                mixed[row, column] += weights[guess] / total * (spreads[guess, row, column] + apart)
    return means[best], mixed


@inner
def _observe(
    mean: Array, covariance: Array, by_z: float, by_size: float, value: float, variance: float
) -> float:
    """Learn that `by_z * z + by_size * size` is `value`, and give the likelihood of that."""
    cross = np.empty(7)
    for row in range(7):
        cross[row] = by_z * covariance[row, 2] + by_size * covariance[row, 6]
    total = by_z * cross[2] + by_size * cross[6] + variance
    error = value - by_z * mean[2] - by_size * mean[6]
    for row in range(7):
        mean[row] += cross[row] * error / total
        for column in range(7):
            covariance[row, column] -= cross[row] * cross[column] / total
    return _density(error, total)


@inner
def _size(mean: Array, covariance: Array, size: float, sigma: float) -> float:
    """Exchange the filter's wide prior on size for a narrower one, and give the odds on that."""
    variance = 1 / (1 / sigma**2 - 1 / SIZE_SIGMA**2)
    value = variance * (size / sigma**2 - 1 / SIZE_SIGMA**2)
    untold = _density(value - 1, SIZE_SIGMA**2 + variance)
    return _observe(mean, covariance, 0.0, 1.0, value, variance) / untold


@inner
def _density(error: float, variance: float) -> float:
    return np.exp(-0.5 * error**2 / variance) / np.sqrt(2 * np.pi * variance)
