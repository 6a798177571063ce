"""The streaming network's input: each detection as a camera facing the person would see it.

Facing the person and dividing by their apparent size removes pan, tilt and zoom, so one network
serves every lens and every place in the image.
"""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array, Floats1, Floats2, Floats3
from mdvpose_ros.numerics import triples
from mdvpose_ros.numerics.compiled import inner, kernel
from mdvpose_ros.skeleton import JOINTS_FROM_COCO

# The first column of each feature of a frame.
POINTS = 0  # (17, 2) x and y of each keypoint, with a spread of one
SCORES = 34  # (17,)
SEEN = 51  # (17,)
UP = 68  # (3,)
CALIBRATED = 71
PERSPECTIVE = 72  # its strength, if calibrated
VELOCITY = 73  # (17, 2)
INTERVAL = 107
LEARNED = 108  # the network learns from the columns above; those below are plain geometry
JOINTS = 108  # (2, 17) POINTS as output joints
STEP = 142  # (2, 17) change of JOINTS since the previous frame
SECONDS = 176  # since the previous frame
SPREAD = 177  # apparent size, radians
ROTATION = 178  # (3, 3) view_from_camera
WIDTH = 187

NO_PREVIOUS_S = 1.0  # a frame this old says nothing about velocity
_JOINT, _KEYPOINT = map(np.ascontiguousarray, np.nonzero(JOINTS_FROM_COCO))
_SHARE = JOINTS_FROM_COCO[_JOINT, _KEYPOINT]


def face_person(rays: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Points (..., 17, 2), their spread (..., 1) in radians, and camera_from_view (..., 3, 3)."""
    lead = scores.shape[:-1]
    points, spread, rotations = (np.empty((*lead, *shape)) for shape in ((17, 2), (1,), (3, 3)))
    _face_all(
        np.ascontiguousarray(rays, float).reshape(-1, 17, 3),
        np.ascontiguousarray(scores, float).reshape(-1, 17),
        points.reshape(-1, 34),
        spread.reshape(-1),
        rotations.reshape(-1, 3, 3),
    )
    return points, spread, rotations


def describe_sequences(
    rays: Array, scores: Array, calibrated: Array, up: Array, times: Array
) -> Array:
    """Features (B, T, WIDTH) of runs of frames. The arguments are as in `Sequences`."""
    features = np.zeros((*times.shape, WIDTH), np.float32)
    seconds = np.diff(times, prepend=-np.inf)
    arrays = (np.ascontiguousarray(a, float) for a in (rays, scores, calibrated, up, seconds))
    _describe_all(features, *arrays)
    return features


@inner
def face(rays: Array, scores: Array, points: Array) -> tuple[float, triples.Matrix]:
    """Write one frame's `points` (34,). Gives their spread and view_from_camera."""
    total, middle = 1e-9, (0.0, 0.0, 1e-9)  # an empty frame looks straight ahead
    for j in range(17):
        weight = min(3 * scores[j], 1.0)
        total, middle = total + weight, triples.plus(middle, triples.vector(rays[j]), weight)
    view_from_camera, squares = triples.transposed(triples.facing(middle)), 0.0
    for j in range(17):
        x, y, z = triples.apply(view_from_camera, triples.vector(rays[j]))
        scale = (scores[j] > 0) / max(z, 0.2)
        points[2 * j], points[2 * j + 1] = scale * x, scale * y
        squares += min(3 * scores[j], 1.0) * scale**2 * (x * x + y * y)
    spread = max(np.sqrt(squares / total), 1e-4)
    for k in range(34):
        points[k] = min(max(points[k] / spread, -6.0), 6.0)
    return spread, view_from_camera


@inner
def describe(out: Array, rays: Array, scores: Array, calibrated: float, up: Array) -> None:
    """Write one frame's features into `out` (WIDTH,). `add_motion` fills in the rest."""
    spread, view_from_camera = face(rays, scores, out)
    for j in range(17):
        out[SCORES + j], out[SEEN + j] = scores[j], scores[j] > 0
    for row in range(3):
        out[UP + row] = 2 * triples.dot(view_from_camera[row], triples.vector(up))
        for column in range(3):
            out[ROTATION + 3 * row + column] = view_from_camera[row][column]
    out[CALIBRATED], out[PERSPECTIVE] = calibrated, calibrated * 3 * np.sqrt(spread)
    out[SPREAD] = spread
    _to_joints(out, POINTS, JOINTS)


@inner
def add_motion(out: Array, previous: Array, seconds: float) -> None:
    """Write into `out` how the pose changed since the frame `previous`, `seconds` earlier."""
    seconds = min(max(seconds, 1e-3), NO_PREVIOUS_S)
    zoom = min(max(previous[SPREAD] / out[SPREAD], 0.2), 5.0)
    for axis in range(2):
        total, count = 0.0, 0.0
        for j in range(17):
            k, both = 2 * j + axis, out[SEEN + j] * previous[SEEN + j]
            out[VELOCITY + k] = out[POINTS + k] - zoom * previous[POINTS + k]
            total, count = total + both * out[VELOCITY + k], count + both
        # The two frames face different ways. Removing the mean step also removes camera shake.
        for j in range(17):
            k, both = 2 * j + axis, out[SEEN + j] * previous[SEEN + j]
            usable = both > 0 and seconds < NO_PREVIOUS_S
            out[VELOCITY + k] = out[VELOCITY + k] - total / count if usable else 0.0
    _to_joints(out, VELOCITY, STEP)
    for k in range(VELOCITY, VELOCITY + 34):  # tanh, by the quicker exp
        out[k] = 1 - 2 / (1 + np.exp(np.float32(0.4 * out[k] / (seconds + 0.03))))
    out[INTERVAL], out[SECONDS] = 0.5 * np.log(seconds * 30), seconds


@inner
def _to_joints(row: Array, keypoints: int, joints: int) -> None:
    """From the (17, 2) columns at `keypoints` to the (2, 17) columns at `joints`."""
    for k in range(34):
        row[joints + k] = 0
    for n in range(len(_SHARE)):
        for axis in range(2):
            value = row[keypoints + 2 * _KEYPOINT[n] + axis]
            row[joints + 17 * axis + _JOINT[n]] += _SHARE[n] * value


@kernel
def _face_all(
    rays: Floats3, scores: Floats2, points: Floats2, spread: Floats1, rotations: Floats3
) -> None:
    for n in range(len(rays)):
        spread[n], view_from_camera = face(rays[n], scores[n], points[n])
        triples.put_matrix(rotations[n], triples.transposed(view_from_camera))


@kernel
def _describe_all(
    out: Array, rays: Array, scores: Array, calibrated: Array, up: Array, seconds: Array
) -> None:
    for b in range(out.shape[0]):
        for t in range(out.shape[1]):
            describe(out[b, t], rays[b, t], scores[b, t], calibrated[b], up[b, t])
            add_motion(out[b, t], out[b, t - 1], seconds[b, t])
