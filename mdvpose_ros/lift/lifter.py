"""The interface of a lifter at run time: frames of 2D tracks in, poses at any time out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mdvpose_ros.arrays import Array

LIMB_SPEED = 1.0  # m/s: how fast doubt grows beyond the time that a lifter can predict


@dataclass
class Sightings:
    """One new frame for each of N different tracks."""

    tracks: Array  # (N,) integer keys
    stamps: Array  # (N,) integer nanoseconds
    pixels: Array  # (N, 17, 2) COCO keypoints
    size: Array  # (N, 2)
    rays: Array  # (N, 17, 3)
    scores: Array  # (N, 17)
    calibrated: Array  # (N,)
    up: Array  # (N, 3), zero where unknown


class Lifted(NamedTuple):
    """N poses in NumPy, with the fields of `Estimate`."""

    shape: Array
    sigma: Array
    centre: Array
    centre_sigma: Array

    @staticmethod
    def unpacked(rows: Array) -> Lifted:
        """From (N, 90), with the fields side by side."""
        return Lifted(
            rows[:, :51].astype(float).reshape(-1, 17, 3),
            rows[:, 51:85].astype(float).reshape(-1, 17, 2),
            rows[:, 85:88].astype(float),
            rows[:, 88:].astype(float),
        )


class Lifter(Protocol):
    def observe(self, sightings: Sightings) -> None:
        """Add frames. A track begins with its first frame, and its stamps must rise."""

    def query(self, tracks: Sequence[int], stamps: Array) -> Lifted:
        """The poses of N known tracks, at least one, at `stamps` (N,) in nanoseconds."""

    def forget(self, tracks: Sequence[int]) -> None:
        """Free what is kept for tracks that have ended."""
