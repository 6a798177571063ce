"""From one camera's images to keypoints: follow known people, and search a little for more.

The search's budget is counted in model calls and in the images' own time, so a run repeats exactly.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.search import Search
from mdvpose_ros.detect.stages import Crop, Estimator, Finder, Found
from mdvpose_ros.frame import SECOND
from mdvpose_ros.skeleton import layout_named

# Finder calls a second, at most in one image, and in the first image.
SEARCH_RATE, MOST_CALLS, FIRST_CALLS = 30, 3, 48
# Most false finds are scenery, so both models must be surer of someone who does not move.
STILL_SCORE, STILL_PRESENCE = 0.65, 0.995
CHECKS = 2  # candidates checked for each finder call
ADMIT, REGAIN, KEEP = 0.9, 0.6, 0.3  # presence to be followed: at first, after a loss, and still
SECOND_LOOK = 0.12  # of a crop's reach: if the person was this far off it, look again
SAME_PERSON = 0.2  # mean distance of two sets of keypoints, over a crop's reach
MIN_REACH = 20  # pixels
PATIENCE = 5  # images until someone is established
LOST_S = 0.5  # how long they are then looked for


@dataclass
class _Followed:
    crop: Crop
    velocity: Array = field(default_factory=lambda: np.zeros(2))  # pixels a second
    missed: int = 0
    seen: int = 1


class Detector:
    def __init__(
        self, finder: Finder, estimator: Estimator, max_people: int = 12, search: float = 1
    ) -> None:
        self._finder, self._estimator, self.layout = finder, estimator, estimator.layout
        self._max_people, self._effort = max_people, search
        self._followed: list[_Followed] = []
        self._search: Search | None = None
        self._stamp, self._credit = 0, 0.0

    def __call__(self, image: Array, stamp: int) -> Array:
        """Keypoints (people, joints, 3) in an RGB image of the same camera as the last."""
        seconds, self._stamp = min(max((stamp - self._stamp) / SECOND, 0.004), 0.5), stamp
        self._credit = min(
            self._credit + self._effort * SEARCH_RATE * seconds, max(self._effort * MOST_CALLS, 1)
        )
        if not self._search or self._search.size != image.shape[1::-1]:
            self._search, self._followed = Search(image.shape[1::-1], self._finder.tile), []
            self._credit = max(self._effort * FIRST_CALLS, 1)
        found = self._follow(image, self._search.watch(image), seconds)
        if len(found) < self._max_people:
            calls = int(self._credit + 1e-3)
            self._credit -= calls
            self._admit(image, self._search, calls, found)
        return np.reshape([each.keypoints for each in found], (-1, layout_named(self.layout)[0], 3))

    def _follow(self, image: Array, shift: Array, seconds: float) -> list[Found]:
        followed = sorted(self._followed, key=lambda person: (person.missed, -person.seen))
        crops = [Crop(p.crop.centre + shift + p.velocity * seconds, p.crop.up) for p in followed]
        found: list[Found] = []
        self._followed = []
        for person, crop, new in zip(
            followed, crops, self._look(image, crops, SECOND_LOOK), strict=True
        ):
            if self._fits(
                new, ADMIT if person.seen < PATIENCE else REGAIN if person.missed else KEEP, found
            ):
                person.velocity = person.velocity + 0.4 * (new.crop.centre - crop.centre) / max(
                    seconds, 0.03
                )
                person.crop, person.missed, person.seen = new.crop, 0, person.seen + 1
                found.append(new)
            else:
                person.crop, person.missed = crop, person.missed + 1
            if person.missed <= min(LOST_S / seconds, person.seen // 2):
                self._followed.append(person)
        return found

    def _admit(self, image: Array, search: Search, calls: int, found: list[Found]) -> None:
        regions = search.regions(calls, [each.crop for each in found])
        crops: list[Crop] = []
        for crop, score in sorted(
            (c for r in regions for c in self._finder.find(image, r)), key=lambda c: -c[1]
        ):
            if score < STILL_SCORE and not search.moves(crop):
                continue
            others = [*crops, *(each.crop for each in found)]
            if crop.reach >= MIN_REACH and not any(_overlap(crop, other) for other in others):
                crops.append(crop)
        others = [*crops, *(each.crop for each in found)]
        shapes = [s for s in search.shapes() if not any(_overlap(s, other) for other in others)]
        shapes = [s for s in shapes if not any(_limb(s, each.crop) for each in found)]
        crops = (crops + shapes[: (calls + 1) // 2])[: CHECKS * calls]
        for new in self._look(image, crops, 0):  # these crops are rough
            if self._fits(new, ADMIT if search.moves(new.crop) else STILL_PRESENCE, found):
                found.append(new)
                self._followed = [
                    p for p in self._followed if not (p.missed and _overlap(p.crop, new.crop))
                ]
                self._followed.append(_Followed(new.crop))

    def _look(self, image: Array, crops: list[Crop], tolerance: float) -> list[Found]:
        found = self._estimator.estimate(image, crops)
        again = [
            index
            for index, (crop, new) in enumerate(zip(crops, found, strict=True))
            if new.presence > KEEP / 2
            and max(np.hypot(*(new.crop.centre - crop.centre)), np.hypot(*(new.crop.up - crop.up)))
            > tolerance * crop.reach
        ]
        for index, new in zip(
            again, self._estimator.estimate(image, [found[i].crop for i in again]), strict=True
        ):
            found[index] = new
        return found

    def _fits(self, new: Found, presence: float, found: list[Found]) -> bool:
        """Whether this is someone, and someone else."""
        if new.presence < presence or new.crop.reach < MIN_REACH or len(found) >= self._max_people:
            return False
        if presence >= ADMIT and any(_part_of(new, other) for other in found):
            return False
        gaps = (
            np.linalg.norm((new.keypoints - other.keypoints)[:, :2], axis=1).mean()
            for other in found
        )
        return (new.keypoints[:, 2] > 0.3).sum() >= 5 and all(
            gap > SAME_PERSON * new.crop.reach for gap in gaps
        )


def _overlap(one: Crop, other: Crop) -> bool:
    offset = np.abs(one.centre - other.centre) / max(one.reach, other.reach)
    return bool(offset[0] < 0.2 and offset[1] < 0.6)


def _limb(patch: Crop, person: Crop) -> bool:
    """Whether a patch of motion may be that person's arm or leg."""
    within = np.hypot(*(patch.centre - person.centre)) < person.reach
    return bool(within and patch.reach < 0.5 * person.reach)


def _part_of(new: Found, other: Found) -> bool:
    """Whether a new find was made out of someone else's legs or arm."""
    own = new.keypoints[new.keypoints[:, 2] > 0, None, :2]
    theirs = other.keypoints[:, :2]
    theirs = ((theirs[:, None] + theirs) / 2).reshape(-1, 2)  # points all over the body
    close = np.linalg.norm(own - theirs, axis=-1).min(1) < 0.08 * other.crop.reach
    return bool(close.sum() > 0.7 * len(close))
