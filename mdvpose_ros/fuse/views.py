"""What is known of each camera, and of each view: one person followed in one camera's image."""

from __future__ import annotations

from dataclasses import dataclass, field

from mdvpose_ros.frame import SECOND, CameraPose, Frame

COAST = 3 * SECOND // 10  # an unseen person is published for this long
REMEMBER = 2 * SECOND  # and can be picked up again for this long


@dataclass(eq=False, slots=True)
class Camera:
    name: str
    stamp: int = -1  # of its last frame
    before: int = 0  # the stamp of the frame before
    heard: int = 0  # the tick that brought it
    pose: CameraPose | None = None  # only if it is in our world
    calibrated: bool = False
    moves: bool = False  # whether its pose has ever changed
    suspect: int = 0  # since when its pose has not been believed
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
        self.pose, self.calibrated = pose, frame.intrinsics is not None
        if frame.intrinsics:
            (focal, _, cx), (_, _, cy), _ = frame.intrinsics.matrix.tolist()
            (width, height), self.focal = frame.size, focal
            self.half_view = min(cx, width - cx) / focal, min(cy, height - cy) / focal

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
    ended: bool = False

    @property
    def current(self) -> bool:
        """Whether it was in one of its camera's last two frames."""
        return self.stamp >= self.camera.before
