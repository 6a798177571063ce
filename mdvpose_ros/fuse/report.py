"""Decides who is published, under which id and in which frame."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.horizon import Horizon
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.people import Person
from mdvpose_ros.fuse.scene import Scene, Skeleton, camera_frame
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.fuse.world import SIZE_SIGMA, World
from mdvpose_ros.geometry.procrustes import turn
from mdvpose_ros.sync.synchronizer import Tick

SETTLE = SECOND // 5  # for a newcomer to prove to be someone whom other cameras already see
# Views share errors, the detector's habits above all, so fusing many does not remove them all.
SHARED_SIGMA, INFLATION = 0.006, 1.3


class Reporter:
    def __init__(self, world: str, first_id: int) -> None:
        self._world, self._ids = world, itertools.count(first_id)
        self._reference: Camera | None = None
        self._horizon = Horizon()

    def report(
        self,
        tick: Tick,
        people: Sequence[Person],
        cameras: Collection[Camera],
        lifts: Lifts | None,
        world: World,
    ) -> Scene:
        for person in people:
            if not person.id and _confirmed(person, cameras, tick.stamp):
                person.id = next(self._ids)
        people = [person for person in people if person.id]
        root_from = {
            camera_frame(camera.name): camera.pose.world_from_camera
            for camera in cameras
            if camera.pose
        }
        has_world = bool(root_from) or any(person.posed for person in people)
        self._choose_reference(people, cameras)
        skeletons = []
        for person in people:
            assert lifts
            if person.posed:
                frame, joints, covariance = self._world, *_in_world(person, world)
            else:
                frame, joints, covariance = self._in_camera(person, lifts)
            names = tuple(view.camera.name for view in person.seen)
            skeletons.append(Skeleton(person.id, frame, joints, covariance, names))
        if has_world:
            root_from[self._world] = np.eye(4)
        elif self._reference:
            frame = camera_frame(self._reference.name)
            bodies = [skeleton.joints for skeleton in skeletons if skeleton.frame == frame]
            self._horizon.update(np.reshape(bodies, (-1, 17, 3)))
            root_from[frame] = self._horizon.root_from_camera()
        world_name = self._world if has_world else None
        return Scene(tick.stamp, tuple(skeletons), tick.cameras, world_name, root_from)

    def _choose_reference(self, people: Sequence[Person], cameras: Collection[Camera]) -> None:
        """The root jumps when its camera changes, so it stays while that camera is of any use."""
        counts = Counter(v.camera for person in people if not person.posed for v in person.seen)
        if self._reference not in (counts or cameras):
            self._reference = max(cameras, key=lambda camera: counts[camera], default=None)
            self._horizon = Horizon()

    def _in_camera(self, person: Person, lifts: Lifts) -> tuple[str, Array, Array]:
        index = next((i for i, v in enumerate(person.seen) if v.camera is self._reference), 0)
        view = person.seen[index]
        row = lifts.row[view]
        rotation = lifts.camera_from_view[row] @ person.rotations[index].T
        joints = lifts.centre[row] + person.shape @ rotation.T
        # A larger body is the same image, scaled about the camera.
        scaling = SIZE_SIGMA**2 * joints[:, :, None] * joints[:, None]
        covariance = turn(_shape_covariance(person), rotation) + lifts.centre_covariance(row, 0)
        return camera_frame(view.camera.name), joints, covariance + scaling


def _confirmed(person: Person, cameras: Collection[Camera], now: int) -> bool:
    if not any(view.frames > 1 and view.current for view in person.seen):
        return False
    everywhere = len(person.seen) >= len(cameras)
    return everywhere or len(person.posed) > 1 or now - person.born >= SETTLE


def _in_world(person: Person, world: World) -> tuple[Array, Array]:
    mean, covariance = world.place(person)
    size = mean[6].clip(0.3, 2)
    jacobian = np.zeros((17, 3, 7))
    jacobian[..., :3], jacobian[..., 6] = np.eye(3), person.shape
    spread = turn(covariance, jacobian) + size**2 * _shape_covariance(person)
    return mean[:3] + size * person.shape, spread


def _shape_covariance(person: Person) -> Array:
    return INFLATION * person.covariance + SHARED_SIGMA**2 * np.eye(3)
