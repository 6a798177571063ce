"""One tracked person."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.views import Camera, View


@dataclass(eq=False, slots=True)
class Person:
    born: int
    views: list[View]  # at most one from each camera, those unseen for now too
    id: int = 0  # given when first published
    placed: int = 0  # the last tick with a frame from a camera whose pose is known
    witnessed: int = 0  # nanoseconds for which two or more posed views have agreed on them
    pending: bool = False  # may yet prove to be someone who is already tracked
    # This tick's active views, posed ones first, and what they fuse to.
    seen: list[View] = field(default_factory=list)
    shape: Array = field(default_factory=lambda: np.zeros((17, 3)))
    covariance: Array = field(default_factory=lambda: np.zeros((17, 3, 3)))
    rotations: Array = field(default_factory=lambda: np.zeros((0, 3, 3)))  # shape_from_view
    noise: float = 1.0  # how the views really scatter, over what the lifter expects
    scatter: float = 0.0  # their mean misfit, with that noise allowed for
    bones: Array = field(default_factory=lambda: np.zeros((2, 10)))  # weights, and weighted lengths
    odds: float = 0.5  # the log-odds that they exist
    trail: tuple[Camera | None, float, Array] | None = None  # last told: frame, seconds, state
    apart: set[int] = field(default_factory=set)  # ids of those seen in one image with them
    misfits: dict[View, float] = field(default_factory=dict)

    @property
    def roughness(self) -> float:
        """Views that scatter more also share more of their error, and keep it for longer."""
        return min(max(self.noise**2, 0.5), 2.5)

    @property
    def posed(self) -> list[View]:
        return [view for view in self.seen if view.pose]

    @property
    def current(self) -> list[View]:
        return [view for view in self.seen if view.stamp >= view.camera.before]
