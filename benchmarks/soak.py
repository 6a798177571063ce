"""An hour of simulated time with 5,000 passers-by, and four cameras that keep changing names.

    python benchmarks/soak.py [--minutes 60]

Frames go through the synchronizer, the pipeline and the lifting node's messages. The exit status is
1 if memory, the time of a tick or the set of tf frames grew over the second half of the run. A
computer's own speed drifts, so each part's last ticks are also timed on a node that is new.
"""

import argparse
import gc
import os
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mdvpose_ros.frame import SECOND
from mdvpose_ros.messages.body_names import BodyNames
from mdvpose_ros.messages.markers import Markers
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.skeletons import skeletons
from mdvpose_ros.messages.transforms import Transforms
from mdvpose_ros.messages.types import typestore
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings, SyncSettings
from mdvpose_ros.sim import scenes
from mdvpose_ros.sim.stage import EPOCH
from mdvpose_ros.sync.synchronizer import Synchronizer

PASSERS_BY_PER_S, STAY_S = 5000 / 3600, 5
NEW_S = 20  # for which the new node runs; it is timed in the second half
NAME_S, ACT_S = 4, 10  # for which a camera keeps a name; of the scene that is filmed at once
MAX_GROWTH = {"megabytes": 0.02, "objects": 0.02, "over_new": 0.05, "tf_frames": 0.02}


class Row(NamedTuple):
    tracks: int  # so far
    camera_names: int  # so far
    megabytes: float  # resident
    objects: int  # of Python's
    tick_ms: float  # median
    over_new: float  # the time of a tick, over that of a new node
    tf_frames: int  # so far


def arrivals(seconds):
    rng, actors = np.random.default_rng(0), {}
    stage = scenes.plaza(ACT_S, rng)
    stage.hidden, turn = {}, {camera.name: n for n, camera in enumerate(stage.cameras)}
    held = []  # frames that arrive after the end of their act
    for start in range(0, seconds, ACT_S):
        first, last = (round(t * PASSERS_BY_PER_S) for t in (start - STAY_S, start + ACT_S))
        actors = {n: actors.get(n) or passer_by(n, rng) for n in range(first, last)}
        stage.actors = [lambda t, a=actor, s=start: a(t + s) for actor in actors.values()]
        for frame, arrival in stage.record(rng):
            stamp = frame.stamp + start * SECOND
            serial = ((stamp - EPOCH) // SECOND + turn[frame.camera]) // NAME_S
            frame = replace(frame, camera=f"{frame.camera}_{serial}", stamp=stamp)
            held.append((frame, arrival + start * SECOND))
        end = EPOCH + (start + ACT_S) * SECOND
        yield from sorted((pair for pair in held if pair[1] < end), key=lambda pair: pair[1])
        held = [pair for pair in held if pair[1] >= end]


def passer_by(number, rng):
    start, place = number / PASSERS_BY_PER_S, rng.uniform(-3, 3, 3) * [1, 1, 0]
    heading = rng.uniform(0, 2 * np.pi)
    return scenes.pedestrian(place, start + STAY_S / 2, heading, (start, start + STAY_S), rng)


class Node:
    """The lifting node's work, without ROS."""

    def __init__(self):
        self.pipeline, self.names = Pipeline(LiftSettings(device="cpu")), BodyNames()
        self.tree, self.drawing, self.times = Transforms(), Markers(), []

    def step(self, tick):
        start = time.perf_counter()
        roster = Roster(self.pipeline.step(tick), self.names)
        tf, *_ = self.tree(roster), skeletons(roster), self.drawing(roster)
        self.times.append(1000 * (time.perf_counter() - start))
        return roster.scene, tf


def soak(seconds, parts, rate=30):
    """A row for each of so many equal parts of the run."""
    old, frames, tracks, span = Node(), set(), 0, seconds * SECOND // parts
    ticks = Synchronizer(SyncSettings(rate=rate)).replay(arrivals(seconds))
    for part, group in groupby(ticks, lambda t: min(max(t.stamp - EPOCH, 0) // span, parts - 1)):
        new, old.times = Node(), []
        for count, tick in enumerate(group):
            both = [old, new][: 1 + (tick.stamp > EPOCH + (part + 1) * span - NEW_S * SECOND)]
            scene, tf = {node: node.step(tick) for node in both[:: 1 if count % 2 else -1]}[old]
            tracks = max([tracks, *(person.id for person in scene.people)])
            if tf and not count % (rate // 5):  # a frame lasts for 0.3 s or more
                read = typestore().deserialize_cdr(tf, "tf2_msgs/msg/TFMessage")
                frames |= {item.child_frame_id for item in read.transforms}
        timed = NEW_S * rate // 2
        over_new = np.median(np.divide(old.times[-timed:], new.times[-timed:]))
        del new, both
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        memory = round(pages * os.sysconf("SC_PAGESIZE") / 1e6), len(gc.get_objects())
        named = 4 + 4 * seconds * (part + 1) // parts // NAME_S
        times = np.round([np.median(old.times), over_new], 2).tolist()
        yield Row(tracks, named, *memory, *times, len(frames))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    rows = []
    print(*Row._fields, sep="\t")
    with threadpool_limits(1):
        for row in soak(60 * parser.parse_args().minutes, 6):
            print(*row, sep="\t", flush=True)
            rows.append(row._asdict())
    grown = [key for key, most in MAX_GROWTH.items() if rows[-1][key] > (1 + most) * rows[2][key]]
    raise SystemExit(f"These grew: {', '.join(grown)}" if grown else 0)


if __name__ == "__main__":
    main()
