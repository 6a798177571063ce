"""Scenes made by hand, for testing what comes after the pipeline."""

from dataclasses import replace

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import from_rotation_vector, optical_from_angles, rigid
from mdvpose_ros.messages.body_names import BodyNames
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.types import typestore
from mdvpose_ros.scene import Scene, Skeleton, camera_frame
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import EPOCH
from mdvpose_ros.sync.health import Health

STRIDING = Gait().pose(np.array([0.2]))[0, :17]  # along x
UTM = np.array([690_000.0, 5_330_000.0, 520.0])
CAMERA = rigid(optical_from_angles(*np.array([0.4, 0.2, 0.0])), UTM + [-5, 0, 2])


def person(track=1, heading=0.7, **changes):
    """They walk at 1.2 m/s the way that they face, which is also their vaguest direction."""
    turn = from_rotation_vector(np.array([0, 0, heading]))
    spread = turn @ np.diag([0.09, 0.01, 0.0025]) @ turn.T
    skeleton = Skeleton(
        id=track,
        frame="map",
        joints=STRIDING @ turn.T + UTM + [0, track % 100, 0],
        covariance=np.tile(spread, (17, 1, 1)),
        views=("front",),
        relative=False,
        velocity=turn @ [1.2, 0, 0],
        velocity_covariance=spread / 4,
        heading=heading,
        heading_sigma=0.1,
        height=1.7,
        height_sigma=0.05,
        existence=0.875,
    )
    return replace(skeleton, **changes)


def seen_by(camera, track):
    """Someone told in a camera's frame."""
    joints = STRIDING[:, [1, 2, 0]] * [-1, -1, 1] + [0, 1, 4]
    return person(track, frame=camera_frame(camera), relative=True, joints=joints, views=(camera,))


def scene(*people, at=0.0, posed=("front",), **changes):
    root_from = {camera_frame(name): CAMERA for name in posed} | {"map": np.eye(4)}
    health = tuple(Health(name, "ok", rate=30.0, used=1 + round(30 * at)) for name in posed)
    made = Scene(EPOCH + round(at * SECOND), people, tuple(posed), (), "map", root_from, health)
    return replace(made, **changes)


def roster(*people, **changes):
    return Roster(scene(*people, **changes), BodyNames())


def decode(data, kind):
    """Also checks that the bytes are just what rosbags would have written."""
    message = typestore().deserialize_cdr(data, kind)
    assert bytes(typestore().serialize_cdr(message, kind)) == data
    return message


def xyz(message, fields="xyz"):
    return np.array([getattr(message, field) for field in fields])
