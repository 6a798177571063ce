"""A library of 3D motion that can be read at any time, between its frames too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError


@dataclass(frozen=True)
class Clip:
    name: str
    split: str
    points: Array  # (T, 22, 3) metres, z up: see sim.bodies
    rate: float


class Motion:
    def __init__(self, clips: Sequence[Clip]) -> None:
        clips = [clip for clip in clips if len(clip.points) >= 4]
        if not clips:
            raise InputError("no motion clip of at least 4 frames was found")
        points = np.concatenate([clip.points for clip in clips], dtype=np.float32)
        self.points = np.ascontiguousarray(points)  # files may be stored in Fortran order
        self.frames = np.array([len(clip.points) for clip in clips])
        self.first = np.cumsum(self.frames) - self.frames
        self.rate = np.array([clip.rate for clip in clips])
        self.seconds = (self.frames - 1) / self.rate
        self._odds = np.cumsum(np.concatenate([_interest(clip) for clip in clips]))

    def choose(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Clips (count,) and moments in them in seconds. Lively moments come up more often."""
        frame = np.searchsorted(self._odds, rng.random(count) * self._odds[-1])
        clip = np.searchsorted(self.first, frame, "right") - 1
        return clip, (frame - self.first[clip]) / self.rate[clip]

    def at(self, clip: Array, seconds: Array) -> Array:
        """Points (B, T, 22, 3) of clips (B,) at (B, T) seconds. A clip bounces off its ends."""
        last = self.frames[clip, None] - 1
        position = last - np.abs(seconds * self.rate[clip, None] % (2 * last) - last)
        index = position.astype(int)
        t = (position - index).astype(np.float32)[..., None] ** np.arange(4, dtype=np.float32)
        around = (index[..., None] + np.arange(-1, 3)).clip(0, last[..., None])
        rows = self.points.reshape(len(self.points), -1)[self.first[clip, None, None] + around]
        return ((t @ _CATMULL_ROM)[..., None, :] @ rows).reshape(*seconds.shape, -1, 3)


_CATMULL_ROM = (
    np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]], np.float32) / 2
)


def _interest(clip: Clip) -> Array:
    """Each frame's share of training. Most motion capture is people standing about."""
    pose = clip.points[:, :17] - clip.points[:, :1]
    speed = np.linalg.norm(np.gradient(pose, axis=0), axis=-1).mean(-1) * clip.rate
    return (0.25 + np.minimum(speed, 1.0)).astype(float) / clip.rate


def z_up(points: Array) -> Array:
    """Turn (..., 3) from a right-handed frame with y up."""
    return points[..., [2, 0, 1]]
