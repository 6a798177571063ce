"""Small scenes and runners that many tests share."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import best_rotation
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings, SyncSettings
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import EPOCH, Camera, Stage, aimed, moving, walker
from mdvpose_ros.sync.synchronizer import Synchronizer
from mdvpose_ros.train.motion import Clip

REPOSITORY = Path(__file__).parents[1]
PLACES = [(0, -6, 1.6), (6, 1, 2.5), (-4, 5, 2.0), (-6, -2, 3.0)]


def cameras(*levels, **options):
    """Fixed cameras around the origin, one for each level of calibration."""
    return [
        Camera(f"cam{i}", aimed(moving(place), moving((0, 0, 1))), rate, level=level, **options)
        for i, (level, place, rate) in enumerate(
            zip(levels, PLACES, (30, 20, 15, 25), strict=False)
        )
    ]


def stroller(**options):
    return walker((-1.2, 0, 0), 0.2, 0.8, Gait(stride=1.0), **options)


def one_walker(*levels, seconds=2.0, **options):
    return Stage([stroller()], cameras(*levels), seconds, **{"mishaps": 0} | options)


def run(arrivals, rate=30, **settings):
    pipeline = Pipeline(LiftSettings(**{"device": "cpu"} | settings))
    return [pipeline.step(tick) for tick in Synchronizer(SyncSettings(rate=rate)).replay(arrivals)]


def seconds(scene):
    return (scene.stamp - EPOCH) / SECOND


def settled(found, start=0.5, end=np.inf):
    return [scene for scene in found[:-2] if start <= seconds(scene) <= end]


def truth(actor, scene):
    return actor(np.array([seconds(scene)]))[0, :17]


def distance(joints, other):
    return np.linalg.norm(joints - other, axis=-1).mean()


def sigmas(person, true):
    error = person.joints - true
    return np.einsum("ja,jab,jb->j", error, np.linalg.inv(person.covariance), error)


def aligned(joints, target):
    joints, middle = joints - joints.mean(0), target.mean(0)
    turned = joints @ best_rotation(joints, target - middle).T
    return turned * (turned * (target - middle)).sum() / (turned**2).sum() + middle


def walks(count, rng, frames=90):
    clips = []
    for index in range(count):
        speed = rng.uniform(0.7, 1.7)
        actor = walker((0, 0, 0), rng.uniform(0, 6), speed, Gait.random(speed, rng), turn=0.3)
        clips.append(Clip(f"walk{index}", "train", actor(np.arange(frames) / 30), 30.0))
    return clips


def changed(arrivals, change, camera=None, start=0, end=np.inf):
    """With `change(frame)`, a dict of fields, applied to some frames."""

    def chosen(frame):
        return camera in (None, frame.camera) and start <= (frame.stamp - EPOCH) / 1e9 < end

    return [(replace(f, **change(f)) if chosen(f) else f, now) for f, now in arrivals]


def nearest(scene, actor):
    return min(scene.people, key=lambda person: distance(person.joints, truth(actor, scene)))


def mean_error(scenes, actor):
    return np.mean(
        [distance(nearest(scene, actor).joints, truth(actor, scene)) for scene in scenes]
    )


def trio():
    return [
        walker((-2, 1, 0), 0.1, 0.9, Gait(1.1, 0.0)),
        walker((2, -1.5, 0), 2.6, 0.7, Gait(0.95, 0.3, 0.4, 0.8), 1.62),
        walker((0.5, 2.2, 0), -1.4, 0.6, Gait(0.9, 0.6, 0.15, 0.2), 1.8),
    ]
