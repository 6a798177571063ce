"""BVH motion capture, with the joint names of MotionBuilder, Mixamo or Daz."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mdvpose_ros import skeleton
from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.rotations import from_rotation_vector, unit
from mdvpose_ros.sim.bodies import add_face
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.motion import Clip, z_up
from mdvpose_ros.train.readers.files import named_files

_PARTS = {
    "hip": "upleg|thigh",
    "knee": "leg|shin",
    "ankle": "foot",
    "shoulder": "arm|shldr",
    "elbow": "forearm",
    "wrist": "hand",
}
CROWN = 0.117  # from the base of the skull to the top of the head, over the height of the rest


@dataclass
class _Joint:
    name: str
    parent: int
    offset: Array = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


def read(data: Data) -> Iterator[Clip]:
    for name, path in named_files(Path(data.path), "*.[bB][vV][hH]").items():
        try:
            joints, rate = parse(path.read_text(encoding="utf-8-sig"))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, LookupError, StopIteration, ZeroDivisionError):
            raise InputError(f"{path}: not a whole BVH file") from None
        yield Clip(name, "train", add_face(joints), rate)


def parse(text: str) -> tuple[Array, float]:
    """Joints (T, 17, 3) and their rate. BVH has no unit, so the body gets the standard height."""
    hierarchy, motion = re.split(r"(?m)^\s*motion\s*$", text.lower().replace("\r", "\n"))
    tree = _tree(iter(hierarchy.split()))
    words = motion.replace(":", " ").split()  # frames N frame time T, then the values
    frames, width = int(words[1]), sum(len(joint.channels) for joint in tree)
    if len(words) - 5 != frames * width:
        raise InputError(f"{frames} frames of {width} channels, but {len(words) - 5} values")
    positions, rotations = _pose(tree, np.array(words[5:], float).reshape(frames, width))

    def find(pattern: str, meaning: str) -> int:
        for index, joint in enumerate(tree):
            if re.fullmatch(rf"(.*[:_])?({pattern})", joint.name):
                return index
        raise InputError(f"no joint has a known name for the {meaning}")

    joints = np.zeros((frames, 17, 3))
    for index in skeleton.LIMBS:
        side, part = skeleton.JOINTS[index].split("_")
        sides = "(l|left)" if side == "l" else "(r|right)"
        joints[:, index] = positions[find(f"{sides}_?({_PARTS[part]})", skeleton.JOINTS[index])]
    joints[:, 0], joints[:, 8] = joints[:, [1, 4]].mean(1), joints[:, [11, 14]].mean(1)
    head = find("head", "head")
    back = [tree[head].parent]
    while back[-1]:
        back.append(tree[back[-1]].parent)
    halfway = (joints[0, 0] + joints[0, 8]) / 2
    joints[:, 7] = positions[min(back, key=lambda i: np.linalg.norm(positions[i][0] - halfway))]
    joints[:, 9] = joints[:, 10] = positions[head]
    tips = [joint.offset for joint in tree if joint.parent == head and joint.name == "site"]
    up = rotations[head] @ unit(tips[0] if tips and tips[0].any() else np.array([0.0, 1, 0]))
    joints[:, 10] += CROWN * skeleton.height(joints[0]) * up
    height = skeleton.height(joints[0])
    rate = 1 / float(words[4])
    if not (np.isfinite(joints).all() and height > 0 and 0 < rate < 1e4):
        raise InputError("it has values that are not finite, or no size or frame time")
    return z_up(joints * skeleton.STANDARD_HEIGHT / height), rate


def _tree(words: Iterator[str]) -> list[_Joint]:
    tree: list[_Joint] = []
    current = -1
    for word in words:
        if word in ("root", "joint", "end"):
            tree.append(_Joint(next(words), current))
            current = len(tree) - 1
        elif word == "offset":
            tree[current].offset = np.array([float(next(words)) for _ in range(3)])
        elif word == "channels":
            tree[current].channels = [next(words) for _ in range(int(next(words)))]
        elif word == "}":
            current = tree[current].parent
    if sum(joint.parent < 0 for joint in tree) != 1:
        raise InputError("expected one ROOT")
    return tree


def _pose(tree: list[_Joint], values: Array) -> tuple[list[Array], list[Array]]:
    """Each joint's position (T, 3) and rotation (T, 3, 3)."""
    columns = iter(values.T)
    positions: list[Array] = []
    rotations: list[Array] = []
    for joint in tree:
        offset, rotation = np.tile(joint.offset, (len(values), 1)), np.eye(3)[None]
        for channel in joint.channels:
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                offset[:, axis] = next(columns)
            else:
                turn = np.radians(next(columns))[:, None] * np.eye(3)[axis]
                rotation = rotation @ from_rotation_vector(turn)
        if joint.parent >= 0:
            above = rotations[joint.parent]
            offset = positions[joint.parent] + (above @ offset[..., None])[..., 0]
            rotation = above @ rotation
        positions.append(offset)
        rotations.append(rotation)
    return positions, rotations
