"""What one camera saw at one moment: the input of everything after the detector."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.skeleton import layout_named

SECOND = 1_000_000_000  # time is integer nanoseconds
MAX_PEOPLE = 256  # in one frame
MAX_NAME = 64
MAX_PIXELS = 100_000  # along a side
MAX_METRES = 1e8


@dataclass(frozen=True, eq=False)
class CameraPose:
    world_from_camera: Array  # (4, 4) of the optical frame, metres, z up
    world: str = "map"
    sigma: tuple[float, ...] = ()  # metres and radians, if the camera states them

    def __post_init__(self) -> None:
        matrix = self.world_from_camera
        if matrix.shape != (4, 4) or not (np.abs(matrix) < MAX_METRES).all():
            raise InputError("world_from_camera must be 4 x 4 and finite")
        rotation = matrix[:3, :3]
        rigid = np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.01
        if not rigid or np.linalg.det(rotation) < 0 or matrix[3].tolist() != [0, 0, 0, 1]:
            raise InputError("world_from_camera is not a rotation and a translation")
        if len(self.sigma) not in (0, 2) or not all(0 <= value < 1e3 for value in self.sigma):
            raise InputError("pose_sigma must be two numbers from 0 to 1000: metres and radians")


@dataclass(frozen=True, eq=False)
class Frame:
    camera: str
    stamp: int  # of capture
    size: tuple[int, int]  # width and height
    layout: str
    people: Array  # (P, J, 3) pixels and score; a score of zero or a NaN marks a missing joint
    intrinsics: Intrinsics | None = None
    pose: CameraPose | None = None

    def __post_init__(self) -> None:
        if not (0 < len(self.camera) <= MAX_NAME and self.camera.isprintable()):
            raise InputError(f"a camera's name must be 1 to {MAX_NAME} printable characters")
        if not 0 <= self.stamp < 2**31 * SECOND:
            raise InputError("stamp must be in seconds, from 0 to 2^31")
        if not all(0 < side <= MAX_PIXELS for side in self.size):
            raise InputError(f"size must be from 1 to {MAX_PIXELS} pixels, not {self.size}")
        joints, _ = layout_named(self.layout)
        if self.people.shape[1:] != (joints, 3):
            raise InputError(
                f"layout {self.layout} needs people of {joints} x 3, not {self.people.shape[1:]}"
            )
        if len(self.people) > MAX_PEOPLE:
            raise InputError(f"{len(self.people)} people in a frame; the limit is {MAX_PEOPLE}")
