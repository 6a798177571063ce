"""Range from one view: by how large people usually are, and by where others have stood."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.horizon import ANKLE_HEIGHT, ANKLES
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.world import SIZE_SIGMA, Place

# Sizes over the standard one, as one view judges them: most people's, and everyone else's.
ADULT_SIGMA, OTHER_MEAN, OTHER_SIGMA, OTHER_SHARE = 0.055, 0.78, 0.15, 0.22
# The ground is a Gaussian process: any level, a slope, gentle hills, and kerbs. Metres.
SLOPE, HILL, HILL_LENGTH, KERB = 0.03, 0.25, 60.0, 0.04
RAISED_SHARE = 0.03  # of people who stand on something else
FOOTPRINTS, MEMORY, FOOT_GAIN = 32, 60 * SECOND, 0.15
STANDING_M, WALKING_SPEED = 0.72, 3.5  # least height of the pelvis over an ankle; most m/s


class _Footprint(NamedTuple):
    place: Array
    variance: float
    stamp: int


class Ground:
    def __init__(self) -> None:
        self._prints: dict[int, _Footprint] = {}  # by track id, newest last

    def refine(
        self, people: Sequence[Person], shapes: Array, places: list[Place], now: int
    ) -> list[Place]:
        """Sharpen the `places` of people whose `shapes` (P, 17, 3) are along the world's axes."""
        heights = {}
        for person, shape, place in zip(people, shapes, places, strict=True):
            ankle = shape[ANKLES, 2].min()
            clear = person.covariance[ANKLES].diagonal(0, 1, 2).min() < 0.05**2
            if (
                clear
                and shape[0, 2] - ankle > STANDING_M
                and np.linalg.norm(place.mean[3:5]) < WALKING_SPEED
            ):
                heights[person.id] = sole = np.array([0, 0, 1, 0, 0, 0, ankle - ANKLE_HEIGHT])
                adult = _sized(place, 1, ADULT_SIGMA)[0]
                spot = np.r_[adult.mean[:2], sole @ adult.mean]
                old = self._prints.pop(person.id, None)
                if old and now - old.stamp < SECOND:
                    spot = old.place + FOOT_GAIN * (spot - old.place)
                self._prints[person.id] = _Footprint(spot, sole @ adult.covariance @ sole, now)
        recent = [item for item in self._prints.items() if 0 <= now - item[1].stamp < MEMORY]
        self._prints = dict(recent[-max(FOOTPRINTS, len(people)) :])
        levels = self._levels()
        refined = []
        for person, place in zip(people, places, strict=True):
            sized = [_sized(place, 1, ADULT_SIGMA), _sized(place, OTHER_MEAN, OTHER_SIGMA)]
            guesses = [
                (p, odds * share)
                for (p, odds), share in zip(sized, (1 - OTHER_SHARE, OTHER_SHARE), strict=True)
            ]
            if person.id in heights and person.id in levels and len(person.posed) < 2:
                sole, (error, variance) = heights[person.id], levels[person.id]
                level = sole @ guesses[0][0].mean - error
                stood = [(_observed(p, sole, level, variance), weight) for p, weight in guesses]
                raised = [
                    (p, RAISED_SHARE * weight) for p, weight in guesses
                ]  # spread over a metre
                guesses = [(p, odds * weight) for (p, odds), weight in stood] + raised
            refined.append(_likeliest(guesses))
        return refined

    def _levels(self) -> dict[int, tuple[float, float]]:
        """Each footprint's height above the ground that the others show, and its variance."""
        if len(self._prints) < 2:
            return {}
        spots = np.array([item.place for item in self._prints.values()])
        own = np.array([item.variance for item in self._prints.values()])
        spots -= np.median(spots, 0)
        apart = ((spots[:, None, :2] - spots[:, :2]) ** 2).sum(-1)
        prior = (
            100
            + SLOPE**2 * spots[:, :2] @ spots[:, :2].T
            + HILL**2 * np.exp(-apart / (2 * HILL_LENGTH**2))
        )
        noise = own + KERB**2
        for _ in range(2):  # the second time, without those who stand out
            precision = np.linalg.inv(prior + np.diag(noise))
            variance = 1 / precision.diagonal() - noise + KERB**2
            error = precision @ spots[:, 2] / precision.diagonal()
            noise = (own + KERB**2) * np.maximum(1, error**2 / (variance + own) / 4) ** 2
        return dict(zip(self._prints, zip(error, variance, strict=True), strict=True))


def _observed(place: Place, row: Array, value: float, variance: float) -> tuple[Place, float]:
    """After learning that `row @ state` is `value`, and the likelihood of that."""
    cross = place.covariance @ row
    total, error = row @ cross + variance, value - row @ place.mean
    after = Place(
        place.mean + cross * error / total, place.covariance - np.outer(cross, cross) / total
    )
    return after, float(np.exp(-0.5 * error**2 / total) / np.sqrt(2 * np.pi * total))


def _sized(place: Place, mean: float, sigma: float) -> tuple[Place, float]:
    """With the filter's wide prior on size exchanged for a narrower one."""
    variance = 1 / (sigma**-2 - SIZE_SIGMA**-2)
    value, row = variance * (mean / sigma**2 - 1 / SIZE_SIGMA**2), np.eye(7)[6]
    after, odds = _observed(place, row, value, variance)
    untold = Place(np.ones(7), SIZE_SIGMA**2 * np.eye(7))
    return after, odds / _observed(untold, row, value, variance)[1]


def _likeliest(guesses: Sequence[tuple[Place, float]]) -> Place:
    """The best guess, with a covariance that takes in the others too."""
    weights = np.array([weight for _, weight in guesses]) + 1e-300
    best = guesses[weights.argmax()][0].mean
    spreads = [p.covariance + np.outer(p.mean - best, p.mean - best) for p, _ in guesses]
    return Place(best, np.tensordot(weights / weights.sum(), spreads, 1))
