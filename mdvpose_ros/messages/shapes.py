"""What RViz shows of a scene, all in the root frame so that nothing waits for tf.

RViz draws points in single precision, so they are given from their shape's own position.
"""

from __future__ import annotations

import colorsys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL, to_quaternion
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.scene import Scene, camera_frame
from mdvpose_ros.skeleton import BONES
from mdvpose_ros.sync.health import OK, SILENT

ARROW, SPHERE, LINE_LIST, SPHERE_LIST, TEXT = 0, 2, 5, 7, 9  # as in visualization_msgs/Marker
GREY, GREEN = (0.6, 0.6, 0.6, 0.6), (0.2, 0.9, 0.3, 1.0)
AMBER, RED = (1.0, 0.7, 0.1, 1.0), (1.0, 0.2, 0.2, 1.0)
SIGMAS = 2.8  # an ellipsoid of so many holds 95% of a Gaussian in three dimensions
SLOWEST = 0.3  # m/s that get an arrow, which is as long as a second's travel
USUAL_VIEW = (0.5, 0.35)  # for a camera whose field of view is not known
_CORNERS = 0.5 * np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])
_FRUSTUM = np.vstack([_CORNERS, np.zeros(3)])[[4, 0, 4, 1, 4, 2, 4, 3, 0, 1, 1, 2, 2, 3, 3, 0]]


class Shape(NamedTuple):
    group: str  # RViz has a check box for each
    number: int
    kind: int
    position: Sequence[float]
    scale: Sequence[float]
    colour: Sequence[float]
    points: Array | None = None  # (N, 3)
    text: str = ""
    orientation: Sequence[float] = (0, 0, 0, 1)


def body_colour(body: str) -> tuple[float, ...]:
    """Red, green, blue and alpha. Names that follow each other get hues that are far apart."""
    return *colorsys.hsv_to_rgb((0.3 + 0.618 * int(body[1:])) % 1, 0.75, 1.0), 1.0


def placed_people(roster: Roster) -> Iterator[Shape]:
    if not (placed := roster.placed):
        return
    bodies = [roster.bodies[index] for index in placed]
    colours = list(map(body_colour, bodies))
    yield from _figures(bodies, roster.joints_in_root, colours, "")

    turns, places = roster.root_from_own[:, :3, :3], roster.joints_in_root[:, 0].tolist()
    arrows = np.zeros((len(placed), 2, 3))
    arrows[:, 1] = (turns @ roster.measures["velocity"][placed, :, None])[..., 0]
    moving = ((arrows[:, 1] ** 2).sum(1) >= SLOWEST**2).tolist()
    variances, axes = np.linalg.eigh(roster.measures["covariance"][placed, 0])
    axes = turns @ axes * np.sign(np.linalg.det(axes))[:, None, None]
    sizes = (2 * SIGMAS * np.sqrt(np.maximum(variances, 1e-8))).tolist()
    for i, turn in enumerate(to_quaternion(axes).tolist()):
        number, place, colour = int(bodies[i][1:]), places[i], colours[i]
        faint = (*colour[:3], 0.3)
        yield Shape("uncertainty", number, SPHERE, place, sizes[i], faint, orientation=turn)
        if moving[i]:
            yield Shape("velocity", number, ARROW, place, (0.04, 0.1, 0.15), colour, arrows[i])


def unplaced_people(roster: Roster) -> Iterator[Shape]:
    """They float in a row above a camera, where nobody takes them for a real position."""
    placed = set(roster.placed)
    others = [index for index, body in enumerate(roster.bodies) if body and index not in placed]
    if others:
        shelf = next((matrix[:3, 3] for matrix in roster.scene.root_from.values()), np.zeros(3))
        row = shelf + np.array([[(0, 1.2 * place, 3)] for place in range(len(others))])
        joints = roster.measures["joints"][others]
        joints = (joints - joints[:, :1]) @ BODY_FROM_OPTICAL.T + row
        bodies = [roster.bodies[index] for index in others]
        yield from _figures(bodies, joints, [GREY] * len(others), " unplaced")


def _figures(
    bodies: list[str], joints: Array, colours: Sequence[Sequence[float]], remark: str
) -> Iterator[Shape]:
    balls, places = joints - joints[:, :1], joints[:, 0].tolist()
    bones, tops = balls[:, BONES.ravel()], (joints[..., 2].max(1) + 0.2).tolist()
    for i, body in enumerate(bodies):
        number, place, colour = int(body[1:]), places[i], colours[i]
        yield Shape("bones", number, LINE_LIST, place, (0.03, 0, 0), colour, bones[i])
        yield Shape("joints", number, SPHERE_LIST, place, (0.06, 0.06, 0.06), colour, balls[i])
        above = (*place[:2], tops[i])
        yield Shape("labels", number, TEXT, above, (0, 0, 0.18), colour, text=body + remark)


class Frusta:
    """A camera that fails stays where it last was in the world, while its health is told."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Array, Sequence[float]]] = {}  # pose and half view

    def __call__(self, scene: Scene) -> Iterator[Shape]:
        states = dict.fromkeys(scene.cameras, OK) | {h.camera: h.state for h in scene.health}
        known = {name: last for name, last in self._last.items() if states.get(name, OK) != OK}
        for name in states:
            if (pose := scene.root_from.get(camera_frame(name))) is not None:
                view = tuple(scene.half_views.get(name, USUAL_VIEW))
                known[name] = pose, view if all(0 < side < 30 for side in view) else USUAL_VIEW
        # Without a world the root rides on a camera, so an old pose in it means nothing.
        self._last = known if scene.world else {}
        if not known:
            return
        poses = np.array([pose for pose, _ in known.values()])
        spans = np.array([[(*view, 1)] for _, view in known.values()])
        lines = (_FRUSTUM * spans) @ poses[:, :3, :3].swapaxes(1, 2)
        for i, (name, (x, y, z)) in enumerate(zip(known, poses[:, :3, 3].tolist(), strict=True)):
            state = states[name]
            if state == OK and name in scene.faults:
                state = "suspect" if name in scene.suspects else "fault"
            colour = {OK: GREEN, SILENT: RED}.get(state, AMBER)
            label, above = name if state == OK else f"{name}: {state}", (x, y, z + 0.35)
            yield Shape("cameras", i, LINE_LIST, (x, y, z), (0.015, 0, 0), colour, lines[i])
            yield Shape("camera_labels", i, TEXT, above, (0, 0, 0.15), colour, text=label)
