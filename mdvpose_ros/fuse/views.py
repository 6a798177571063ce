"""What is known of each camera, and of each view: one person followed in one camera's image."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field

from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.skeleton import STANDARD_HEIGHT

COAST = 3 * SECOND // 10  # an unseen person is published for this long
REMEMBER = 2 * SECOND  # and can be picked up again for this long
MIN_PIXELS, MARGIN = 80, 0.85  # of a height and of the field of view, for detection to be likely


@dataclass(eq=False, slots=True)
class Camera:
    name: str
    stamp: int = -1  # of its last frame
    before: int = 0  # the stamp of the frame before
    heard: int = 0  # the tick that brought it
    reported: CameraPose | None = None  # only if it is in our world
    pose: CameraPose | None = None  # the same, unless it is disowned
    calibrated: bool = False
    moves: bool = False  # whether its pose has ever changed
    suspect: int = 0  # since when its pose has not been believed
    disowned: int = 0  # when its pose was last seen to be too wrong to use
    odd: float = 0.0  # the share of its recent detections that look like no body
    garbled: bool = False  # whether that share is too high
    strain: float = 0.0  # how surprising its frames are, in squared sigmas
    size: tuple[int, int] = (0, 0)
    focal: float = 0.0
    half_view: tuple[float, float] = (0.0, 0.0)  # tangents, to the nearer edges
    interval: float = 0  # usual nanoseconds between frames
    patience: int = COAST  # how long its views last unseen: at least until its next frame
    views: list[View] = field(default_factory=list)
    retired: list[View] = field(default_factory=list)

    def hear(self, frame: Frame, pose: CameraPose | None, now: int) -> None:
        if self.stamp >= 0:
            gap = min(frame.stamp - self.stamp, SECOND)
            self.interval += (gap - self.interval) * (0.1 if self.interval else 1)
            self.patience = max(COAST, round(1.5 * self.interval))
        self.before = self.stamp if self.stamp >= 0 else frame.stamp
        self.stamp, self.heard, self.size = frame.stamp, now, frame.size
        if self.pose and pose and not self.moves:
            old, new = self.pose.world_from_camera, pose.world_from_camera
            self.moves = old.tobytes() != new.tobytes() and abs(old - new).max() > 1e-6
        self.reported, self.pose = pose, None if self.disowned else pose
        self.calibrated = frame.intrinsics is not None
        if frame.intrinsics:
            (focal, _, cx), (_, _, cy), _ = frame.intrinsics.matrix.tolist()
            (width, height), self.focal = frame.size, focal
            self.half_view = min(cx, width - cx) / focal, min(cy, height - cy) / focal

    def should_see(self, point: Sequence[float], now: int) -> bool:
        """Whether it would detect a person at a world `point`, if nothing stood in the way."""
        if not self.pose or self.garbled or now - self.heard >= SECOND // 2:
            return False
        *axes, origin = self.pose.world_from_camera[:3].T.tolist()
        offset = [there - here for there, here in zip(point, origin, strict=True)]
        x, y, z = (sum(map(operator.mul, axis, offset)) for axis in axes)
        inside = abs(x) < MARGIN * self.half_view[0] * z and abs(y) < MARGIN * self.half_view[1] * z
        return inside and self.focal * STANDARD_HEIGHT > MIN_PIXELS * z

    def disown(self, now: int) -> None:
        """End the views that were placed by its pose. New ones will do without."""
        self.disowned, self.suspect, self.strain, self.pose = now, 0, 0.0, None
        for view in list(self.views):
            self.retire(view)

    def retire(self, view: View) -> None:
        self.views.remove(view)
        self.retired.append(view)
        view.ended = True


@dataclass(eq=False, slots=True)
class View:
    key: int
    trail: int  # its row in the table of `trails`
    camera: Camera
    stamp: int
    heard: int = 0
    pose: CameraPose | None = None  # the camera's, at `stamp`
    frames: int = 0
    swapped: bool = False  # whether the detector has left and right the wrong way round
    odd: float = 0.0  # the share of its recent frames that look like no body
    ended: bool = False

    @property
    def current(self) -> bool:
        """Whether it was in one of its camera's last two frames."""
        return self.stamp >= self.camera.before
