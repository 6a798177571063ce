"""Random scenes of a few kinds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import Actor, Camera, Level, Stage, aimed, moving, walker

# Makes someone who passes a place (3,) at a moment, with a heading, and is there for a span.
Casting = Callable[[Array, float, float, tuple[float, float], np.random.Generator], Actor]


def pedestrian(
    place: Array, moment: float, heading: float, span: tuple[float, float], rng: np.random.Generator
) -> Actor:
    speed, height = rng.uniform(0.8, 1.6), rng.normal(1.70, 0.08)
    own = (span[0] - moment, span[1] - moment)
    walk = walker(
        place.tolist(), heading, speed, Gait.random(speed, rng), height, own, rng.normal(0, 0.08)
    )
    return lambda seconds: walk(seconds - moment)


def _passers_by(
    at_once: float, area: Sequence[float], seconds: float, cast: Casting, rng: np.random.Generator
) -> list[Actor]:
    stay, actors = 9.0, []
    for moment in np.linspace(
        -stay / 3, seconds + stay / 3, round(at_once * (seconds / stay + 0.67))
    ):
        place = rng.uniform(-1, 1, 3) * [*area, 0]
        span = (moment - stay / 2, moment + stay / 2)
        actors.append(cast(place, moment, rng.uniform(0, 2 * np.pi), span, rng))
    return actors


def street(seconds: float, rng: np.random.Generator, cast: Casting = pedestrian) -> Stage:
    """Two cars creep up to a crossing that a robot circles and a pole watches."""
    phase, drift = rng.uniform(0, 2 * np.pi), (0.03, 0.003)

    def car(side: int) -> Callable[[Array], Array]:
        def place(time: Array) -> Array:
            done = time / seconds + 0.08 * np.sin(2 * np.pi * time / seconds)
            return side * np.outer(13 * done - 22, [1, 0, 0]) + [0, -1.8 * side, 1.5]

        return place

    def robot(time: Array) -> Array:
        angle = phase + 0.08 * time
        return np.stack([11 * np.cos(angle), 9 * np.sin(angle), 0.8 + 0 * time], -1)

    def outage() -> list[tuple[float, float]]:
        start = rng.uniform(0.2, 0.7) * seconds
        return [(start, start + 0.15 * seconds)]

    middle, wide = moving((0, 0, 1)), (1920, 1080)
    cameras = [
        Camera("car_1", aimed(car(1), moving((30, -1.8, 1))), 30, 1300, wide, outages=outage()),
        Camera(
            "car_2", aimed(car(-1), moving((-30, 1.8, 1))), 15, 1000, delay=0.03, outages=outage()
        ),
        Camera("robot", aimed(robot, middle), 20, 700),
        Camera(
            "pole", aimed(moving((rng.uniform(-5, 5), 12, 5)), middle), 10, 1200, wide, delay=0.03
        ),
    ]
    for camera in cameras[:3]:
        camera.drift = drift
    return Stage(_passers_by(5, (4, 3), seconds, cast, rng), cameras, seconds)


def drive(seconds: float, rng: np.random.Generator, cast: Casting = pedestrian) -> Stage:
    """One car passes people on both pavements."""
    speed, actors = rng.uniform(6, 12), []
    for moment in np.arange(1.5, seconds + 3, 1.0):
        place = np.array(
            [speed * moment + rng.normal(0, 2), rng.choice([-1, 1]) * rng.uniform(4, 7), 0]
        )
        heading = rng.choice([0, np.pi]) + rng.normal(0, 0.3)
        actors.append(cast(place, moment - 1, heading, (moment - 35 / speed, moment), rng))
    path = aimed(moving((0, 0, 1.5), (speed, 0, 0)), moving((50, 0, 1), (speed, 0, 0)))
    camera = Camera("front", path, 30, 1300, (1920, 1080), drift=(0.03, 0.003))
    return Stage(actors, [camera], seconds)


def plaza(
    seconds: float,
    rng: np.random.Generator,
    cast: Casting = pedestrian,
    cameras: int = 4,
    people: int = 6,
) -> Stage:
    """Fixed cameras around a square where paths cross, and everyone is hidden for a second."""
    ring = []
    for index in range(cameras):
        angle = 2 * np.pi * (index + rng.uniform(0, 0.5)) / cameras
        place = (11 * np.cos(angle), 11 * np.sin(angle), rng.uniform(2, 5))
        path = aimed(moving(place), moving((0, 0, 1)))
        ring.append(Camera(f"cam{index}", path, (30, 15, 25, 20)[index % 4], 900))
    area = (0.8 * people**0.5,) * 2
    stage = Stage(_passers_by(people, area, seconds, cast, rng), ring, seconds)
    starts = np.linspace(-3, seconds + 3, len(stage.actors)) + rng.uniform(-2, 1, len(stage.actors))
    stage.hidden = {actor: (start, start + 1) for actor, start in enumerate(starts)}
    return stage


def arena(seconds: float, rng: np.random.Generator, cast: Casting = pedestrian) -> Stage:
    """Five uncalibrated long lenses follow one person."""
    actor = cast(np.zeros(3), seconds / 2, rng.uniform(0, 2 * np.pi), (-1, seconds + 1), rng)

    def target(time: Array) -> Array:
        return np.mean([actor(time + lag)[:, 0] for lag in (-0.4, -0.2, 0)], 0)

    cameras = []
    for index in range(5):
        angle, distance = 2 * np.pi * (index + rng.uniform(0, 0.6)) / 5, rng.uniform(15, 30)
        place = moving((distance * np.cos(angle), distance * np.sin(angle), rng.uniform(1.5, 6)))
        cameras.append(
            Camera(f"zoom{index}", aimed(place, target), 30, 200 * distance, level="nothing")
        )
    return Stage([actor], cameras, seconds)


SCENES = {"street": street, "drive": drive, "plaza": plaza, "arena": arena}


def calibrate(stage: Stage, level: Level | Literal["mixed"]) -> Stage:
    """Set what every camera knows of itself. In a mixed rig, every second one knows nothing."""
    for index, camera in enumerate(stage.cameras):
        camera.level = level if level != "mixed" else "nothing" if index % 2 else "pose"
    return stage
