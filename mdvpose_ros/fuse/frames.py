"""A person's place in the frame that they are told in: the world's, or a camera's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse import locating
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.fuse.world import SIZE_SIGMA, Place, World
from mdvpose_ros.geometry.procrustes import along_rays, turn
from mdvpose_ros.geometry.rotations import unit

ZOOM_FLOOR = 0.15  # a focal length learned from people is never better known than this share
RELATIVE_SPEED_SIGMA, SPEED_SMOOTHING_S = 0.7, 0.25


class Told(NamedTuple):
    camera: Camera | None  # None for the world
    place: Place
    rotation: Array  # frame_from_shape


def in_world(person: Person, world: World, lifts: Lifts) -> Told | None:
    lead = next((index for index, view in enumerate(person.seen) if world.knows(view)), None)
    if lead is None or person not in world:
        return None
    return Told(None, world.place(person), world.world_from_shape(person, lead, lifts))


def in_own_camera(person: Person, index: int, world: World, lifts: Lifts) -> Told:
    """Straight from their view number `index`."""
    camera, row = person.seen[index].camera, lifts.row[person.seen[index]]
    centre = lifts.centre[row] + lifts.camera_from_view[row] @ lifts.offset[row]
    across, share = lifts.centre_sigma[row]
    return _relative(
        camera,
        centre,
        along_rays(unit(centre), across, share * lifts.range[row]),
        world.camera_from_shape(person, index, lifts),
        world,
    )


def in_other_camera(person: Person, camera: Camera, world: World, lifts: Lifts) -> Told | None:
    """For a located camera that does not see them, by way of the world."""
    located = world.located.get(camera)
    if not located or not (told := in_world(person, world, lifts)):
        return None
    slots = world.filter.slots
    mean, covariance = world.filter.marginal(np.r_[slots[person][:3], slots[located]])
    seen, *parts = locating.look(mean[None, :3], mean[None, 3:], [located], np.zeros((1, 1)))
    spread = turn(covariance, np.concatenate(parts, -1)[0])
    return _relative(camera, seen[0], spread, located.rotation @ told.rotation, world)


def _relative(camera: Camera, seen: Array, spread: Array, rotation: Array, world: World) -> Told:
    doubt = locating.ZOOM_SIGMA
    if located := world.located.get(camera):
        state, covariance = world.filter.marginal(world.filter.slots[located])
        scale, doubt = (
            1 / locating.stretch(state),
            np.sqrt(covariance[locating.ZOOM, locating.ZOOM]),
        )
        seen, spread = seen * scale, spread * np.outer(scale, scale)
    # A larger body is the same image, scaled about the camera. A longer lens stretches it along z.
    by_size = SIZE_SIGMA * np.r_[seen, 0, 0, 0, 1]
    covariance = np.outer(by_size, by_size)
    covariance[:3, :3] += spread
    covariance[2, 2] += 0 if camera.calibrated else (max(doubt, ZOOM_FLOOR) * seen[2]) ** 2
    covariance[3:6, 3:6] = RELATIVE_SPEED_SIGMA**2 * np.eye(3) + 0.25 * covariance[:3, :3]
    return Told(camera, Place(np.r_[seen, 0, 0, 0, 1], covariance), rotation)


def follow(person: Person, told: Told, now: float) -> None:
    """Fill in the velocity of a place in a camera's frame, from the last tick's."""
    mean = told.place.mean
    if (
        person.trail
        and person.trail[0] is told.camera
        and 0 < (seconds := now - person.trail[1]) < 1
    ):
        last = person.trail[2]
        mean[3:6] = last[3:6] + min(1, seconds / SPEED_SMOOTHING_S) * (
            (mean[:3] - last[:3]) / seconds - last[3:6]
        )
    person.trail = (told.camera, now, mean)
