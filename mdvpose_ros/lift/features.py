"""The streaming network's input: each detection as a camera facing the person would see it.

Facing the person and dividing by their apparent size removes pan, tilt and zoom, so one network
serves every lens and every place in the image.
"""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import look_at
from mdvpose_ros.skeleton import JOINTS_FROM_COCO

POINTS = slice(0, 34)  # x, y per keypoint, with a spread of one
SCORES = slice(34, 51)
SEEN = slice(51, 68)
UP = slice(68, 71)
LENS = slice(71, 73)  # whether intrinsics are known; if so, the strength of perspective
VELOCITY = slice(73, 107)
INTERVAL = slice(107, 108)
LEARNED = 108  # the network learns from the columns above; those below are plain geometry
JOINTS = slice(108, 142)  # POINTS as output joints
STEP = slice(142, 176)  # change of JOINTS since the previous frame
SECONDS = slice(176, 177)  # since the previous frame
SPREAD = slice(177, 178)  # apparent size, radians
ROTATION = slice(178, 187)  # camera_from_view
WIDTH = 187

NO_PREVIOUS_S = 1.0  # a frame this old says nothing about velocity
_TO_JOINTS = np.kron(JOINTS_FROM_COCO.T, np.eye(2, dtype=np.float32))


def face_person(rays: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Points (..., 17, 2), their spread (..., 1) in radians, and camera_from_view (..., 3, 3)."""
    weights = np.minimum(scores * 3, 1)
    weights = weights / np.maximum(weights.sum(-1, keepdims=True), 1e-9)
    middle = (weights[..., None, :] @ rays)[..., 0, :]
    middle[..., 2] += 1e-9  # an empty frame looks straight ahead
    camera_from_view = look_at(middle)
    turned = rays @ camera_from_view
    points = turned[..., :2] * ((scores > 0) / np.maximum(turned[..., 2], 0.2))[..., None]
    spread = np.sqrt(np.einsum("...j,...jk,...jk->...", weights, points, points))
    spread = np.maximum(spread, 1e-4)[..., None]
    return np.clip(points / spread[..., None], -6, 6), spread, camera_from_view


def describe(rays: Array, scores: Array, calibrated: Array, up: Array) -> Array:
    """Features (..., WIDTH) of single frames. `add_motion` fills in the rest."""
    points, spread, camera_from_view = face_person(rays, scores)
    lead = scores.shape[:-1]
    features = np.zeros((*lead, WIDTH), np.float32)
    features[..., POINTS] = points.reshape(*lead, 34)
    features[..., JOINTS] = features[..., POINTS] @ _TO_JOINTS
    features[..., SCORES] = scores
    features[..., SEEN] = scores > 0
    features[..., UP] = 2 * (up[..., None, :] @ camera_from_view)[..., 0, :]
    features[..., LENS] = calibrated[..., None]
    features[..., LENS][..., 1:] *= 3 * np.sqrt(spread)
    features[..., SPREAD] = spread
    features[..., ROTATION] = camera_from_view.reshape(*lead, 9)
    return features


def add_motion(features: Array, previous: Array, seconds: Array) -> None:
    """Write into `features` how the pose changed since `previous`, `seconds` (...) earlier."""
    lead = seconds.shape
    seconds = np.clip(seconds, 1e-3, NO_PREVIOUS_S).astype(np.float32)[..., None]
    both = features[..., SEEN] * previous[..., SEEN] * (seconds < NO_PREVIOUS_S)
    zoom = np.clip(previous[..., SPREAD] / features[..., SPREAD], 0.2, 5)
    step = (features[..., POINTS] - zoom * previous[..., POINTS]).reshape(*lead, 17, 2)
    # The two frames face different ways. Removing the mean step also removes camera shake.
    step -= both[..., None, :] @ step / np.maximum(both.sum(-1), 1)[..., None, None]
    step = (step * both[..., None]).reshape(*lead, 34)
    features[..., STEP] = step @ _TO_JOINTS
    features[..., VELOCITY] = np.tanh(step * (0.2 / (seconds + 0.03)))
    features[..., INTERVAL] = 0.5 * np.log(seconds * 30)
    features[..., SECONDS] = seconds
