"""What one camera saw at one moment: the input of everything after the detector."""

from __future__ import annotations

import math
from dataclasses import dataclass

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.skeleton import layout_named

SECOND = 1_000_000_000  # time is integer nanoseconds
MAX_PEOPLE = 256  # in one frame
MAX_NAME, MAX_FRAME_NAME = 64, 256
MAX_PIXELS = 100_000  # along a side
MAX_METRES = 1e8


def is_name(camera: str) -> bool:
    return 0 < len(camera) <= MAX_NAME and camera.isprintable()


def _is_rotation(x: list[float], y: list[float], z: list[float]) -> bool:
    """Whether these rows are unit vectors at right angles, in right-handed order."""
    cross = (x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0])
    dot = x[0] * y[0] + x[1] * y[1] + x[2] * y[2]
    stretch = max(abs(math.hypot(*x) - 1), abs(math.hypot(*y) - 1))
    return stretch < 0.005 and abs(dot) < 0.01 and math.dist(cross, z) < 0.02


@dataclass(frozen=True, eq=False)
class CameraPose:
    world_from_camera: Array  # (4, 4) of the optical frame, metres, z up
    world: str = "map"
    sigma: tuple[float, ...] = ()  # metres and radians, if the camera states them

    def __post_init__(self) -> None:
        # Plain floats: this runs for every message, and NumPy is slow on so few numbers.
        values = self.world_from_camera.ravel().tolist()
        if self.world_from_camera.shape != (4, 4) or not math.hypot(*values) < MAX_METRES:
            raise InputError("world_from_camera must be 4 x 4 and finite")
        if values[12:] != [0, 0, 0, 1] or not _is_rotation(values[:3], values[4:7], values[8:11]):
            raise InputError("world_from_camera is not a rotation and a translation")
        if len(self.world) > MAX_FRAME_NAME:
            raise InputError(f"world_frame has over {MAX_FRAME_NAME} characters")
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
        if not is_name(self.camera):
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
