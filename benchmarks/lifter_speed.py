"""Milliseconds that the lifters take for a tick.

    python benchmarks/lifter_speed.py [--device cuda] [--threads N] [--weights FILE]

In a tick each track gets a new frame, and is then asked for at that frame's stamp. With cameras
that are not in step it is asked for at the tick's stamp too. The DSTformer is the full size, with
random weights, on 4 views of 27 frames. Figures are medians, with transfers and all host work.
"""

import argparse
import itertools
import time

import numpy as np
import torch

from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.lift import weights
from mdvpose_ros.lift.devices import choose_device
from mdvpose_ros.lift.lifter import Sightings
from mdvpose_ros.lift.loading import load_lifter
from mdvpose_ros.lift.replay import Replayer
from mdvpose_ros.lift.windowed_network import DSTformerConfig
from mdvpose_ros.settings import LiftSettings

VIEWS, FRAMES, SIZE, PERIOD = 4, 27, (1000, 1000), 33_333_333
WINDOWS = np.random.default_rng(0).uniform(-1, 1, (VIEWS, FRAMES, 17, 3)).astype(np.float32)


def median_ms(step, seconds=2.0):
    """After one call to warm up, of at least five calls."""
    step()
    times = []
    while sum(times) < seconds or len(times) < 5:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def full_dstformer():
    return weights.build(DSTformerConfig(kind="dstformer")).backbone.eval()


@torch.inference_mode()
def plain_dstformer_ms(device="cpu", threads=1):
    """Eager float32, with no flip test: the yardstick of the whole tick."""
    torch.set_num_threads(threads)
    network = full_dstformer().to(device)
    return median_ms(lambda: network(torch.as_tensor(WINDOWS, device=device)).cpu())


def tuned_dstformer_ms(device):
    """The same work as the lifter runs it. Only a GPU changes anything: float16, in a graph."""
    network = full_dstformer().to(device)
    if device.type == "cuda":
        network.halve()
    replayer = Replayer(network, WINDOWS[0], [VIEWS], device)
    return median_ms(lambda: replayer(WINDOWS))


def tick_ms(lifter, count, in_step):
    """For tracks that are two seconds old, and so have full memories."""
    tracks, clock = np.arange(count), itertools.count(0, PERIOD)
    pixels = np.random.default_rng(0).uniform(300, 500, (count, 17, 2))
    frame = pixels, np.tile(SIZE, (count, 1)), Intrinsics.guess(SIZE).rays(pixels)
    frame += np.ones((count, 17)), np.ones(count, bool), np.zeros((count, 3))
    asked, leads = np.tile(tracks, 2).tolist(), np.repeat([0 if in_step else PERIOD // 2, 0], count)

    def observe():
        stamp = next(clock)
        lifter.observe(Sightings(tracks, np.full(count, stamp), *frame))
        return stamp

    for _ in range(60):
        observe()
    milliseconds = median_ms(lambda: lifter.query(asked, observe() + leads))
    lifter.forget(tracks.tolist())
    return milliseconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--device", "--threads", "--weights"):
        parser.add_argument(option)
    settings = LiftSettings.parse(vars(parser.parse_args()), "")
    lifter, device = load_lifter(settings), choose_device(settings.device)
    print(f"| Tracks, on {device} | Cameras in step | Not in step |\n|---|---|---|")
    for count in (4, 320, 3200):
        cells = (f"{tick_ms(lifter, count, in_step):.2f}" for in_step in (True, False))
        print(f"| {count} |", " | ".join(cells), "|", flush=True)
    plain, tuned = plain_dstformer_ms(device, settings.threads), tuned_dstformer_ms(device)
    print(f"\nDSTformer: plain {plain:.1f}, tuned {tuned:.1f}: {plain / tuned:.1f} times as fast")


if __name__ == "__main__":
    main()
