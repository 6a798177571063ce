"""Training data from 3D motion: random bodies, cameras, frame rates and detector faults."""

from __future__ import annotations

import numpy as np
from pydantic import Field, PositiveFloat

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.camera import GUESSED_FOCAL
from mdvpose_ros.geometry.rotations import (
    from_rotation_vector,
    look_at,
    optical_from_angles,
    unit,
)
from mdvpose_ros.lift.sequences import Sequences, present
from mdvpose_ros.schema import Schema
from mdvpose_ros.sim import bodies, faults
from mdvpose_ros.train.batch import Batch
from mdvpose_ros.train.motion import Motion

GRID_HZ = 120
MAX_AHEAD_S = 0.1
# The rates of MBTI's supplement, and slower ones.
RATES = (5, 7.5, 10, 15, 15, 20, 24, 25, 30, 30, 30, 30, 45, 48, 50, 60, 75, 90, 120)
IMAGE = np.array([1920, 1080], np.float32)


class Sampling(Schema):
    frames: int = Field(24, ge=2, le=4096)
    # Random times to supervise, with jitter and gaps in the input. Zero: every frame, evenly.
    queries: int = Field(0, ge=0, le=4096)
    views: int = Field(1, ge=1, le=64)
    rates: tuple[PositiveFloat, ...] = Field(RATES, min_length=1)
    augment: bool = True  # vary bodies and speed
    noise: tuple[PositiveFloat, PositiveFloat] = (0.004, 0.04)  # of the detector, metres
    exact: float = Field(0.08, ge=0, le=1)  # share of sequences with a perfect detector
    frame_masking: float = Field(0, ge=0, lt=1)
    elevation: tuple[float, float] = (-12, 70)  # degrees above the person; low ones are common
    distance: tuple[PositiveFloat, PositiveFloat] = (2, 40)  # metres


class Filming:
    def __init__(self, motion: Motion, sampling: Sampling) -> None:
        self.motion, self.sampling = motion, sampling

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        sampling = self.sampling
        times, queries, newest = schedule(sampling, count, rng)
        moments = np.concatenate([times, queries], 1) if sampling.queries else times
        clip, middle = self.motion.choose(count, rng)
        speed = np.ones((count, 1))
        if sampling.augment:
            speed = np.exp(rng.normal(0, 0.15, (count, 1)))
            speed *= np.where(rng.random((count, 1)) < 0.06, -1, 1)
        points = self.motion.at(clip, middle[:, None] + speed * (moments - 0.6 * times[:, -1:]))
        if sampling.augment:
            points = bodies.vary(points, rng)
        points, moments, queries, newest = (
            np.repeat(a, sampling.views, 0) for a in (points, moments, queries, newest)
        )
        return film(points, moments, queries, newest, sampling, rng)


