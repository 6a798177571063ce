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
from mdvpose_ros.numerics import triples as t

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
    camera, lift = person.seen[index].camera, lifts[person.seen[index]]
    centre = lift["centre"] + lift["camera_from_view"] @ lift["offset"]
    across, share = lift["centre_sigma"].tolist()
    spread = t.along_ray(t.normalised(centre.tolist()), across, share * lift["range"])
    rotation = world.camera_from_shape(person, index, lifts)
    return _relative(camera, centre, np.array(spread), rotation, world)


def in_other_camera(person: Person, camera: Camera, world: World, lifts: Lifts) -> Told | None:
    """For a located camera that does not see them, by way of the world."""
    located = world.located.get(camera)
    if not located or not (told := in_world(person, world, lifts)):
        return None
    own, theirs = world.filter.slots[person], world.filter.slots[located]
    columns = [*range(own.start, own.start + 3), *range(theirs.start, theirs.stop)]
    mean, covariance = world.filter.marginal(np.array(columns))
    seen, *parts = located.sees(mean[:3], mean[3:])
    jacobian = np.concatenate(parts, 1)
    spread = jacobian @ covariance @ jacobian.T
    return _relative(camera, seen, spread, located.rotation @ told.rotation, world)


def _relative(camera: Camera, seen: Array, spread: Array, rotation: Array, world: World) -> Told:
    doubt = locating.ZOOM_SIGMA
    if located := world.located.get(camera):
        zoom = world.filter.slots[located].start + locating.ZOOM
        doubt = np.sqrt(world.filter.covariance[zoom, zoom])
        scale = np.reciprocal(locating.stretch(world.state(camera)))
        seen, spread = seen * scale, spread * scale * scale[:, None]
    # A larger body is the same image, scaled about the camera. A longer lens stretches it along z.
    mean = np.array([*seen.tolist(), 0, 0, 0, 1])
    covariance = SIZE_SIGMA**2 * mean * mean[:, None]
    covariance[:3, :3] += spread
    covariance[2, 2] += 0 if camera.calibrated else (max(doubt, ZOOM_FLOOR) * seen[2]) ** 2
    covariance[3:6, 3:6] = RELATIVE_SPEED_SIGMA**2 * np.eye(3) + 0.25 * covariance[:3, :3]
    return Told(camera, Place(mean, covariance), rotation)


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
