"""What is done about a camera whose pose puts people where the other cameras do not."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse import drift
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.views import Camera
from mdvpose_ros.fuse.world import World
from mdvpose_ros.geometry.rotations import best_rotation

SUSPECT = "its pose disagrees with the other cameras; it is being corrected from the people it sees"
DISOWNED = "its pose is far from what the other cameras show; it is used as a camera with no pose"
GARBLED = "its keypoints are not shaped like people (is the layout right?); it is left out"

VOUCHERS = 3  # shared people that put an estimated pose beyond doubt
SAME_TICKS = 15  # for which two people must look alike, to cast doubt on a pose
LONG_TICKS = 60  # likewise, for one such pair to overrule a reported pose
PAIRED_TICKS = 6  # or for two pairs at once
SAME_TURN, SAME_PLACE = 0.35, 9.0  # radians and squared sigmas, within which those two agree
AGREEMENT = 3 * SECOND  # for which a disowned pose must be right again


class Double(NamedTuple):
    """Two people who look like one, but whose places disagree."""

    doubted: Person
    other: Person
    outvoted: bool  # whether `other`'s place is beyond doubt, and contradicts theirs
    near: bool  # whether a slightly wrong pose could explain the gap
    ticks: int


def doubtful(people: Sequence[Person], world: World) -> list[bool]:
    """Whether each one's place rests on cameras that too few shared people vouch for."""
    posed = [person.posed for person in people]
    sharing = {v.camera for views in posed if len(views) > 1 for v in views if not v.camera.suspect}
    vouched = {camera for camera, each in world.located.items() if each.support >= VOUCHERS}
    return [
        views[0].camera not in sharing if views else vouched.isdisjoint(v.camera for v in p.current)
        for p, views in zip(people, posed, strict=True)
    ]


def blame(doubles: Sequence[Double], world: World) -> None:
    """Drop an estimated pose if one is in doubt, or else distrust a reported one."""
    for double in doubles:
        person = double.doubted
        if person.posed and double.outvoted:
            lasting = double.near and double.ticks >= LONG_TICKS
            if lasting or any(_same_mistake(double, other, world) for other in doubles):
                person.posed[0].camera.disown(world.stamp)
        if double.ticks < SAME_TICKS or not double.near:
            continue
        if person.posed:
            world.distrust(person.posed[0].camera)
        else:
            world.filter.slots.pop(person, None)
            for view in person.seen:
                world.located.pop(view.camera, None)


def contradicted(one: Person, other: Person, world: World) -> bool:
    """Whether either side should see the other's person. If not, they may just look alike."""
    return any(
        view.camera.should_see(world.place(unseen).mean[:3].tolist(), world.stamp)
        for seer, unseen in ((one, other), (other, one))
        for view in seer.posed
        if unseen in world
    )


def _same_mistake(one: Double, other: Double, world: World) -> bool:
    """One look-alike proves little. Two that one move of a camera explains show a wrong pose."""
    people = (one.doubted, other.doubted, one.other, other.other)
    if len(set(people)) < 4 or not all(person in world and person.posed for person in people):
        return False
    if not other.outvoted or min(one.ticks, other.ticks) < PAIRED_TICKS:
        return False
    if one.doubted.posed[0].camera is not other.doubted.posed[0].camera:
        return False
    shapes = np.array([person.shape for person in people])
    turns = best_rotation(shapes[:2], shapes[2:])
    columns = world.filter.columns(people, range(3))
    (told, true), (blur, sharp) = world.filter.difference(columns[::2], columns[1::2])
    error = turns[0] @ told - true
    spread = turns[0] @ blur @ turns[0].T + sharp + SAME_TURN**2 / 9 * (1 + true @ true) * np.eye(3)
    alike = np.trace(turns[0] @ turns[1].T) > 1 + 2 * math.cos(SAME_TURN)
    return alike and error @ np.linalg.solve(spread, error) < SAME_PLACE


def review(cameras: Collection[Camera], world: World) -> None:
    """Disown a suspect that needs too large a correction. Take back a pose that is right again."""
    for camera in cameras:
        if camera.suspect and (slot := world.filter.slots.get(camera)):
            if (np.abs(world.filter.mean[slot]) > 3 * np.repeat(drift.SUSPECT_SIGMA, 3)).any():
                camera.disown(world.stamp)
        elif camera.disowned and camera.heard == world.stamp:
            if not _right_again(camera, world):
                camera.disowned = world.stamp
            elif world.stamp - camera.disowned > AGREEMENT:
                camera.disowned = 0


def _right_again(camera: Camera, world: World) -> bool:
    """Whether the reported pose puts the people that it shares where it sees them."""
    located = world.located.get(camera)
    if not (camera.reported and located and located.support and world.real):
        return False
    matrix, seen = camera.reported.world_from_camera, world.state(camera)[:3]
    expected = (located.frame[3] - matrix[:3, 3]) @ matrix[:3, :3]
    turned = np.abs(located.rotation @ matrix[:3, :3] - np.eye(3)).max()
    return math.dist(expected, seen) < 0.3 + 0.02 * math.hypot(*seen) and turned < 0.15


def faults(cameras: Collection[Camera]) -> dict[str, str]:
    """Cause and consequence, by camera."""
    return {
        camera.name: GARBLED if camera.garbled else DISOWNED if camera.disowned else SUSPECT
        for camera in cameras
        if camera.garbled or camera.disowned or camera.suspect
    }
