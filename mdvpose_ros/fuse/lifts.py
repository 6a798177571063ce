"""Every active view, lifted to 3D for one tick."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse import anchoring
from mdvpose_ros.fuse.views import COAST, View
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import look_at, unit
from mdvpose_ros.lift.lifter import Lifted, Lifter

SHARED_DEPTH = 0.25  # N views share their errors in depth, so each sigma grows as N to this power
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

        # Shapes are asked for at the tick. Keypoints and a camera's pose hold at their frame's own
        # stamp, so new frames and places in the world are asked for at that stamp too.
        new = np.array([view.heard == now for view in views])
        again = np.flatnonzero(new | self.posed)
        asked = np.minimum(now, stamps + COAST)
        keys = np.array([view.key for view in views])
        lifted = lifter.query(np.r_[keys, keys[again]].tolist(), np.r_[asked, stamps[again]])
        own = np.arange(count)
        own[again] = count + np.arange(len(again))
        if new.any():
            fresh = [view for view in views if view.heard == now]
            anchoring.measure(fresh, Lifted(*(part[own[new]] for part in lifted)))
        overdue = LIMB_SPEED * (now - asked)[:, None] / SECOND
        sigma = lifted.sigma[:count] + overdue[..., None]
        placed = np.where(self.posed, own, np.arange(count))
        self.centre = lifted.centre[placed]
        self.centre_sigma = lifted.centre_sigma[placed] + overdue * [1, 0] * ~self.posed[:, None]
        self.shape = lifted.shape[:count]
        self.shape[..., :2] += anchoring.correction(views)
        self.range = np.linalg.norm(self.centre, axis=-1)

        nearness = (self.calibrated / self.range)[:, None, None]
        rays = unit(self.shape * nearness + [0, 0, 1])
        self._rays, self._sigma = rays, sigma
        self.offset = np.zeros((count, 3))  # of the fused centre from `centre`, in the view frame
        self.camera_from_view = look_at(self.centre)
        poses = np.array([v.pose.world_from_camera if v.pose else np.eye(4) for v in views])
        self.origin = poses[:, :3, 3]
        self.rotation = poses[:, :3, :3] @ self.camera_from_view  # world_from_view if posed

    def fuse(self, groups: Sequence[Sequence[View]], noise: Array) -> procrustes.Fused:
        """Each group's shape, along the axes of the world or else of its first view's camera.

        `noise` scales each group's sigmas across the line of sight.
        """
        width = max(map(len, groups))
        rows = np.array([[self.row[v] for v in g] + [-1] * (width - len(g)) for g in groups])
        sigma = self._sigma[rows]
        along = sigma[..., 1] * (rows >= 0).sum(1)[:, None, None] ** SHARED_DEPTH
        fused = procrustes.fuse(
            procrustes.Views(
                self.shape[rows],
                procrustes.along_rays(
                    self._rays[rows], sigma[..., 0] * noise[:, None, None], along
                ),
                rows >= 0,
                self.rotation[rows],
                self.posed[rows],
                self.calibrated[rows],
            )
        )
        there = rows >= 0
        self.offset[rows[there]] = fused.centre[there] * [1, 1, 0]
        return fused

    def centre_covariance(self, row: int, size_sigma: float) -> Array:
        """Of a view's centre (3, 3), along the axes of `rotation`'s frame."""
        across, share = self.centre_sigma[row]
        ray = self.rotation[row, :, 2]
        along = self.range[row] * np.hypot(share, size_sigma)
        covariance = procrustes.along_rays(ray, across, along)
        if not self.calibrated[row]:  # a wrong focal length stretches the scene along z
            covariance[2, 2] += (GUESSED_LENS_SIGMA * self.centre[row, 2]) ** 2
        return covariance