def schedule(sampling: Sampling, count: int, rng: np.random.Generator) -> tuple[Array, ...]:
    """Frame times (B, T), query times (B, Q) and the newest frame (B, Q) known to each query."""
    frames, shape = sampling.frames, (count, sampling.queries)
    steps = np.repeat(1 / rng.choice(sampling.rates, (count, 1)), frames, 1)
    if not sampling.queries:
        times = steps.cumsum(1)
        return times, times, np.tile(np.arange(frames), (count, 1))
    # A slow start stands in for the thinned memory of an old track, without its many frames.
    early = np.arange(frames) < rng.integers(-frames // 4, frames // 2, (count, 1))
    steps = np.where(early, np.maximum(steps, rng.uniform(0.08, 0.14, (count, 1))), steps)
    steps *= rng.geometric(1 - rng.uniform(0, 0.5, (count, 1)) ** 3, steps.shape)
    steps *= np.exp(rng.normal(0, 1, steps.shape) * rng.uniform(0, 0.6, (count, 1)) ** 2)
    steps += (rng.random(steps.shape) < 0.008) * rng.uniform(0, 0.8, steps.shape)
    times, rows = steps.cumsum(1), np.arange(count)[:, None]
    spaced = (np.arange(sampling.queries) + rng.random(shape)) / sampling.queries
    newest = (frames * spaced**0.65).astype(int)
    kind = rng.random(shape)
    behind = -rng.random(shape) * np.maximum(steps[rows, newest], 0.06) * (newest > 0)
    ahead = MAX_AHEAD_S * rng.random(shape) * np.where(kind > 0.97, 3, 1)
    on_grid = np.round((times[rows, newest] + np.where(kind < 0.85, behind, ahead)) * GRID_HZ)
    return times, np.where(kind < 0.55, times[rows, newest], on_grid / GRID_HZ), newest


def film(
    points: Array,
    moments: Array,
    queries: Array,
    newest: Array,
    sampling: Sampling,
    rng: np.random.Generator,
) -> Batch:
    """Watch `points` (B, M, 22, 3). The first `moments` are frames, and the last are queries."""
    count, seen, asked = len(points), slice(sampling.frames), slice(-queries.shape[1], None)
    middle = points[:, :, :17].mean(2)
    points = points - middle[:, :, None]
    focal = _log_uniform((0.4, 1.6), count, rng)
    zoomed = rng.random(count) < 0.25
    focal = np.where(zoomed, _log_uniform((1, 8), count, rng), focal)
    world_from_camera, centre = _cameras(middle, moments, focal, sampling, rng)
    if sampling.augment:  # people who lie, dive or lean, which motion capture seldom has
        tumble = rng.normal(0, 1, (count, 1, 3)) * (rng.random((count, 1, 1)) < 0.03)
        points = points @ from_rotation_vector(tumble.astype(np.float32))
    camera_from_view = look_at(centre)
    world_from_view = world_from_camera @ camera_from_view

    sigma = _log_uniform(sampling.noise, count, rng)
    sigma *= rng.random(count) >= sampling.exact
    bias = rng.uniform(0, 0.15, count) ** 2 * (sigma > 0)
    local = bodies.landmarks(points[:, seen], bias, rng) @ world_from_view[:, seen]
    distance = np.linalg.norm(centre[:, seen], axis=-1)[..., None, None]
    across = local[..., :2] / np.maximum(1 + local[..., 2:] / distance, 0.2)
    across, scores = faults.corrupt(across, local[..., 2], moments[:, seen], sigma, rng)
    scores *= rng.random((count, sampling.frames, 1)) >= sampling.frame_masking
    rays = np.concatenate([across, np.broadcast_to(distance, (*scores.shape, 1))], -1)
    rays = rays @ camera_from_view[:, seen].swapaxes(-1, -2)
    pixels = rays[..., :2] / np.maximum(rays[..., 2:], 0.05)
    pixels = pixels * (focal * IMAGE[0]).astype(np.float32)[:, None, None, None] + IMAGE / 2

    # A wrong focal length gives the image of a scene that is stretched along the optical axis.
    calibrated = rng.random(count) < 0.5
    stretch = np.ones((count, 1, 3), np.float32)
    stretch[:, 0, 2] = np.where(calibrated, 1, GUESSED_FOCAL / focal)
    posed = calibrated & (rng.random(count) < 0.6)
    up = world_from_camera[:, seen, 2] + rng.normal(0, 0.01, (count, 1, 3)).astype(np.float32)
    sequences = Sequences(
        pixels=pixels,
        size=np.tile(IMAGE, (count, 1)),
        rays=unit(rays * stretch[:, None]),
        scores=scores,
        times=moments[:, seen],
        calibrated=calibrated,
        up=up * posed[:, None, None],
        queries=queries,
        newest=newest,
    )
    started = present(scores).cumsum(1) > 0
    shape = points[:, asked, :17] @ world_from_view[:, asked]
    valid = np.take_along_axis(started, newest, 1)
    return Batch(sequences, sampling.views, valid, shape, centre[:, asked] * stretch)


def _log_uniform(limits: tuple[float, float], count: int, rng: np.random.Generator) -> Array:
    return np.exp(rng.uniform(np.log(limits[0]), np.log(limits[1]), count))


def _cameras(
    middle: Array, moments: Array, focal: Array, sampling: Sampling, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Moving, shaking cameras: world_from_camera (B, M, 3, 3) and the person's place in them."""
    count = len(middle)

    def normal(sigma: float, share: float = 1.0, size: int = 1) -> Array:
        return rng.normal(0, sigma, (count, size)) * (rng.random((count, 1)) < share)

    low, high = np.radians(sampling.elevation)
    elevation = low + (high - low) * np.where(
        rng.random(count) < 0.8, rng.beta(2.5, 6, count), rng.random(count)
    )
    azimuth = rng.uniform(0, 2 * np.pi, count)
    distance = _log_uniform(sampling.distance, count, rng)
    distance = np.maximum(distance, 2.5 * focal)[:, None, None]
    start = distance * optical_from_angles(azimuth, elevation, 0 * azimuth)[:, None, :, 2]
    elapsed = moments - moments.mean(1, keepdims=True)
    velocity = normal(0.2, 0.4, 3)[:, None] * np.minimum(distance, 30) * [1, 1, 0.03]
    offset = start + middle - middle.mean(1, keepdims=True) + velocity * elapsed[..., None]
    offset = unit(offset) * np.maximum(np.linalg.norm(offset, axis=-1, keepdims=True), 1.6)

    follows = rng.random((count, 1)) < 0.3
    half_view = np.arctan(0.5 / focal)[:, None]
    yaw = np.arctan2(offset[..., 1], offset[..., 0])
    pitch = -np.arcsin(unit(offset)[..., 2])
    angles = []
    for angle, first, reach in ((yaw, azimuth, half_view), (pitch, elevation, 0.5 * half_view)):
        aside = np.where(follows, 0, (first[:, None] - angle + np.pi) % (2 * np.pi) - np.pi)
        aside += reach * rng.uniform(-1, 1, (count, 1)) * np.where(follows, 0.3, 0.9)
        aside += reach * normal(0.2, 0.3) * elapsed
        aside += reach * normal(0.01, 0.4) * np.sin(normal(15) * elapsed + normal(3))
        angles.append(angle + aside.clip(-reach, reach))
    roll = normal(0.06, 0.6) + normal(0.35, 0.12) + normal(0.02, 0.3) * elapsed
    world_from_camera = optical_from_angles(angles[0], angles[1], roll)
    centre = (offset[..., None, :] @ world_from_camera)[..., 0, :]
    return world_from_camera.astype(np.float32), centre.astype(np.float32)
