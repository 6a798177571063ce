"""Skeletons out of a bag: one of `mdvpose process`, or one recorded from the nodes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.rotations import from_quaternion, rigid
from mdvpose_ros.messages.reading import read_pose, stamp_of
from mdvpose_ros.recordings.bags import Bag
from mdvpose_ros.recordings.survey import SKELETONS, TF, Survey
from mdvpose_ros.results.moments import Moment, Told, moment
from mdvpose_ros.scene import ROOT


def read_bag(path: Path) -> Iterator[Moment]:
    with Bag(path) as bag:
        survey = Survey(bag.types)
        if len(topics := survey.topics(SKELETONS)) != 1:
            raise InputError(f"{path} needs one topic of skeletons; `mdvpose process` makes them")
        poses: dict[int, dict[str, Array]] = {}  # by stamp: a tick's tf may come before or after it
        last = None
        for record in bag.records([*topics, *survey.topics(TF)]):
            message = record.message()
            if record.type == SKELETONS:
                if last:
                    yield _moment(last, poses)
                last, poses = message, dict(list(poses.items())[-8:])
                continue
            for item in message.transforms:
                if item.header.frame_id == ROOT and item.child_frame_id.startswith(f"{ROOT}/"):
                    values = np.array(
                        read_pose(item.transform.translation, item.transform.rotation)
                    )
                    matrix = rigid(from_quaternion(values[3:]), values[:3])
                    poses.setdefault(stamp_of(item), {})[item.child_frame_id] = matrix
        if last:
            yield _moment(last, poses)


def _moment(message: Any, poses: dict[int, dict[str, Array]]) -> Moment:
    try:
        parts = message.ids.tolist(), message.frames, message.relative
        people = list(map(Told._make, zip(*parts, message.joints.reshape(-1, 17, 3), strict=True)))
    except ValueError:
        raise InputError("a message of skeletons has arrays of unequal length") from None
    return moment(stamp_of(message), people, poses.get(stamp_of(message), {}))
