"""An hour of simulated time with 5,000 passers-by, and four cameras that keep changing names.

    python benchmarks/soak.py [--minutes 60]

Frames go through the synchronizer, the pipeline and the lifting node's messages. The exit status is
1 if memory, the time of a tick or the set of tf frames grew over the second half of the run.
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
NAME_S, ACT_S = 4, 10  # for which a camera keeps a name; of the scene that is filmed at once
MAX_GROWTH = {"megabytes": 0.02, "objects": 0.02, "tick_ms": 0.1, "tf_frames": 0.02}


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


def soak(seconds, parts, rate=30):
    """A row for each of so many equal parts of the run."""
    pipeline, names = Pipeline(LiftSettings(device="cpu")), BodyNames()
    tree, drawing, frames, tracks = Transforms(), Markers(), set(), 0
    ticks = Synchronizer(SyncSettings(rate=rate)).replay(arrivals(seconds))
    for part, group in groupby(
        ticks, lambda tick: min(max(tick.stamp - EPOCH, 0) * parts // (seconds * SECOND), parts - 1)
    ):
        times = []
        for tick in group:
            start = time.perf_counter()
            roster = Roster(pipeline.step(tick), names)
            message, *_ = tree(roster), skeletons(roster), drawing(roster)
            times.append(time.perf_counter() - start)
            tracks = max([tracks, *(person.id for person in roster.scene.people)])
            if message and not len(times) % (rate // 5):  # a frame lasts for 0.3 s or more
                read = typestore().deserialize_cdr(message, "tf2_msgs/msg/TFMessage")
                frames |= {item.child_frame_id for item in read.transforms}
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        megabytes, milliseconds = pages * os.sysconf("SC_PAGESIZE") / 1e6, 1000 * np.median(times)
        named = 4 + 4 * seconds * (part + 1) // parts // NAME_S
        figures = round(megabytes), len(gc.get_objects()), round(float(milliseconds), 2)
        yield Row(tracks, named, *figures, len(frames))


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
