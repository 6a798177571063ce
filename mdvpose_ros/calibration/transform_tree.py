"""A small transform buffer with tf2's rules: it interpolates, and never extrapolates."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import from_quaternion, rigid

HISTORY = 10 * SECOND
MAX_FRAMES = 4096
MAX_SAMPLES = 10_000  # of one frame


class NotYet(InputError):
    """The stamp is newer than a transform on the way, which may still come."""


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    values: list[Sequence[float]] = field(default_factory=list)


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(
        self, parent: str, child: str, stamp: int, value: Sequence[float], static: bool = False
    ) -> None:
        """`value` is `parent_from_child`: x, y, z, then a quaternion's x, y, z, w."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if not parent or not child or parent == child:
            raise InputError("a transform needs two different frame names")
        if not math.isfinite(sum(value)) or abs(sum(q * q for q in value[3:]) - 1) >= 0.01:
            raise InputError("a transform is not finite, or its quaternion is not a unit one")
        link = self._links.get(child)
        if link is None and len(self._links) >= MAX_FRAMES:
            raise InputError(f"tf has over {MAX_FRAMES} frames")
        # A stamp far in the past starts afresh: a bag has looped, or one stamp was far ahead.
        afresh = static or link is None or link.static or stamp < link.stamps[-1] - HISTORY
        if link is None or afresh or link.parent != parent:
            link = self._links[child] = _Link(parent, static)
        index = bisect.bisect(link.stamps, stamp)
        link.stamps.insert(index, stamp)
        link.values.insert(index, value)
        old = bisect.bisect_left(link.stamps, link.stamps[-1] - HISTORY)
        old = max(old, len(link.stamps) - MAX_SAMPLES)
        del link.stamps[:old], link.values[:old]

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """`target_from_source` (4, 4) at `stamp`."""
        up, down = self.ancestors(source), self.ancestors(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise InputError(f"tf does not connect {source!r} to {target!r}")
        from_source, from_target = np.eye(4), np.eye(4)
        for frame in up[: up.index(common)]:
            from_source = self._at(frame, stamp) @ from_source
        for frame in down[: down.index(common)]:
            from_target = self._at(frame, stamp) @ from_target
        back = from_target[:3, :3].T
        return rigid(back @ from_source[:3, :3], back @ (from_source - from_target)[:3, 3])

    def ancestors(self, frame: str) -> list[str]:
        """The frame itself, its parent, and so on to the root."""
        frame = frame.lstrip("/")
        chain = {frame: None}
        while frame in self._links:
            frame = self._links[frame].parent
            if frame in chain:
                raise InputError(f"tf has a loop through {frame!r}")
            chain[frame] = None
        return list(chain)

    def _at(self, frame: str, stamp: int) -> Array:
        link = self._links[frame]
        index = 0 if link.static else bisect.bisect_left(link.stamps, stamp)
        if index == len(link.stamps):
            late = NotYet if stamp - link.stamps[-1] < SECOND else InputError
            raise late(f"tf for {frame!r} is older than the image")
        value = np.array(link.values[index], float)
        if not link.static and link.stamps[index] != stamp:
            if not index:
                raise InputError(f"tf for {frame!r} is newer than the image")
            start, end = link.stamps[index - 1 : index + 1]
            value = _between(
                np.array(link.values[index - 1]), value, (stamp - start) / (end - start)
            )
        return rigid(from_quaternion(value[3:]), value[:3])


def _between(start: Array, end: Array, share: float) -> Array:
    cosine = float(start[3:] @ end[3:])
    turns, shares = np.arccos(min(abs(cosine), 1)) / np.pi, np.array([1 - share, share])
    first, second = shares * np.sinc(shares * turns)  # spherical weights, up to a common factor
    quaternion = first * start[3:] + math.copysign(second, cosine) * end[3:]
    return np.concatenate([start[:3] + share * (end[:3] - start[:3]), quaternion])
