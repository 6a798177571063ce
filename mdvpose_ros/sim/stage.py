"""People and cameras in a world, and the keypoint stream that they make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import from_rotation_vector, optical_from_angles, rigid
from mdvpose_ros.sim import faults
from mdvpose_ros.sim.bodies import COCO
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.skeleton import LIMBS, STANDARD_HEIGHT

EPOCH = 1_800_000_000 * SECOND
SPELL = 45  # frames for which a detector keeps one mood
MIN_PIXELS = 40  # of a person's height

Actor = Callable[[Array], Array]  # (T,) seconds to (T, 22, 3) metres; NaN while absent
Path = Callable[[Array], Array]  # (T,) seconds to world_from_camera (T, 4, 4)
Level = Literal["nothing", "intrinsics", "pose"]


def walker(
    start: Sequence[float],
    heading: float,
    speed: float,
    gait: Gait,
    height: float = STANDARD_HEIGHT,
    span: tuple[float, float] = (0, np.inf),
    turn: float = 0.0,
) -> Actor:
    """Someone who is at `start` at time zero, and turns `turn` radians a second."""

    def at(seconds: Array) -> Array:
        scale, half = height / STANDARD_HEIGHT, turn * seconds / 2
        chord = speed * seconds * np.sinc(half / np.pi)
        place = np.stack(
            [chord * np.cos(heading + half), chord * np.sin(heading + half), 0 * half], -1
        )
        facing = from_rotation_vector(np.outer(heading + 2 * half, [0, 0, 1]))
        points = scale * gait.pose(speed * seconds / scale) @ facing.swapaxes(1, 2)
        points[(seconds < span[0]) | (seconds > span[1])] = np.nan
        return points + (place + start)[:, None]

    return at


def aimed(place: Callable[[Array], Array], target: Callable[[Array], Array]) -> Path:
    """A level camera at `place` that looks at `target`: both map (T,) seconds to (T, 3)."""

    def at(seconds: Array) -> Array:
        x, y, z = (target(seconds) - place(seconds)).T
        rotation = optical_from_angles(np.arctan2(y, x), -np.arctan2(z, np.hypot(x, y)), 0 * x)
        return rigid(rotation, place(seconds))

    return at


def moving(
    start: Sequence[float], velocity: Sequence[float] = (0, 0, 0)
) -> Callable[[Array], Array]:
    return lambda seconds: np.add(start, np.outer(seconds, velocity))


@dataclass
class Camera:
    name: str
    path: Path
    rate: float = 30
    focal: float = 1000
    size: tuple[int, int] = (1280, 720)
    level: Level = "pose"
    delay: float = 0.015
    outages: Sequence[tuple[float, float]] = ()
    phase: float | None = None  # of its first frame, as a share of its period; random if None
    drift: tuple[float, float] = (0, 0)  # sigma of the reported pose's error: metres, radians


@dataclass
class Stage:
    actors: Sequence[Actor]
    cameras: Sequence[Camera]
    seconds: float
    noise: float = 1.0  # scales the detector's errors; zero is a perfect one
    mishaps: float = 0.3  # scales how often it swaps, loses or invents things
    hidden: dict[int, tuple[float, float]] = field(default_factory=dict)  # from all, by actor
    seen: list[tuple[float, int]] = field(default_factory=list)  # each detection's time and actor

    def record(self, rng: np.random.Generator) -> list[tuple[Frame, int]]:
        """Every camera's frames with their times of arrival, in that order."""
        self.seen = []
        frames = [pair for camera in self.cameras for pair in self._record(camera, rng)]
        return sorted(frames, key=lambda pair: pair[1])

    def truth(self) -> dict[str, Array]:
        """After `record`: the limb joints at 30 Hz, and who must be reported when.

        Someone is required while in sight, from 0.3 s after coming into it.
        """
        times = np.arange(round(30 * self.seconds)) / 30
        required = np.zeros((len(times), len(self.actors)), bool)
        for actor in range(len(self.actors)):
            seen = np.sort([time for time, who in self.seen if who == actor])
            for run in np.split(seen, np.flatnonzero(np.diff(seen) > 0.3) + 1):
                if len(run):
                    required[:, actor] |= (times >= run[0] + 0.3) & (times <= run[-1])
        posed = any(camera.level == "pose" for camera in self.cameras)
        return {
            "stamps": EPOCH / SECOND + times,
            "joints": np.stack([actor(times)[:, LIMBS] for actor in self.actors], 1),
            "required": required,
            "mode": np.array("world" if posed else "shape"),
            "complete": np.array(True),
        }

    def _record(self, camera: Camera, rng: np.random.Generator) -> list[tuple[Frame, int]]:
        phase = rng.random() if camera.phase is None else camera.phase
        times = np.arange(phase, self.seconds * camera.rate) / camera.rate
        for start, end in camera.outages:
            times = times[(times < start) | (times >= end)]
        if not len(times):
            return []
        poses = camera.path(times)
        keypoints, detected = self._detect(camera, times, poses, rng)
        waves = np.sin(
            times[:, None, None] * rng.uniform(0.05, 0.8, (6, 4)) + rng.uniform(0, 7, (6, 4))
        )
        error = waves.sum(-1) / 2**0.5 * np.repeat(camera.drift, 3)
        poses = rigid(
            from_rotation_vector(error[:, 3:]) @ poses[:, :3, :3], poses[:, :3, 3] + error[:, :3]
        )
        matrix = np.diag([camera.focal, camera.focal, 1.0])
        matrix[:2, 2] = np.divide(camera.size, 2)
        lens = Intrinsics(matrix) if camera.level != "nothing" else None
        frames = []
        for index, time in enumerate(times):
            self.seen += [(time, actor) for actor in np.flatnonzero(detected[:, index]).tolist()]
            people = rng.permutation(keypoints[detected[:, index], index])
            if len(people) and rng.random() < 0.03 * self.mishaps:
                ghost = people[:1] + rng.normal(0, [[200, 50, 0]]) * (people[:1, :, 2:] > 0)
                people = np.concatenate([people, ghost * [1, 1, 0.6]])
            pose = (
                CameraPose(poses[index], sigma=camera.drift if any(camera.drift) else ())
                if camera.level == "pose"
                else None
            )
            stamp = EPOCH + round(time * 1e6) * 1000
            frame = Frame(camera.name, stamp, camera.size, "coco17", people, lens, pose)
            frames.append(
                (frame, stamp + round((camera.delay + rng.exponential(0.003)) * 1e6) * 1000)
            )
        return frames

    def _detect(
        self, camera: Camera, times: Array, poses: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Keypoints (A, T, 17, 3), and who is detected (A, T)."""
        world = np.array([actor(times)[:, COCO] for actor in self.actors]).reshape(
            -1, len(times), 17, 3
        )
        local = np.nan_to_num((world - poses[:, None, :3, 3]) @ poses[:, :3, :3], nan=-1)
        depth = local[..., 2].mean(-1)
        detected = local[..., 2].min(-1) > 0.5
        plane = local[..., :2] / np.maximum(local[..., 2:], 0.5)
        middle, reach = plane.mean(2), np.maximum(depth, 0.5)[..., None, None]
        detected &= np.ptp(plane, axis=2).max(-1) * camera.focal > MIN_PIXELS
        # Someone is hidden while a nearer person covers the middle of them.
        covered = (np.abs(middle[:, None] - middle) * reach[..., 0] < (0.15, 0.6)).all(-1)
        detected &= ~(covered & detected & (depth[:, None] > depth)).any(1)
        for actor, (start, end) in self.hidden.items():
            detected[actor] &= (times < start) | (times > end)
        detected &= rng.random(detected.shape) >= 0.05 * self.mishaps

        across, scores = (plane - middle[:, :, None]) * reach, np.zeros(plane.shape[:3])
        for start in range(0, len(times), SPELL):
            part = np.s_[:, start : start + SPELL]
            sigma = self.noise * np.hypot(0.009, np.median(reach[part], (1, 2, 3)) / camera.focal)
            clock = np.tile(times[part[1]], (len(plane), 1))
            behind = (local[..., 2] - depth[..., None])[part]
            across[part], scores[part] = faults.corrupt(
                across[part], behind, clock, sigma, rng, self.mishaps
            )
        pixels = (across / reach + middle[:, :, None]) * camera.focal + np.divide(camera.size, 2)
        scores *= ((pixels >= 0) & (pixels < camera.size)).all(-1)
        keypoints = np.concatenate([pixels, scores[..., None]], -1) * (scores > 0)[..., None]
        return keypoints, detected & ((scores > 0).sum(-1) >= 7)
