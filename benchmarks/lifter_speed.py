"""Milliseconds for one step of the lifter: a new frame for each track, then each one's pose.

python benchmarks/lifter_speed.py [--device cuda] [--threads N] [--weights FILE]
"""

import argparse
import time

import numpy as np

from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.lift.lifter import Sightings
from mdvpose_ros.lift.loading import load_lifter
from mdvpose_ros.settings import LiftSettings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--device", "--threads", "--weights"):
        parser.add_argument(option)
    settings, rng = LiftSettings.parse(vars(parser.parse_args()), ""), np.random.default_rng(0)
    for count in (1, 4, 32, 320, 3200):
        lifter, tracks, times = load_lifter(settings), np.arange(count), []
        size, known, up = np.full((count, 2), 1000), np.ones(count, bool), np.zeros((count, 3))
        for frame in range(300 if count < 1000 else 30):
            pixels, stamps = (
                rng.uniform(300, 500, (count, 17, 2)),
                np.full(count, frame * 33_333_333),
            )
            rays, scores = Intrinsics.guess((1000, 1000)).rays(pixels), np.ones((count, 17))
            start = time.perf_counter()
            lifter.observe(Sightings(tracks, stamps, pixels, size, rays, scores, known, up))
            lifter.query(tracks.tolist(), stamps)
            times.append(1000 * (time.perf_counter() - start))
        young, _, old = map(np.median, np.array_split(times, 3))
        print(f"{count:5} tracks: {young:.2f} ms while young, {old:.2f} ms when old")


if __name__ == "__main__":
    main()
