"""What the pipeline gives each tick."""

from __future__ import annotations

from dataclasses import dataclass, field

from mdvpose_ros.arrays import Array
from mdvpose_ros.sync.health import Health

ROOT = "mdvpose"
# The numbers of a skeleton, under the same names in the message and in the stream.
MEASURES = (
    *("joints", "covariance", "velocity", "velocity_covariance"),
    *("heading", "heading_sigma", "height", "height_sigma", "existence"),
)


def camera_frame(camera: str) -> str:
    """Our name for a camera's optical frame."""
    return f"{ROOT}/{camera}"


@dataclass(frozen=True, eq=False)
class Skeleton:
    id: int  # never reused
    frame: str  # the world's, or else a `camera_frame`
    joints: Array  # (17, 3) metres
    covariance: Array  # (17, 3, 3)
    views: tuple[str, ...]  # the cameras that contributed
    relative: bool  # whether `frame` is a camera's, which may itself be moving
    velocity: Array  # (3,) m/s in `frame`
    velocity_covariance: Array  # (3, 3)
    heading: float  # radians, anticlockwise from above: from the world's x, or the optical axis
    heading_sigma: float
    height: float  # metres, if they stood upright
    height_sigma: float
    existence: float  # the probability that this is a person

    @property
    def position(self) -> Array:
        """Of the pelvis. Its covariance is `covariance[0]`."""
        return self.joints[0]


@dataclass(frozen=True, eq=False)
class Scene:
    stamp: int
    people: tuple[Skeleton, ...]
    cameras: tuple[str, ...]  # those that are alive
    suspects: tuple[str, ...]  # those whose reported pose disagrees with the people that they see
    world: str | None  # the frame that the root is fixed in, if a camera has a pose
    root_from: dict[str, Array]  # (4, 4) for each frame that can be placed in the root
    health: tuple[Health, ...] = ()  # as the tick gave it
    faults: dict[str, str] = field(default_factory=dict)  # by camera: cause and consequence
    # By camera, where known: tangents (2,) from the optical axis to the image's sides and top.
    half_views: dict[str, Array] = field(default_factory=dict)

    def in_root(self, person: Skeleton) -> Array | None:
        """A person's joints in the root frame, or None if they are unplaced."""
        matrix = self.root_from.get(person.frame)
        return None if matrix is None else person.joints @ matrix[:3, :3].T + matrix[:3, 3]
