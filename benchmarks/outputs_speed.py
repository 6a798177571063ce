"""Milliseconds of CPU for each message of a tick, and for writing ticks to a bag.

python benchmarks/outputs_speed.py
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdvpose_ros.frame import SECOND
from mdvpose_ros.messages.body_names import BodyNames
from mdvpose_ros.messages.markers import Markers
from mdvpose_ros.messages.objects import pedestrians
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.skeletons import skeletons
from mdvpose_ros.messages.transforms import Transforms
from mdvpose_ros.results.bag_writer import scene_bag
from mdvpose_ros.scene import Scene, Skeleton, camera_frame
from mdvpose_ros.sim.gait import Gait

RATE = 30


def scenes(people, cameras, ticks):
    """A second of walking, over and over. No number repeats within it, to be fair to zstd."""
    rng, names = np.random.default_rng(0), tuple(f"cam{index}" for index in range(cameras))
    root_from = {frame: np.eye(4) for frame in (*map(camera_frame, names), "map")}
    second = []
    for pose in Gait().pose(np.arange(RATE) / RATE)[:, :17]:
        crowd = []
        for track in range(people):
            roots = rng.normal(0, 0.05, (18, 3, 3))
            spreads, joints = roots @ roots.swapaxes(1, 2), pose + roots[1:, 0] + (0, track, 0)
            motion = rng.normal(size=3), spreads[0], *rng.uniform(size=5)
            crowd.append(Skeleton(track, "map", joints, spreads[1:], names[:2], False, *motion))
        second.append(Scene(0, tuple(crowd), names, (), "map", root_from))
    return [replace(second[tick % RATE], stamp=tick * SECOND // RATE) for tick in range(ticks)]


def messages(people, cameras):
    steps = {"tf": Transforms(), "markers": Markers(), "objects": pedestrians}
    names, times = BodyNames(), []
    for scene in scenes(people, cameras, 300):
        clock = [time.process_time()]
        skeletons(roster := Roster(scene, names))
        clock.append(time.process_time())
        for step in steps.values():
            step(roster)
            clock.append(time.process_time())
        times.append(np.diff(clock))
    costs = zip(("skeletons", *steps), 1000 * np.median(times, 0), strict=True)
    print(f"{people:3} people, {cameras:2} cameras:", ", ".join(f"{n} {t:.2f}" for n, t in costs))


def bag(people, cameras, seconds):
    ticks = scenes(people, cameras, RATE * seconds)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "bag.mcap"), time.process_time()
        with scene_bag(path) as write:
            for scene in ticks:
                write(scene)
        spent, size = time.process_time() - start, path.stat().st_size / 1e6
    print(
        f"bag of {people:2} people, {seconds:3} s: {1000 * spent / len(ticks):.2f} a tick, "
        f"{seconds / spent:.0f} times real time, {size / seconds:.2f} MB/s"
    )


if __name__ == "__main__":
    for size in ((1, 4), (6, 4), (20, 16), (60, 32), (200, 32)):
        messages(*size)
    for size in ((6, 4, 30), (6, 4, 300), (60, 4, 30)):
        bag(*size)
