"""Keypoints drawn over an image."""

from __future__ import annotations

import cv2
import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import Frame
from mdvpose_ros.skeleton import to_coco

BONES = np.array([[5, 6], [5, 7], [7, 9], [6, 8], [8, 10], [5, 11], [6, 12], [11, 12]])
BONES = np.vstack([BONES, [[11, 13], [13, 15], [12, 14], [14, 16], [0, 3], [0, 4]]])
YELLOW = (0, 220, 255)


def overlay(image: Array, frame: Frame) -> Array:
    """Draw a frame's people on a BGR `image` of its view, which may have been resized."""
    bones = to_coco(frame.people, frame.layout)[:, BONES]
    ends = bones[bones[..., 2].all(-1)][..., :2] * image.shape[1::-1] / frame.size
    draw_lines(image, ends, YELLOW, 1 + (len(image) > 300) + len(image) // 1000)
    return image


def draw_lines(image: Array, ends: Array, colour: tuple[float, ...], width: int) -> None:
    """Lines (N, 2, 2), to a sixteenth of a pixel."""
    cv2.polylines(image, list((ends * 16).astype(np.int32)), False, colour, width, cv2.LINE_AA, 4)
