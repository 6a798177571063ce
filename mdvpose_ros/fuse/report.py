"""Decides who is published, under which id and in which frame."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse import bones, frames, screening, trust
from mdvpose_ros.fuse.existence import existence
from mdvpose_ros.fuse.frames import Told
from mdvpose_ros.fuse.ground import Ground
from mdvpose_ros.fuse.horizon import Horizon
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.placing import Placing
from mdvpose_ros.fuse.skeletons import skeleton
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.fuse.world import World
from mdvpose_ros.scene import Scene, Skeleton, camera_frame
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sync.synchronizer import Tick

# For a newcomer to prove to be someone whom other cameras already see: always, and if it looks so.
SETTLE, PATIENCE = SECOND // 5, SECOND
STEADY = 0.55  # share of its camera's frames that a newcomer must be in
VAGUE = 1.5  # metres, in its second-worst direction, at which a place is no longer one


class Reporter:
    def __init__(self, settings: LiftSettings, first_id: int) -> None:
        self._settings, self._ids = settings, itertools.count(first_id)
        self._horizon: tuple[Camera | None, Horizon] = (None, Horizon())
        self._ground = Ground()

    def report(
        self,
        tick: Tick,
        people: Sequence[Person],
        cameras: Collection[Camera],
        lifts: Lifts | None,
        placing: Placing,
    ) -> Scene:
        for person in people:
            if not person.id and _confirmed(person, cameras, tick.stamp):
                person.id = next(self._ids)
        people = [person for person in people if person.id]
        skeletons = (
            self._skeletons(people, cameras, lifts, placing, tick.stamp) if lifts and people else []
        )
        world = self._settings.world_frame if placing.world.real else None
        suspects = tuple(camera.name for camera in cameras if camera.suspect or camera.disowned)
        root_from = self._root_from(skeletons, cameras, placing)
        blind = {camera.name for camera in cameras if camera.garbled}
        faults = trust.faults(cameras)
        half_views = {camera.name: np.array(camera.half_view) for camera in cameras if camera.focal}
        return Scene(
            tick.stamp,
            tuple(skeletons),
            tuple(name for name in tick.cameras if name not in blind),
            suspects,
            world,
            root_from,
            tick.health,
            faults,
            half_views,
        )

    def _skeletons(
        self,
        people: Sequence[Person],
        cameras: Collection[Camera],
        lifts: Lifts,
        placing: Placing,
        now: int,
    ) -> list[Skeleton]:
        told = [_tell(person, placing, lifts) for person in people]
        shapes = [bones.held(person.shape, person.covariance, person.bones) for person in people]
        if self._settings.fusion == "mean":  # it is off by as much as it differs from the best
            best, shapes = shapes, list(lifts.mean_shapes(people))
            for person, apart in zip(people, np.subtract(shapes, best), strict=True):
                person.covariance = person.covariance + apart[:, :, None] * apart[:, None]
        shapes = [shape @ each.rotation.T for shape, each in zip(shapes, told, strict=True)]
        placed = [index for index, each in enumerate(told) if not each.camera]
        chosen = [people[i] for i in placed], [shapes[i] for i in placed]
        places = self._ground.refine(*chosen, [told[i].place for i in placed], now)
        for index, place in zip(placed, places, strict=True):
            told[index] = Told(None, place, told[index].rotation)
        skeletons = []
        for person, each, shape in zip(people, told, shapes, strict=True):
            if each.camera:
                frames.follow(person, each, now / SECOND)
            frame = camera_frame(each.camera.name) if each.camera else self._settings.world_frame
            chance = existence(person, None if each.camera else each.place, cameras, now)
            skeletons.append(skeleton(person, frame, each, shape, chance))
        return skeletons

    def _root_from(
        self, skeletons: Sequence[Skeleton], cameras: Collection[Camera], placing: Placing
    ) -> dict[str, Array]:
        world, reference = placing.world, placing.reference
        poses = {
            c: located.world_from_camera(world.state(c)) for c, located in world.located.items()
        }
        poses |= {c: c.pose.world_from_camera for c in cameras if c.pose}
        root_from = {}
        if world.real:
            root_from[self._settings.world_frame] = np.eye(4)
            poses = {c: pose for c, pose in poses.items() if c.pose or _vouched(c, world)}
        elif reference:
            if self._horizon[0] is not reference:
                self._horizon = (reference, Horizon())
            bodies = [
                each.joints for each in skeletons if each.frame == camera_frame(reference.name)
            ]
            self._horizon[1].update(np.reshape(bodies, (-1, 17, 3)))
            upright = self._horizon[1].root_from_camera()
            root_from_world = upright @ np.linalg.inv(poses.get(reference, np.eye(4)))
            poses = {c: root_from_world @ pose for c, pose in poses.items() if _vouched(c, world)}
            poses[reference] = upright
        return {camera_frame(camera.name): pose for camera, pose in poses.items()} | root_from


def _vouched(camera: Camera, world: World) -> bool:
    return world.stamp - world.located[camera].shared < SECOND


def _confirmed(person: Person, cameras: Collection[Camera], now: int) -> bool:
    age = now - person.born
    # A false detection comes once, or now and then. A person is in most frames.
    if not any(
        view.frames > max(1, STEADY * min(age, SECOND) / (view.camera.interval or age + 1))
        for view in person.current
    ):
        return False
    if person.pending or all(map(screening.doubted, person.current)):
        return age >= PATIENCE
    return len(person.seen) >= len(cameras) or len(person.posed) > 1 or age >= SETTLE


def _tell(person: Person, placing: Placing, lifts: Lifts) -> Told:
    world, reference, told = placing.world, placing.reference, None
    own = next((index for index, view in enumerate(person.seen) if view.camera is reference), None)
    if world.real:
        told = frames.in_world(person, world, lifts)
    elif reference and own is None:
        told = frames.in_other_camera(person, reference, world, lifts)
    if told and (person.posed or np.linalg.eigvalsh(told.place.covariance[:3, :3])[1] < VAGUE**2):
        return told
    return frames.in_own_camera(person, own or 0, world, lifts)
