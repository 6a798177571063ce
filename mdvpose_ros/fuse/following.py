"""Follows people within each camera's image, and hands their keypoints to the lifter."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.fuse.views import REMEMBER, Camera, View
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.upright import quarter_turns, turned
from mdvpose_ros.lift.features import face_person
from mdvpose_ros.lift.lifter import Sightings
from mdvpose_ros.lift.sequences import MIN_KEYPOINTS
from mdvpose_ros.skeleton import COCO_MIRROR, to_coco

MAX_VIEWS = 2048  # over all cameras
MAX_SIGMA = (10.0, 0.3)  # metres and radians of a pose that is still of use
MAX_RANGE = 300.0  # metres
MIN_SPREAD_PIXELS = 2.0
GATE = 0.7  # mean distance of keypoints from their prediction, in spreads
STEADY, LEEWAY = 0.08, 2.3  # a steady track's gate: this, plus so many times its usual miss
SWAP_COST = 0.05  # for a detection that fits only with its sides exchanged
GATE_GROWTH = 1.3  # spreads per second unseen


class ViewTracker:
    def __init__(self, world: str) -> None:
        self.cameras: dict[str, Camera] = {}
        self.dropped: Counter[str] = Counter()
        self._world = world
        self._keys = itertools.count()

    def update(self, frames: Sequence[Frame], now: int) -> Iterator[Sightings]:
        """Match frames to views. Gives the lifter's input, with one frame per camera at a time."""
        rounds: list[list[Sightings]] = []
        turn: Counter[str] = Counter()
        for frame in frames:
            if sightings := self._match(turned(frame, quarter_turns(frame.pose)), now):
                if turn[frame.camera] == len(rounds):
                    rounds.append([])
                rounds[turn[frame.camera]].append(sightings)
                turn[frame.camera] += 1
        return map(Sightings.joined, rounds)

    def active(self, now: int) -> list[View]:
        return [
            view
            for camera in self.cameras.values()
            for view in camera.views
            if now - view.heard <= camera.patience
        ]

    def expire(self, now: int) -> list[int]:
        """End old views and give their keys. In the world, people are found again in 3D."""
        ended = []
        for camera in list(self.cameras.values()):
            limit = camera.patience if camera.pose else REMEMBER
            for view in [view for view in camera.views if not 0 <= now - view.heard <= limit]:
                camera.retire(view)
            ended += [view.key for view in camera.retired]
            camera.retired = []
            if not 0 <= now - camera.heard <= REMEMBER:
                del self.cameras[camera.name]
        return ended

    def _match(self, frame: Frame, now: int) -> Sightings | None:
        camera = self.cameras.get(frame.camera)
        if camera is None:
            camera = self.cameras[frame.camera] = Camera(frame.camera, frame.stamp)
        elif frame.stamp <= camera.stamp:
            self.dropped["stamp is repeated or out of order"] += 1
            return None
        else:
            gap = min(frame.stamp - camera.stamp, SECOND)
            camera.interval += (gap - camera.interval) * (0.1 if camera.interval else 1)
        if objection := self._objection(frame):
            self.dropped[f"camera pose {objection}"] += 1
        camera.before = camera.stamp
        camera.stamp, camera.heard, camera.calibrated = frame.stamp, now, bool(frame.intrinsics)
        last, camera.pose = camera.pose, None if objection else frame.pose
        if last and camera.pose and not camera.moves:
            camera.moves = (
                np.abs(last.world_from_camera - camera.pose.world_from_camera).max() > 1e-6
            )

        if camera.pose and frame.intrinsics:
            (camera.focal, _, cx), (_, _, cy), _ = frame.intrinsics.matrix.tolist()
            camera.half_view = (
                np.minimum((cx, cy), np.subtract(frame.size, (cx, cy))) / camera.focal
            )

        keypoints = self._usable(frame)
        # Detections may carry on this camera's own views, unless unmatched ones have piled up.
        total = sum(len(other.views) for other in self.cameras.values())
        room = max(MAX_VIEWS - total + len(camera.views), 0) if total < 2 * MAX_VIEWS else 0
        if len(keypoints) > room:
            self.dropped[f"over {MAX_VIEWS} views are followed"] += len(keypoints) - room
            keypoints = keypoints[:room]
        if not (count := len(keypoints)):
            return None
        pixels, scores = keypoints[..., :2], keypoints[..., 2]
        rays = (frame.intrinsics or Intrinsics.guess(frame.size)).rays(pixels)
        spread = face_person(rays, scores)[1][:, 0]
        axes = camera.pose.world_from_camera[:3, :3] if camera.pose else np.eye(3)
        views = self._assign(camera, rays @ axes.T, keypoints, spread)
        return Sightings(
            tracks=np.array([view.key for view in views]),
            stamps=np.full(count, frame.stamp),
            pixels=pixels,
            size=np.tile(frame.size, (count, 1)),
            rays=rays,
            scores=scores,
            calibrated=np.full(count, camera.calibrated),
            up=np.tile(axes[2] * bool(camera.pose), (count, 1)),
        )

    def _objection(self, frame: Frame) -> str | None:
        """Why a frame's pose counts as none."""
        if not frame.pose:
            return None
        if frame.pose.world != self._world:
            return "is in another world"
        if not frame.intrinsics:  # there are no true rays, so people would be placed wrong
            return "came without intrinsics"
        vague = any(
            sigma > limit for sigma, limit in zip(frame.pose.sigma, MAX_SIGMA, strict=False)
        )
        return "is too uncertain" if vague else None

    def _usable(self, frame: Frame) -> Array:
        """The detections that can be lifted, left to right so that their order has no effect."""
        keypoints = to_coco(np.asarray(frame.people, float), frame.layout)
        size = np.array(frame.size)
        keypoints[(np.abs(keypoints[..., :2] - size / 2) > 1.5 * size).any(-1)] = 0
        # Some detectors pin what is out of view to the edge of the image.
        points = keypoints[..., :2]
        keypoints[((np.abs(points) < 0.01) | (np.abs(points - size + 0.5) < 0.51)).any(-1)] = 0
        seen = keypoints[..., 2:] > 0
        count = seen.sum(1)
        middle = keypoints[..., :2].sum(1) / np.maximum(count, 1)
        extent = (np.abs(keypoints[..., :2] - middle[:, None]) * seen).max((1, 2), initial=0)
        focal = frame.intrinsics.matrix[:2, :2].max() if frame.intrinsics else 0
        usable = (count[:, 0] >= MIN_KEYPOINTS) & (
            extent >= max(MIN_SPREAD_PIXELS, 0.7 * focal / MAX_RANGE)
        )
        if not usable.all():
            self.dropped["detection has too few keypoints or no size"] += int((~usable).sum())
        return keypoints[usable][np.lexsort(middle[usable].T[::-1])]

    def _assign(self, camera: Camera, rays: Array, keypoints: Array, spread: Array) -> list[View]:
        old = [view for view in camera.views if bool(view.pose) == bool(camera.pose)]
        found: dict[int, View] = {}
        if old:
            seconds = np.array([camera.stamp - view.stamp for view in old]) / SECOND
            moved = np.array([view.velocity for view in old]) * seconds[:, None]
            expected = (np.array([view.rays for view in old]) + moved[:, None])[:, None]
            known = np.array([view.keypoints[:, 2] for view in old])[:, None]
            size = np.maximum(np.array([[view.spread] for view in old]), spread)
            (misses, shifts), (crossed, _) = (
                _compare(expected, known, rays[:, order], keypoints[:, order, 2], size)
                for order in (np.arange(17), COCO_MIRROR)
            )
            misses = np.minimum(misses, crossed + SWAP_COST)
            # A track that has been steady is held to that, or it would slip to whoever hides it.
            unseen = np.minimum(seconds, 0.5)[:, None]
            usual = np.array([[view.miss] for view in old])
            allowed = misses < np.minimum(GATE, STEADY + LEEWAY * usual) + GATE_GROWTH * unseen
            cost = np.where(allowed, misses + unseen, 4)
            for row, column in zip(*linear_sum_assignment(cost), strict=True):
                if allowed[row, column]:
                    view = found[column] = old[row]
                    lag = min(0.25, 0.03 * view.frames)
                    view.velocity = view.velocity + shifts[row, column] / (seconds[row] + lag)
                    view.miss += (misses[row, column] - view.miss) * max(
                        0.15, 1 / (view.frames + 1)
                    )
                    view.frames += 1
        for index in range(len(rays)):
            state = (rays[index], keypoints[index], spread[index], camera.stamp, camera.heard)
            if index in found:
                view = found[index]
                view.rays, view.keypoints, view.spread, view.stamp, view.heard = state
                view.pose = camera.pose
            else:
                found[index] = View(next(self._keys), camera, *state, camera.pose)
                camera.views.append(found[index])
        return [found[index] for index in range(len(rays))]


def _compare(
    expected: Array, known: Array, rays: Array, scores: Array, size: Array
) -> tuple[Array, Array]:
    """For each view and detection: the keypoints' mean distance in spreads, and mean shift."""
    offset, weight = rays - expected, known * scores
    enough = (weight > 0).sum(-1) >= 2
    weight = weight / (weight.sum(-1, keepdims=True) + 1e-9)
    # The root keeps a few wild keypoints from deciding.
    roots = np.einsum("vdjk,vdjk->vdj", offset, offset) ** 0.25
    misses = (roots * weight).sum(-1) ** 2 / size
    return np.where(enough, misses, np.inf), (weight[..., None, :] @ offset)[..., 0, :]
