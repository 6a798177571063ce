"""Cameras that are mounted on their side. Detectors and the lifter both expect upright people."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from mdvpose_ros.frame import CameraPose, Frame


def quarter_turns(pose: CameraPose | None) -> int:
    """How often to turn a camera's image clockwise to bring the world's up to its top."""
    x, y = pose.world_from_camera[2, :2].tolist() if pose else (0, 0)
    if math.hypot(x, y) < 0.3:  # it looks down
        return 0
    angle = math.atan2(-x, -y)
    return round(2 * angle / math.pi) % 4 if abs(angle) > math.pi / 3 else 0


def turned(frame: Frame, quarters: int) -> Frame:
    """The frame with its image turned clockwise. Its rays in the world stay the same."""
    for _ in range(quarters % 4):
        (width, height), lens, pose = frame.size, frame.intrinsics, frame.pose
        people = frame.people[..., [1, 0, 2]] * [-1, 1, 1] + [height - 1, 0, 0]
        if lens:
            (fx, _, cx), (_, fy, cy), _ = lens.matrix
            distortion = lens.distortion.copy()
            if lens.model != "equidistant" and len(distortion) >= 4:
                distortion[2:4] = distortion[3], -distortion[2]  # the tangential terms
            matrix = np.array([[fy, 0, height - 1 - cy], [0, fx, cx], [0, 0, 1]])
            lens = replace(lens, matrix=matrix, distortion=distortion)
        if pose:
            pose = replace(
                pose, world_from_camera=pose.world_from_camera[:, [1, 0, 2, 3]] * [-1, 1, 1, 1]
            )
        frame = replace(frame, size=(height, width), people=people, intrinsics=lens, pose=pose)
    return frame
