"""What the trainer learns from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.lift.sequences import Sequences


@dataclass
class Batch:
    """Groups of `views` consecutive sequences show one person, queried at the same times."""

    sequences: Sequences
    views: int
    valid: Array  # (B, Q) whether the query counts
    shape: Array | None  # (B, Q, 17, 3) as in Estimate; None without 3D labels
    centre: Array | None  # (B, Q, 3) as the sequences' rays, guessed or not, would place it


class Source(Protocol):
    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        """Draw `count` groups of views."""
