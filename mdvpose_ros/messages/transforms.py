"""A scene as one tf message: the root, the cameras, and a tree for each placed person."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from mdvpose_ros.geometry.links import LINKS, link_tree
from mdvpose_ros.geometry.rotations import to_quaternion
from mdvpose_ros.messages.body_names import POOL
from mdvpose_ros.messages.cdr import Cdr, time
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.scene import ROOT

MAX_CAMERA_FRAMES = 1024  # over a whole run, because tf never frees a frame


class Transforms:
    def __init__(self) -> None:
        self._cameras: set[str] = set()
        self.refused = 0  # cameras that got no frame in the last message

    def __call__(self, roster: Roster) -> bytes | None:
        """None if there is nothing to tell."""
        scene, names, matrices = roster.scene, [], []
        self.refused = 0
        for frame, matrix in scene.root_from.items():
            if frame == ROOT:  # the world's frame has the root's own name
                continue
            if frame != scene.world and not self._admit(frame):
                self.refused += 1
                continue
            # The root is an identity child of the world, so that transform is its own inverse.
            names.append((frame, ROOT) if frame == scene.world else (ROOT, frame))
            matrices.append(matrix)
        for index in roster.placed:
            names += _links(roster.bodies[index])
        if not names:
            return None
        poses = np.reshape(matrices, (-1, 4, 4))
        rotations, offsets = poses[:, :3, :3], poses[:, :3, 3]
        if roster.placed:
            turns, shifts = link_tree(roster.joints_in_root)
            rotations = np.concatenate([rotations, turns.reshape(-1, 3, 3)])
            offsets = np.concatenate([offsets, shifts.reshape(-1, 3)])
        rows = np.hstack([offsets, to_quaternion(rotations)]).astype("<f8", "C").view("V56")
        message, stamp = Cdr(), time(scene.stamp)
        message.count(len(names))
        data = message.data
        for pair, pose in zip(names, rows.ravel().tolist(), strict=True):
            data += stamp + _frames(pair, len(data) % 8) + pose
        return message.finish()

    def _admit(self, frame: str) -> bool:
        if len(self._cameras) < MAX_CAMERA_FRAMES:
            self._cameras.add(frame)
        return frame in self._cameras


@lru_cache(POOL)
def _links(body: str) -> list[tuple[str, str]]:
    return [(f"{up}_{body}" if up else ROOT, f"{link}_{body}") for link, up in LINKS.items()]


@lru_cache(POOL * len(LINKS))
def _frames(pair: tuple[str, str], offset: int) -> bytes:
    """Parent and child as they lie `offset` bytes after a multiple of 8, padded up to the pose."""
    part = Cdr()
    part.block(bytes(offset))
    for name in pair:
        part.text(name)
    part.block(b"", 8)
    return bytes(part.data[offset:])
