"""How likely a track is to be a person, and not a poster or a reflection."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.fuse.world import Place

# Log-odds: with one view, for each further one, and for each camera that should see but does not.
ONE_VIEW, WITNESS, DENIAL, UNSEEN = 2.2, 1.6, -1.9, -3.0
ODD = -2.5  # if no view of them looks like a body
GAIN = 0.08  # per tick


def existence(person: Person, place: Place | None, cameras: Collection[Camera], now: int) -> float:
    """Cameras cannot tell absence from occlusion, so denials count only against a lone view."""
    witnesses = {view.camera for view in person.current}
    odds = ONE_VIEW + WITNESS * min(len(witnesses) - 1, 2) if witnesses else UNSEEN
    odds += ODD * min([view.odd for view in person.current], default=0)
    if place and len(witnesses) == 1:
        values, axes = np.linalg.eigh(place.covariance[:3, :3])
        reach = axes[:, 2] * math.sqrt(abs(values[2]))
        ends = (place.mean[:3] - reach).tolist(), (place.mean[:3] + reach).tolist()
        for camera in cameras:
            if camera not in witnesses:
                odds += DENIAL * all(camera.should_see(end, now) for end in ends)
    person.odds += GAIN * (max(odds, -4) - person.odds)
    return 1 / (1 + math.exp(-person.odds))
