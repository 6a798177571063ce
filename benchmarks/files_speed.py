"""CPU time and memory of reading, writing and rendering, at the usual size and ten times that.

python benchmarks/files_speed.py [--seconds 20]
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.append(str(Path(__file__).parents[1] / "test"))
from recording_bags import image, info, keypoint_records, tf, write_bag

from mdvpose_ros import api
from mdvpose_ros.cli.main import main as mdvpose
from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.io.streams import keypoint_line
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.results.files import result_writer
from mdvpose_ros.sim import scenes


def measured(action, *arguments):
    """CPU seconds and peak megabytes, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, action, *arguments).result()


def _measure(action, *arguments):
    start = time.process_time()
    action(*arguments)
    seconds = time.process_time() - start
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak too
    return seconds, int(status.split("VmHWM:")[1].split()[0]) / 1024


def read(path):
    with Inputs(Request([path], {})) as inputs:
        deque(chain(*inputs.sources), 0)


def write(path, found, laps, seconds):
    with result_writer(path, 30) as add:
        for lap, scene in product(range(laps), found):
            add(replace(scene, stamp=scene.stamp + lap * seconds * SECOND))


def command(*words):
    assert mdvpose(list(map(str, words))) == 0


def camera_records(seconds):
    """One 720p JPEG camera at 10 Hz, with CameraInfo, and tf at 100 Hz."""
    ramp = np.add.outer(np.arange(720), np.arange(1280))[..., None].repeat(3, -1)
    pictures = [image(((ramp + 9 * n) // 6).astype(np.uint8), 0, "optical", "jpeg") for n in (0, 1)]
    for step in range(100 * seconds):
        now = SECOND + step * SECOND // 100
        yield now, "/tf", tf("map", "optical", now, np.eye(4))
        if not step % 10:
            lens = info([900, 0, 640, 0, 900, 360, 0, 0, 1], (1280, 720), now, "optical")
            yield now, "/a/camera_info", lens
            yield now, "/a/image/compressed", replace(pictures[step // 10 % 2], header=lens.header)


def sizes(folder, seconds):
    rng, found = np.random.default_rng(0), []
    street = scenes.street(seconds, rng).record(rng)
    print("| Length, s | Work | CPU, s | Times real time | Peak MB |\n|---|---|---|---|---|")
    for laps in (1, 10):
        (here := folder / str(laps)).mkdir()
        arrivals = [
            (replace(frame, stamp=frame.stamp + shift), arrival + shift)
            for shift in range(0, laps * (seconds + 1) * SECOND, (seconds + 1) * SECOND)
            for frame, arrival in street
        ]
        write_lines(stream := here / "in.jsonl.gz", (keypoint_line(*pair) for pair in arrivals))
        bags = {s: write_bag(here / s, keypoint_records(arrivals), s) for s in ("MCAP", "SQLITE3")}
        found, result = found or list(api.process(stream)), here / "out.jsonl"
        jobs = {
            "read keypoint stream": (read, stream),
            **{f"read keypoints, {name}": (read, bag) for name, bag in bags.items()},
            "read JPEG and tf": (read, write_bag(here / "jpeg", camera_records(laps * seconds))),
            **{
                f"write {form}": (write, here / f"out.{form}", found, laps, seconds + 1)
                for form in ("jsonl", "jsonl.gz", "csv", "trc", "mcap")
            },
            "render": (command, "render", result, stream, "-o", here / "out.mp4"),
            "process stream": (command, "process", stream, "-o", here / "again.jsonl"),
            "process MCAP": (command, "process", bags["MCAP"], "-o", here / "again.mcap"),
        }
        for name, job in jobs.items():
            spent, megabytes = measured(*job)
            pace = laps * seconds / spent
            row = f"{laps * seconds} | {name} | {spent:.2f} | {pace:.1f} | {megabytes:.0f}"
            print(f"| {row} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="the usual size")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1, "blas"):
        sizes(Path(folder), parser.parse_args().seconds)


if __name__ == "__main__":
    main()
