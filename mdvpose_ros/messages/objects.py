"""People as the objects of a driving stack: upright shapes that move in the world frame."""

from __future__ import annotations

import uuid
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.messages.roster import Roster

FLESH = 0.1  # metres around the joints, which also reaches from the ankle to the sole
HEAD = 0.03  # metres above the highest joint
SURE_HEADING = 0.5  # radians of sigma
STILL = 0.5  # m/s that the speed must stay under by two sigmas
# Metres and radians that no number of views removes: each detector has its own idea of where hips
# and shoulders are, and other sensors see a body's middle, not its pelvis.
CENTRE_SIGMA, FACING_SIGMA = 0.05, 0.1
# What is not measured is told as zero, with a sigma that covers what people do.
TILT_SIGMA, TURNING_SIGMA, ACCELERATION_SIGMA = 0.1, 2.0, 2.0
ACCELERATION_COVARIANCE = np.eye(6).ravel() * ACCELERATION_SIGMA**2
_UUIDS = uuid.UUID("6f1b0a52-3c1e-4d7a-9a55-6d6476706f73")


class Pedestrian(NamedTuple):
    id: int
    existence: float
    pose: list[float]  # x, y, z of the shape's centre, then its heading as a quaternion
    pose_covariance: Array  # (36,) along the world's axes
    heading_known: bool
    size: list[float]  # of a box along the heading
    diameter: float  # of a cylinder of the same height
    velocity: list[float]  # ahead, to the left and up
    twist_covariance: Array  # (36,) along those axes
    still: bool

    @property
    def uuid(self) -> bytes:
        """Hashed, because Autoware's tools show only the first digits."""
        return uuid.uuid5(_UUIDS, str(self.id)).bytes


def pedestrians(roster: Roster) -> list[Pedestrian]:
    """Those in the world frame. Each shape stands around the pelvis and holds every joint."""
    scene = roster.scene
    chosen = [i for i, p in enumerate(scene.people) if p.frame == scene.world and not p.relative]
    if not chosen:
        return []
    of = {name: values[chosen] for name, values in roster.measures.items()}
    joints, heading, count = of["joints"], of["heading"], len(chosen)
    world_from_own = np.zeros((count, 3, 3))
    world_from_own[:, 0, 0] = world_from_own[:, 1, 1] = np.cos(heading)
    world_from_own[:, 1, 0], world_from_own[:, 0, 1] = np.sin(heading), -np.sin(heading)
    world_from_own[:, 2, 2] = 1

    around = ((joints - joints[:, :1]) @ world_from_own)[..., :2]
    low, high = joints[..., 2].min(1) - FLESH, joints[..., 2].max(1) + HEAD
    size = np.column_stack([2 * (np.abs(around).max(1) + FLESH), high - low])
    diameter = 2 * (np.linalg.norm(around, axis=2).max(1) + FLESH)
    pose = np.zeros((count, 7))
    pose[:, :2], pose[:, 2] = joints[:, 0, :2], (low + high) / 2
    pose[:, 5], pose[:, 6] = np.sin(heading / 2), np.cos(heading / 2)
    pose_covariance = _with_angles(of["covariance"][:, 0] + CENTRE_SIGMA**2 * np.eye(3), TILT_SIGMA)
    pose_covariance[:, 35] = of["heading_sigma"] ** 2 + FACING_SIGMA**2

    velocity = (of["velocity"][:, None] @ world_from_own)[:, 0]
    spread = world_from_own.swapaxes(1, 2) @ of["velocity_covariance"] @ world_from_own
    sigma = np.sqrt(np.abs(np.maximum(spread[:, 0, 0], spread[:, 1, 1])))
    still = np.hypot(velocity[:, 0], velocity[:, 1]) + 2 * sigma < STILL
    columns = (
        [scene.people[i].id for i in chosen],
        of["existence"].tolist(),
        pose.tolist(),
        pose_covariance,
        (of["heading_sigma"] < SURE_HEADING).tolist(),
        size.tolist(),
        diameter.tolist(),
        velocity.tolist(),
        _with_angles(spread, TURNING_SIGMA),
        still.tolist(),
    )
    return [Pedestrian(*row) for row in zip(*columns, strict=True)]


def _with_angles(linear: Array, sigma: float) -> Array:
    """(P, 3, 3) to ROS's (P, 36)."""
    full = np.zeros((len(linear), 6, 6))
    full[:, :3, :3], full[:, 3:, 3:] = linear, sigma**2 * np.eye(3)
    return full.reshape(-1, 36)
