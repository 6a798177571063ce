"""How likely a track is to be a person, and not a poster or a reflection."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.fuse.world import Place

# Log-odds: with one view, for each further one, and for each camera that should see but does not.
ONE_VIEW, WITNESS, DENIAL, UNSEEN = 2.2, 1.6, -1.9, -3.0
GAIN = 0.08  # per tick
MIN_PIXELS = 80  # of a person's height, for a camera's silence to count
MARGIN = 0.85  # of the field of view, likewise


def existence(person: Person, place: Place | None, cameras: Collection[Camera], now: int) -> float:
    """Cameras cannot tell absence from occlusion, so denials count only against a lone view."""
    witnesses = {view.camera for view in person.current}
    odds = ONE_VIEW + WITNESS * min(len(witnesses) - 1, 2) if witnesses else UNSEEN
    if place and len(witnesses) == 1:
        values, axes = np.linalg.eigh(place.covariance[:3, :3])
        ends = place.mean[:3] + np.outer([-1, 1], axes[:, 2] * np.sqrt(values[2]))
        for camera in cameras:
            if camera.pose and camera not in witnesses and now - camera.heard < SECOND // 2:
                matrix = camera.pose.world_from_camera
                x, y, z = ((ends - matrix[:3, 3]) @ matrix[:3, :3]).T
                inside = (np.abs([x, y]) < MARGIN * camera.half_view[:, None] * z).all()
                odds += DENIAL * (inside and camera.focal * 1.7 > MIN_PIXELS * z.max())
    person.odds += GAIN * (max(odds, -4) - person.odds)
    return float(1 / (1 + np.exp(-person.odds)))
