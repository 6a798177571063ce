"""Follows people within each camera's image, and hands their keypoints to the lifter."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mdvpose_ros.arrays import Array
from mdvpose_ros.calibration.upright import quarter_turns, turned
from mdvpose_ros.frame import Frame
from mdvpose_ros.fuse import trails
from mdvpose_ros.fuse.detections import usable
from mdvpose_ros.fuse.views import REMEMBER, Camera, View
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.lift.lifter import Sightings

MAX_VIEWS = 2048  # over all cameras
MAX_SIGMA = (10.0, 0.3)  # metres and radians of a pose that is still of use
UNPOSED = np.eye(4)


class ViewTracker:
    def __init__(self, world: str) -> None:
        self.cameras: dict[str, Camera] = {}
        self.dropped: Counter[str] = Counter()
        self.trails = np.zeros(2 * MAX_VIEWS, trails.TRAIL)  # unmatched views linger, hence twice
        self._free = list(range(len(self.trails)))[::-1]
        self._world = world
        self._keys = itertools.count()

    def update(self, frames: Sequence[Frame], now: int) -> Iterator[Sightings]:
        """Match frames to views. Gives the lifter's input, with one frame per camera at a time."""
        while frames:
            later, done, views = [], set(), []
            for frame in frames:
                if frame.camera in done:
                    later.append(frame)
                else:
                    done.add(frame.camera)
                    views += self._match(turned(frame, quarter_turns(frame.pose)), now)
            if views:
                yield self._sightings(views)
            frames = later

    def active(self, now: int) -> list[View]:
        views = []
        for camera in self.cameras.values():
            since = now - camera.patience
            views += [view for view in camera.views if view.heard >= since]
        return views

    def expire(self, now: int) -> list[int]:
        """End old views and give their keys. In the world, people are found again in 3D."""
        ended = []
        for camera in list(self.cameras.values()):
            gone = not 0 <= now - camera.heard <= REMEMBER
            limit = -1 if gone else camera.patience if camera.pose else REMEMBER
            for view in [view for view in camera.views if not 0 <= now - view.heard <= limit]:
                camera.retire(view)
            ended += camera.retired
            camera.retired = []
            if gone:
                del self.cameras[camera.name]
        self._free += [view.trail for view in ended]
        return [view.key for view in ended]

    def _match(self, frame: Frame, now: int) -> list[View]:
        camera = self.cameras.get(frame.camera)
        if camera is None:
            camera = self.cameras[frame.camera] = Camera(frame.camera)
        elif frame.stamp <= camera.stamp:
            self.dropped["stamp is repeated or out of order"] += 1
            return []
        if objection := self._objection(frame):
            self.dropped[f"camera pose {objection}"] += 1
        camera.hear(frame, None if objection else frame.pose, now)

        keypoints = usable(frame)
        if unusable := len(frame.people) - len(keypoints):
            self.dropped["detection has too few keypoints or no size"] += unusable
        # Detections may carry on this camera's own views, unless unmatched ones have piled up.
        room = min(max(len(self._free) - MAX_VIEWS + len(camera.views), 0), len(self._free))
        if len(keypoints) > room:
            self.dropped[f"over {MAX_VIEWS} views are followed"] += len(keypoints) - room
            keypoints = keypoints[:room]
        if not len(keypoints):
            return []
        rays = (frame.intrinsics or Intrinsics.guess(frame.size)).rays(keypoints[..., :2])
        return self._assign(camera, keypoints, rays)

    def _objection(self, frame: Frame) -> str | None:
        """Why a frame's pose counts as none."""
        if not frame.pose:
            return None
        if frame.pose.world != self._world:
            return "is in another world"
        if not frame.intrinsics:  # there are no true rays, so people would be placed wrong
            return "came without intrinsics"
        metres, radians = frame.pose.sigma or (0, 0)
        return "is too uncertain" if metres > MAX_SIGMA[0] or radians > MAX_SIGMA[1] else None

    def _assign(self, camera: Camera, keypoints: Array, rays: Array) -> list[View]:
        pose = (
            np.ascontiguousarray(camera.pose.world_from_camera, float) if camera.pose else UNPOSED
        )
        old = [view for view in camera.views if (view.pose is None) == (camera.pose is None)]
        found: dict[int, View] = {}
        if old:
            cost = trails.costs(self.trails, _listed(old, camera), keypoints, rays, pose)
            rows, columns = linear_sum_assignment(cost)
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
                if cost[row, column] < trails.BARRED:
                    found[column] = old[row]
        views = [found.get(index) or self._begin(camera) for index in range(len(rays))]
        trails.extend(self.trails, _listed(views, camera), keypoints, rays, pose)
        for view in views:
            view.stamp, view.heard, view.pose = camera.stamp, camera.heard, camera.pose
            view.frames += 1
        return views

    def _begin(self, camera: Camera) -> View:
        camera.views.append(View(next(self._keys), self._free.pop(), camera, camera.stamp))
        return camera.views[-1]

    def _sightings(self, views: list[View]) -> Sightings:
        columns = [
            (v.trail, v.key, v.stamp, v.camera.calibrated, v.pose is not None, *v.camera.size)
            for v in views
        ]
        table = np.array(columns).T.copy()
        rows, keys, stamps, calibrated, posed = table[:5]
        keypoints = self.trails["keypoints"][rows]
        return Sightings(
            tracks=keys,
            stamps=stamps,
            pixels=keypoints[..., :2],
            size=table[5:].T,
            rays=self.trails["rays"][rows],
            scores=keypoints[..., 2].copy(),
            calibrated=calibrated > 0,
            up=self.trails["pose"][rows, 2, :3] * posed[:, None],
        )


def _listed(views: list[View], camera: Camera) -> Array:
    return np.array([(view.trail, view.frames, camera.stamp - view.stamp) for view in views])
