"""An hour of simulated time with 5,000 passers-by, and four cameras that keep changing names.

    python benchmarks/soak.py [--minutes 60]

Frames go through the synchronizer, the pipeline and the lifting node's messages. The exit status is
1 if memory or the set of tf frames grew over the second half of the run, or if ticks became slower.
A computer's own speed drifts, so that is judged in one further minute, beside a new node.
"""

import argparse
import gc
import os
import time
from dataclasses import replace
from itertools import takewhile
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
NAME_S, ACT_S = 4, 10  # for which a camera keeps a name; of the scene that is filmed at once
FLAT = ("megabytes", "objects", "tf_frames")


class Row(NamedTuple):
    tracks: int  # so far
    camera_names: int  # so far
    megabytes: float  # resident
    objects: int  # of Python's
    tick_ms: float  # median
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


def ticks_of(seconds, rate=30):
    return Synchronizer(SyncSettings(rate=rate)).replay(arrivals(seconds))


def soak(node, ticks, parts, seconds):
    """A row for each of so many `parts` of so many `seconds`."""
    frames, tracks, looked = set(), 0, 0
    for part in range(1, parts + 1):
        node.times, end = [], EPOCH + part * seconds * SECOND
        for tick in takewhile(lambda tick, end=end: tick.stamp < end, ticks):
            scene, tf = node.step(tick)
            tracks = max([tracks, *(person.id for person in scene.people)])
            if tf and tick.stamp - looked >= SECOND // 5:  # a frame lasts for 0.3 s or more
                read, looked = typestore().deserialize_cdr(tf, "tf2_msgs/msg/TFMessage"), tick.stamp
                frames |= {item.child_frame_id for item in read.transforms}
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        memory = round(pages * os.sysconf("SC_PAGESIZE") / 1e6), len(gc.get_objects())
        named, spent = 4 + 4 * seconds * part // NAME_S, round(float(np.median(node.times)), 2)
        yield Row(tracks, named, *memory, spent, len(frames))


def over_new(old, ticks):
    """The time of a tick over that of a new node, once that has seen as many people as it keeps."""
    new = Node()
    for count, tick in enumerate(ticks):
        for node in (old, new) if count % 2 else (new, old):
            node.step(tick)
    timed = len(new.times) // 2
    return np.median(np.divide(old.times[-timed:], new.times[-timed:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    minutes, rows, node = parser.parse_args().minutes, [], Node()
    ticks = ticks_of(60 * (minutes + 1))
    print(*Row._fields, sep="\t")
    with threadpool_limits(1):
        for row in soak(node, ticks, 6, 10 * minutes):
            print(*row, sep="\t", flush=True)
            rows.append(row._asdict())
        print(f"A tick takes {(ratio := over_new(node, ticks)):.2f} times a new node's time")
    grown = [key for key in FLAT if rows[-1][key] > 1.02 * rows[2][key]]
    grown += ["tick_ms"] if ratio > 1.05 else []
    raise SystemExit(f"These grew: {', '.join(grown)}" if grown else 0)


if __name__ == "__main__":
    main()
