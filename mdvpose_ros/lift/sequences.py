"""What both lifting networks take."""

from __future__ import annotations

from dataclasses import dataclass

from mdvpose_ros.arrays import Array

MIN_KEYPOINTS = 3  # a frame with fewer counts as absent


@dataclass
class Sequences:
    """B runs of T frames of one person in one camera, and the Q times to lift each at."""

    pixels: Array  # (B, T, 17, 2) COCO keypoints
    size: Array  # (B, 2) image width and height
    rays: Array  # (B, T, 17, 3) unit vectors in the optical frame
    scores: Array  # (B, T, 17), zero where missing
    times: Array  # (B, T) seconds, rising
    calibrated: Array  # (B,) whether the rays come from real intrinsics or a guess
    up: Array  # (B, T, 3) the world's up in the optical frame, zero where unknown
    queries: Array  # (B, Q) seconds
    newest: Array  # (B, Q) the last frame that each query may use
    h36m: Array | None = None  # (B, T, 17, 3) pixels and scores, where data come in that layout


def present(scores: Array) -> Array:
    """Whether frames with these `scores` (..., 17) show enough of the person to count."""
    return (scores > 0).sum(-1) >= MIN_KEYPOINTS
