"""Two publishers under one camera's name. Messages name no sender, so the frames must tell."""

from __future__ import annotations

import math

from mdvpose_ros.frame import SECOND, Frame

MEMORY = SECOND // 2  # the name is free once its holder has been silent for this long
# The most that one camera moves between two frames: a step, and so much more each second.
STEP_METRES, METRES_PER_S = 0.3, 60.0
STEP_RADIANS, RADIANS_PER_S = 0.2, 10.0


class Twins:
    """One change of size, layout or place is a camera's own. A change and back is two cameras."""

    def __init__(self) -> None:
        self._holder: Frame | None = None  # the last frame that was let through
        self._former: Frame | None = None  # the last before a change
        self._contested: int | None = None  # the stamp at which both were last there

    def intrudes(self, frame: Frame) -> bool:
        """Whether a frame is of another publisher than the first, which keeps the name."""
        holder, former = self._holder, self._former
        if holder and abs(frame.stamp - holder.stamp) <= MEMORY and not _follows(frame, holder):
            if self._contested is not None and abs(frame.stamp - self._contested) <= MEMORY:
                self._contested = frame.stamp
                return True
            if former and _follows(frame, former):
                self._contested = frame.stamp
            self._former = holder
        self._holder = frame
        return False


def _follows(frame: Frame, other: Frame) -> bool:
    """Whether one camera could have given both."""
    apart = abs(frame.stamp - other.stamp)
    if apart > MEMORY or (frame.size, frame.layout) != (other.size, other.layout):
        return False
    if not frame.pose or not other.pose or frame.pose is other.pose:  # tf may come and go
        return True
    seconds = apart / SECOND
    (*_, axis, place), (*_, other_axis, other_place) = (
        pose.world_from_camera.T.tolist() for pose in (frame.pose, other.pose)
    )
    return (
        math.dist(place, other_place) <= STEP_METRES + METRES_PER_S * seconds
        and math.dist(axis, other_axis) <= STEP_RADIANS + RADIANS_PER_S * seconds
    )
