"""A scene as RViz markers, all in the root frame so that none waits for tf."""

from __future__ import annotations

import colorsys

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.scene import ROOT, Scene
from mdvpose_ros.geometry.calibration import BODY_FROM_OPTICAL
from mdvpose_ros.nodes.messages import header
from mdvpose_ros.skeleton import BONES

LIFETIME_S = 2  # only in case the node dies: those who leave are deleted at once
KINDS = (Marker.LINE_LIST, Marker.SPHERE_LIST, Marker.TEXT_VIEW_FACING)
GREY = ColorRGBA(r=0.6, g=0.6, b=0.6, a=0.6)


class Markers:
    def __init__(self) -> None:
        self._shown: set[str] = set()

    def draw(self, scene: Scene, bodies: list[str]) -> MarkerArray:
        markers = []
        # The unplaced float in a row above a camera, where nobody takes them for a real position.
        shelf = next((matrix[:3, 3] for matrix in scene.root_from.values()), np.zeros(3))
        shelf = shelf + np.array([0, 0, 3.0])
        for person, body in zip(scene.people, bodies, strict=True):
            if not body:
                continue
            if (joints := scene.in_root(person)) is not None:
                red, green, blue = colorsys.hsv_to_rgb((0.3 + 0.618 * int(body[1:])) % 1, 0.75, 1.0)
                colour, label = ColorRGBA(r=red, g=green, b=blue, a=1.0), body
            else:
                joints = (person.joints - person.joints[0]) @ BODY_FROM_OPTICAL.T + shelf
                colour, label, shelf = GREY, f"{body} unplaced", shelf + np.array([0, 1.2, 0])
            markers += _person(scene.stamp, body, joints, colour, label)
        shown = set(filter(None, bodies))
        for body in sorted(self._shown - shown):
            markers += [
                Marker(header=header(scene.stamp, ROOT), ns=body, id=index, action=Marker.DELETE)
                for index in range(len(KINDS))
            ]
        self._shown = shown
        return MarkerArray(markers=markers)


def _person(stamp: int, body: str, joints: Array, colour: ColorRGBA, label: str) -> list[Marker]:
    bones, balls, text = markers = [
        Marker(header=header(stamp, ROOT), ns=body, id=index, type=kind, color=colour)
        for index, kind in enumerate(KINDS)
    ]
    # RViz draws points in single precision, so they are given from the pelvis.
    balls.points = [Point(x=x, y=y, z=z) for x, y, z in (joints - joints[0]).tolist()]
    bones.points = [balls.points[joint] for joint in BONES.flat]
    for marker in markers:
        place = marker.pose.position
        place.x, place.y, place.z = joints[0].tolist()
        marker.lifetime = Duration(sec=LIFETIME_S)
    bones.scale.x = 0.03
    balls.scale.x = balls.scale.y = balls.scale.z = 0.06
    text.text, text.scale.z, text.pose.position.z = label, 0.18, float(joints[:, 2].max()) + 0.2
    return markers
