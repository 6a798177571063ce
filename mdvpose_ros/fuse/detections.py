"""The detections of a frame that can be lifted."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array, Floats3, Ints1
from mdvpose_ros.frame import Frame
from mdvpose_ros.lift.sequences import MIN_KEYPOINTS
from mdvpose_ros.numerics.compiled import kernel
from mdvpose_ros.skeleton import layout_named

MAX_RANGE = 300.0  # metres
MIN_SPREAD_PIXELS = 2.0


def usable(frame: Frame) -> Array:
    """COCO keypoints (P, 17, 3), zero where missing, left to right so that order has no effect."""
    focal = frame.intrinsics.focal if frame.intrinsics else 0.0
    people, (width, height) = np.ascontiguousarray(frame.people, float), frame.size
    source = np.asarray(layout_named(frame.layout)[1])
    least = max(MIN_SPREAD_PIXELS, 0.7 * focal / MAX_RANGE)
    return _usable(people, source, float(width), float(height), least)


@kernel
def _usable(people: Floats3, source: Ints1, width: float, height: float, least: float) -> Array:
    found, middles, count = np.zeros((len(people), 17, 3)), np.empty((len(people), 2)), 0
    for person in people:
        seen, across, down, extent = 0, 0.0, 0.0, 0.0
        for j in range(17):
            x, y, score = person[source[j], 0], person[source[j], 1], person[source[j], 2]
            near = abs(x - width / 2) <= 1.5 * width and abs(y - height / 2) <= 1.5 * height
            # Some detectors pin what is out of view to the edge of the image.
            pinned = min(abs(x), abs(y)) < 0.01
            pinned |= min(abs(x - width + 0.5), abs(y - height + 0.5)) < 0.51
            if source[j] < 0 or pinned or not (near and 0 < score < np.inf):
                x = y = score = 0.0
            found[count, j, 0], found[count, j, 1], found[count, j, 2] = x, y, min(score, 1.0)
            seen, across, down = seen + (score > 0), across + x, down + y
        across, down = across / seen, down / seen
        for x, y, score in found[count]:
            if score > 0:
                extent = max(extent, abs(x - across), abs(y - down))
        if seen >= MIN_KEYPOINTS and extent >= least:
            middles[count, 0], middles[count, 1] = across, down
            count += 1
    ordered = np.empty((count, 17, 3))
    for index in range(count):
        rank, own = 0, (middles[index, 0], middles[index, 1], index)
        for other in range(count):
            rank += (middles[other, 0], middles[other, 1], other) < own
        for j in range(17):
            for axis in range(3):
                ordered[rank, j, axis] = found[index, j, axis]
    return ordered
