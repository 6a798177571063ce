"""A scene as a `Skeletons` message."""

from __future__ import annotations

from mdvpose_ros.messages.cdr import Cdr
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.scene import MEASURES, ROOT


def skeletons(roster: Roster) -> bytes:
    scene, people, message = roster.scene, roster.scene.people, Cdr()
    cameras = list(dict.fromkeys([*scene.cameras, *(name for p in people for name in p.views)]))
    message.header(scene.stamp, ROOT)
    message.numbers([person.id for person in people], "<u8")
    message.texts(roster.bodies)
    message.texts([person.frame for person in people])
    for name in MEASURES:
        if name == "velocity":
            message.numbers([person.relative for person in people], "?")
        message.numbers(roster.measures[name], "<f8")
    message.texts(cameras)
    message.numbers([camera in person.views for person in people for camera in cameras], "?")
    message.texts(scene.suspects)
    return message.finish()
