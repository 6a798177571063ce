"""A scene as a `MarkerArray` that leaves nothing behind of the one before."""

from __future__ import annotations

import struct

from mdvpose_ros.frame import SECOND
from mdvpose_ros.messages.cdr import Cdr, time
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.shapes import Frusta, Shape, placed_people, unplaced_people
from mdvpose_ros.scene import ROOT

ADD, DELETE, DELETE_ALL = 0, 2, 3
LIFETIME = 2 * SECOND  # only in case the node dies: those who leave are deleted at once
LONGEST_GAP = 10 * SECOND  # between ticks, at the lowest rate
WIPE_EVERY = SECOND

_KIND = struct.Struct("<3i").pack  # id, type and action
_LOOK = struct.Struct("<10d4f8s4xI").pack  # pose, scale, colour, lifetime, and how many points
# Empty fields: from `colors` to `uv_coordinates`, and from `mesh_resource` on. "" has length 1.
_NO_TEXTURE = struct.pack("<11I", 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0)
_NO_MESH = struct.pack("<5I?", 1, 0, 1, 0, 0, False)


class Markers:
    def __init__(self) -> None:
        self._frusta, self._shown = Frusta(), set[tuple[str, int]]()
        self._stamp = self._wiped = -LONGEST_GAP

    def __call__(self, roster: Roster) -> bytes:
        now = roster.scene.stamp
        shapes = [*placed_people(roster), *unplaced_people(roster), *self._frusta(roster.scene)]
        shown = {shape[:2] for shape in shapes}
        gone, removal = sorted(self._shown - shown), DELETE
        # Start afresh now and then: a viewer may hold an earlier run's markers, or have missed a
        # deletion. Doing so on every tick would make RViz build each marker anew.
        if not 0 <= now - self._wiped < WIPE_EVERY:
            gone, removal, self._wiped = [("", 0)], DELETE_ALL, now
        gap = now - self._stamp if self._stamp >= 0 else 0
        lifetime = time(max(LIFETIME, 3 * min(gap, LONGEST_GAP)))
        self._shown, self._stamp = shown, now

        message, header = Cdr(), Cdr()
        header.header(now, ROOT)
        start = bytes(header.data)
        message.count(len(gone) + len(shapes))
        for group, number in gone:
            nothing = Shape(group, number, 0, (0, 0, 0), (0, 0, 0), (0, 0, 0, 0))
            _write(message, start, nothing, removal, lifetime)
        for shape in shapes:
            _write(message, start, shape, ADD, lifetime)
        return message.finish()


def _write(message: Cdr, header: bytes, shape: Shape, action: int, lifetime: bytes) -> None:
    group, number, kind, position, scale, colour, points, text, orientation = shape
    message.block(header)
    message.text(group)
    message.block(_KIND(number, kind, action))
    count = 0 if points is None else len(points)
    message.block(_LOOK(*position, *orientation, *scale, *colour, lifetime, count), 8)
    if points is not None:
        message.block(points.astype("<f8", copy=False).tobytes(), 8)
    message.block(_NO_TEXTURE)
    message.text(text)
    message.block(_NO_MESH)
