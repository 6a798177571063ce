"""How likely a track is to be a person, and not a poster or a reflection."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.fuse.world import Place
from mdvpose_ros.geometry import triples as t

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
        reach = axes[:, 2] * math.sqrt(abs(values[2]))
        ends = (place.mean[:3] - reach).tolist(), (place.mean[:3] + reach).tolist()
        for camera in cameras:
            if camera not in witnesses and now - camera.heard < SECOND // 2:
                odds += DENIAL * all(_in_sight(end, camera) for end in ends)
    person.odds += GAIN * (max(odds, -4) - person.odds)
    return 1 / (1 + math.exp(-person.odds))


def _in_sight(point: t.Vector, camera: Camera) -> bool:
    if not camera.pose:
        return False
    *axes, origin = camera.pose.world_from_camera[:3].T.tolist()
    x, y, z = (t.dot(axis, t.plus(point, origin, -1)) for axis in axes)
    across, down = camera.half_view
    inside = abs(x) < MARGIN * across * z and abs(y) < MARGIN * down * z
    return inside and camera.focal * 1.7 > MIN_PIXELS * z
