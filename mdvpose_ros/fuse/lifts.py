"""Every active view, lifted to 3D for one tick."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse import anchoring
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import COAST, Camera, View
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import best_rotation, look_at, unit
from mdvpose_ros.lift.lifter import LIMB_SPEED, Lifted, Lifter
from mdvpose_ros.skeleton import COCO_LIMBS, LIMBS, MIRROR

SHARED_DEPTH = 0.25  # N views share their errors in depth, so each sigma grows as N to this power


class Lifts:
    """Arrays with a row for each view. Sizes are those of a body of standard height."""

    def __init__(
        self, lifter: Lifter, views: Sequence[View], cameras: Collection[Camera], now: int
    ) -> None:
        self.cameras = cameras
        self.views, count = views, len(views)
        self.row = {view: row for row, view in enumerate(views)}
        self.posed = np.array([view.pose is not None for view in views])
        self._trusted = self.posed & [not view.camera.suspect for view in views]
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
        self._lean = anchoring.correction(views)
        self.range = np.linalg.norm(self.centre, axis=-1)

        nearness = (self.calibrated / self.range)[:, None, None]
        rays = unit(self.shape * nearness + [0, 0, 1])
        self._rays, self._sigma = rays, sigma
        self._guessed = np.ones((count, 17), bool)
        self._guessed[:, LIMBS] = [view.keypoints[COCO_LIMBS, 2] == 0 for view in views]
        self._guessed[:, [0, 8]] = self._guessed[:, [1, 11]] | self._guessed[:, [4, 14]]
        self.offset = np.zeros((count, 3))  # of the fused centre from `centre`, in the view frame
        self._swap([row for row, view in enumerate(views) if view.swapped])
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
        there, sigma = rows >= 0, self._sigma[rows]
        # Where a joint was not detected, views make much the same guess: together they are one.
        guessed = self._guessed[rows] & there[..., None]
        guesses, count = guessed.sum(1, keepdims=True), there.sum(1)[:, None, None]
        across = sigma[..., 0] * np.where(guessed, np.sqrt(guesses), noise[:, None, None])
        along = sigma[..., 1] * np.where(guessed, np.sqrt(guesses), count**SHARED_DEPTH)
        fused = procrustes.fuse(
            procrustes.Views(
                self.shape[rows] + anchoring.share(count)[..., None] * self._lean[rows],
                procrustes.along_rays(self._rays[rows], across, along),
                there,
                self.rotation[rows],
                self._trusted[rows],
                self.calibrated[rows],
            )
        )
        self.offset[rows[there]] = fused.centre[there] * [1, 1, 0]
        return fused

    def swap(self, views: Sequence[View]) -> None:
        """Exchange left and right in these views, now and in later ticks."""
        for view in views:
            view.swapped = not view.swapped
        self._swap([self.row[view] for view in views])

    def _swap(self, rows: list[int]) -> None:
        self.shape[rows] = swapped(self.shape[rows], np.array([0, 0, 1]))
        for array in (self._sigma, self._rays, self._guessed, self._lean):
            array[rows] = array[rows][:, MIRROR]

    def mean_shapes(self, people: Sequence[Person]) -> Array:
        """The paper's fusion, for comparison: the plain mean of views aligned to the first."""
        shapes = []
        for person in people:
            rows = [self.row[view] for view in person.seen]
            lead, views = self.shape[rows[0]] @ self.rotation[rows[0]].T, self.shape[rows]
            views = views @ best_rotation(views, lead).swapaxes(1, 2)
            scales = (views * lead).sum((1, 2)) / (views**2).sum((1, 2))
            shapes.append((views * scales[:, None, None]).mean(0))
        return np.array(shapes)


def swapped(shape: Array, ray: Array) -> Array:
    """The body (..., 17, 3) that gives the same image along `ray` with its sides exchanged."""
    return (shape - 2 * (shape @ ray)[..., None] * ray)[..., MIRROR, :]
