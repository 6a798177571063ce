"""A scene as one tf message: the root, the cameras, and a tree for each placed person."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import TransformStamped

from mdvpose_ros.fuse.scene import ROOT, Scene
from mdvpose_ros.geometry.links import LINKS, link_tree
from mdvpose_ros.geometry.rotations import to_quaternion
from mdvpose_ros.nodes.messages import header, write_pose


def transforms(scene: Scene, bodies: list[str]) -> list[TransformStamped]:
    if not scene.root_from:
        return []
    # The root is an identity child of the world, so that one transform is its own inverse.
    names = [(frame, ROOT) if frame == scene.world else (ROOT, frame) for frame in scene.root_from]
    matrices = np.array(list(scene.root_from.values()))
    placed = []
    for person, body in zip(scene.people, bodies, strict=True):
        if body and (joints := scene.in_root(person)) is not None:
            placed.append(joints)
            names += [
                (f"{up}_{body}" if up else ROOT, f"{link}_{body}") for link, up in LINKS.items()
            ]
    rotations, offsets = link_tree(np.reshape(placed, (-1, 17, 3)))
    rotations = np.concatenate([matrices[:, :3, :3], rotations.reshape(-1, 3, 3)])
    offsets = np.concatenate([matrices[:, :3, 3], offsets.reshape(-1, 3)])
    poses = np.hstack([offsets, to_quaternion(rotations)]).tolist()
    return [transform(*pair, scene.stamp, pose) for pair, pose in zip(names, poses, strict=True)]


def transform(parent: str, child: str, stamp: int, pose: Sequence[float]) -> TransformStamped:
    item = TransformStamped(header=header(stamp, parent), child_frame_id=child)
    write_pose(item.transform.translation, item.transform.rotation, pose)
    return item
