"""What every kind of result file can tell of one tick, and so what can be drawn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_METRES
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL, rigid
from mdvpose_ros.scene import ROOT


class Told(NamedTuple):
    id: int
    frame: str
    relative: bool
    joints: Array  # (17, 3) in `frame`


class Moment(NamedTuple):
    stamp: int
    people: dict[int, Array]  # by id: joints (17, 3), z up
    cameras: list[Array]  # poses (4, 4) in the same frame
    unplaced: int = 0  # people who are not in that frame


def moment(stamp: int, told: Iterable[Told], root_from: Mapping[str, Array]) -> Moment:
    """Without `root_from`, the frame is the world's, or else that of one camera, taken as level."""
    people, frames = list(told), dict(root_from)
    if not all(
        (np.abs(each) < 10 * MAX_METRES).all()
        for each in (*(p.joints for p in people), *frames.values())
    ):
        raise InputError("a position is not finite")
    frames |= {
        person.frame: np.eye(4) for person in people if not person.relative or person.frame == ROOT
    }
    if people and not frames:
        frames[people[0].frame] = rigid(BODY_FROM_OPTICAL, np.zeros(3))
    placed = {
        person.id: person.joints @ matrix[:3, :3].T + matrix[:3, 3]
        for person in people
        if (matrix := frames.get(person.frame)) is not None
    }
    cameras = [matrix for name, matrix in frames.items() if name.startswith(f"{ROOT}/")]
    return Moment(stamp, placed, cameras, len(people) - len(placed))
