"""What is known of each camera, and of each view: one person followed in one camera's image."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND, CameraPose

COAST = 3 * SECOND // 10  # an unseen person is published for this long
REMEMBER = 2 * SECOND  # and can be picked up again for this long


@dataclass(eq=False)
class Camera:
    name: str
    stamp: int  # of its last frame
    before: int = 0  # the stamp of the frame before
    heard: int = 0  # the tick that brought it
    pose: CameraPose | None = None  # only if it is in our world
    calibrated: bool = False
    moves: bool = False  # whether its pose has ever changed
    suspect: int = 0  # since when its pose has not been believed
    strain: float = 0.0  # how surprising its frames are, in squared sigmas
    focal: float = 0.0
    half_view: Array = field(default_factory=lambda: np.zeros(2))  # tangents, to the nearer edges
    interval: float = 0  # usual nanoseconds between frames
    views: list[View] = field(default_factory=list)
    retired: list[View] = field(default_factory=list)

    def retire(self, view: View) -> None:
        self.views.remove(view)
        self.retired.append(view)

    @property
    def patience(self) -> float:
        """How long its views last unseen. A slow camera's must last until its next frame."""
        return max(COAST, 1.5 * self.interval)


@dataclass(eq=False)
class View:
    key: int
    camera: Camera
    rays: Array  # (17, 3), along the world's axes if posed, so that turning does not move them
    keypoints: Array  # (17, 3) as detected
    spread: float  # radians
    stamp: int
    heard: int
    pose: CameraPose | None  # the camera's, at `stamp`
    velocity: Array = field(default_factory=lambda: np.zeros(3))  # of the rays, per second
    frames: int = 1
    miss: float = 0.35  # how far its keypoints usually are from their prediction
    # See `anchoring`: metres from the lifted limb joints to the keypoints, last and smoothed.
    difference: Array = field(default_factory=lambda: np.zeros((12, 2)))
    lean: Array = field(default_factory=lambda: np.zeros((12, 2)))
    jitter: float = 0.0
    swapped: bool = False  # whether the detector has left and right the wrong way round

    @property
    def camera_rays(self) -> Array:
        return self.rays @ self.pose.world_from_camera[:3, :3] if self.pose else self.rays

    @property
    def current(self) -> bool:
        """Whether it was in one of its camera's last two frames."""
        return self.stamp >= self.camera.before
