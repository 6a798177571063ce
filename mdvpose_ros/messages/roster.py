"""A scene made ready for messages: all of it finite, its people named, their numbers stacked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.messages.body_names import BodyNames
from mdvpose_ros.scene import MEASURES, Scene, Skeleton

LARGEST = 1e30  # beyond this, a product of two numbers or a float32 may be infinite


def _stacked(people: Sequence[Skeleton]) -> dict[str, Array]:
    return {name: np.array([getattr(each, name) for each in people], float) for name in MEASURES}


_NOBODY = _stacked([])


class Roster:
    def __init__(self, scene: Scene, names: BodyNames) -> None:
        people = scene.people
        self.measures = _stacked(people) if people else _NOBODY
        self.left_out = 0  # people and frames whose numbers are not finite
        if (people or scene.root_from) and not _sound(
            *self.measures.values(), *scene.root_from.values()
        ):
            keep = [_sound(*numbers) for numbers in zip(*self.measures.values(), strict=True)]
            root_from = {frame: pose for frame, pose in scene.root_from.items() if _sound(pose)}
            self.left_out = keep.count(False) + len(scene.root_from) - len(root_from)
            self.measures = {name: values[keep] for name, values in self.measures.items()}
            scene = replace(scene, people=tuple(compress(people, keep)), root_from=root_from)
        self.scene = scene
        self.bodies = names.assign([person.id for person in scene.people], scene.stamp)

    @cached_property
    def placed(self) -> list[int]:
        """The indices of those who get tf frames: they have a name, and a place in the root."""
        return [
            index
            for index, person in enumerate(self.scene.people)
            if self.bodies[index] and person.frame in self.scene.root_from
        ]

    @cached_property
    def root_from_own(self) -> Array:
        """(P, 4, 4) for the placed."""
        scene = self.scene
        return np.reshape([scene.root_from[scene.people[i].frame] for i in self.placed], (-1, 4, 4))

    @cached_property
    def joints_in_root(self) -> Array:
        """(P, 17, 3) for the placed."""
        joints, poses = self.measures["joints"][self.placed].reshape(-1, 17, 3), self.root_from_own
        return joints @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]


def _sound(*arrays: Array) -> bool:
    return bool((np.abs(np.concatenate(arrays, axis=None)) < LARGEST).all())
