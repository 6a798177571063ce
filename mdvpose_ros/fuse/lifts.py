"""Every active view, lifted to 3D for one tick."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.views import COAST, View
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import look_at, unit
from mdvpose_ros.lift.lifter import Lifter

LIMB_SPEED = 1.0  # m/s: how fast doubt grows beyond the time that the lifter can predict
GUESSED_LENS_SIGMA = 0.6  # share of the depth that a guessed focal length may be off by


class Lifts:
    """Arrays with a row for each view. Sizes are those of a body of standard height."""

    def __init__(self, lifter: Lifter, views: Sequence[View], now: int) -> None:
        self.views, count = views, len(views)
        self.row = {view: row for row, view in enumerate(views)}
        self.posed = np.array([view.pose is not None for view in views])
        self.calibrated = np.array([view.camera.calibrated for view in views])
        stamps = np.array([view.stamp for view in views])
        self.seconds = (stamps - now) / SECOND  # of each view's last frame, from the tick

        # Shapes are asked for at the tick. A camera's pose holds at its frame's own stamp, so
        # a place in the world is asked for at that stamp.
        keys = [view.key for view in views]
        asked = np.minimum(now, stamps + COAST)
        keys += [view.key for view in views if view.pose]
        lifted = lifter.query(keys, np.concatenate([asked, stamps[self.posed]]))
        self.shape, self.centre = lifted.shape[:count], lifted.centre[:count]
        overdue = LIMB_SPEED * (now - asked)[:, None] / SECOND
        sigma = lifted.sigma[:count] + overdue[..., None]
        self.centre_sigma = lifted.centre_sigma[:count] + overdue * [1, 0]
        self.centre[self.posed] = lifted.centre[count:]
        self.centre_sigma[self.posed] = lifted.centre_sigma[count:]
        self.range = np.linalg.norm(self.centre, axis=-1)

        nearness = (self.calibrated / self.range)[:, None, None]
        rays = unit(self.shape * nearness + [0, 0, 1])
        self.covariance = procrustes.along_rays(rays, sigma[..., 0], sigma[..., 1])
        self.camera_from_view = look_at(self.centre)
        poses = np.array([v.pose.world_from_camera if v.pose else np.eye(4) for v in views])
        self.origin = poses[:, :3, 3]
        self.rotation = poses[:, :3, :3] @ self.camera_from_view  # world_from_view if posed

    def fuse(self, groups: Sequence[Sequence[View]]) -> procrustes.Fused:
        """Each group's shape, along the axes of the world or else of its first view's camera."""
        width = max(map(len, groups))
        rows = np.array([[self.row[v] for v in g] + [-1] * (width - len(g)) for g in groups])
        return procrustes.fuse(
            procrustes.Views(
                self.shape[rows],
                self.covariance[rows],
                rows >= 0,
                self.rotation[rows],
                self.posed[rows],
                self.calibrated[rows],
            )
        )

    def centre_covariance(self, row: int, size_sigma: float) -> Array:
        """Of a view's centre (3, 3), along the axes of `rotation`'s frame."""
        across, share = self.centre_sigma[row]
        ray = self.rotation[row, :, 2]
        along = self.range[row] * np.hypot(share, size_sigma)
        covariance = procrustes.along_rays(ray, across, along)
        if not self.calibrated[row]:  # a wrong focal length stretches the scene along z
            covariance[2, 2] += (GUESSED_LENS_SIGMA * self.centre[row, 2]) ** 2
        return covariance
