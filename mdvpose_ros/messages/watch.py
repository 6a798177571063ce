"""Whether an empty list of objects would be true: "nobody there" differs from "cannot see"."""

from __future__ import annotations

from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.views import COAST
from mdvpose_ros.scene import Scene, camera_frame

FIRST_LOOK = SECOND  # the longest that a person in plain view waits to be reported
INTERVALS = 1.3  # of a slow camera's pause: a little less than its people outlast


class Watch:
    def __init__(self) -> None:
        self._since: int | None = None
        self._last: dict[str, tuple[int, int]] = {}  # by camera: frames used, and when that rose
        self.trouble = ""  # why not, unless it is only too early to say

    def vouches(self, scene: Scene) -> bool:
        """Call it on every tick."""
        looking, self.trouble = self._looking(scene), ""
        if not looking:
            self.trouble = "no camera gives frames"
        elif not scene.world or not any(camera_frame(c) in scene.root_from for c in looking):
            self.trouble = "no live camera has a pose in the world frame"
        if self.trouble:
            self._since = None
            return False
        if self._since is None or scene.stamp < self._since:
            self._since = scene.stamp
        if any(person.relative for person in scene.people):
            self.trouble = "someone is seen who has no place in the world frame"
        return not self.trouble and scene.stamp - self._since >= FIRST_LOOK

    def _looking(self, scene: Scene) -> list[str]:
        """A camera that stops is listed as alive for longer than its people are reported."""
        before, self._last, looking = self._last, {}, []
        for health in scene.health:
            used, heard = before.get(health.camera, (0, 0))
            if used != health.used:
                heard = scene.stamp
            self._last[health.camera] = health.used, heard
            patience = max(COAST, INTERVALS * SECOND / health.rate) if health.rate else COAST
            if health.camera in scene.cameras and 0 <= scene.stamp - heard <= patience:
                looking.append(health.camera)
        return looking
