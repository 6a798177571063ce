"""Sequences a second that training learns from, at a description's batch size and ten times that.

    python benchmarks/training_speed.py [DESCRIPTION] [--device cuda] [--threads N] [--compile]

The description is config/train/streaming.yaml by default. Simulated walkers stand in for its data.
"""

import argparse
import tempfile
import timeit
from pathlib import Path

import numpy as np
import torch

from mdvpose_ros.lift.devices import choose_device
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import walker
from mdvpose_ros.train.config import Data, TrainConfig
from mdvpose_ros.train.trainer import Trainer

RATE = 30


def median_ms(step):
    return 1000 * np.median(timeit.repeat(step, number=1, repeat=7)[2:])


def report(config, folder, device):
    trainer, rng = Trainer(config, folder, device), np.random.default_rng(0)
    step = median_ms(trainer.learn)
    filming = median_ms(lambda: trainer.source.sample(config.batch, rng))
    count = config.batch * config.sampling.views
    print(f"| {count} | {step:.0f} | {filming:.0f} | {1000 * count / step:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    usual = Path(__file__).parents[1] / "config/train/streaming.yaml"
    parser.add_argument("description", nargs="?", type=Path, default=usual)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--compile", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    config, device = TrainConfig.load(arguments.description), choose_device(arguments.device)
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        for index, speed in enumerate(rng.uniform(0.7, 1.7, 20)):
            actor = walker((0, 0, 0), index, speed, Gait.random(speed, rng))
            np.save(folder / f"{index}.npy", actor(np.arange(10 * RATE) / RATE))
        changes = {
            "data": Data(format="arrays", path=name, rate=RATE),
            "compile": arguments.compile,
        }
        print("| Sequences a step | Step, ms | Of which filming | A second |\n|---|---|---|---|")
        for batch in (config.batch, 10 * config.batch):
            report(config.model_copy(update=changes | {"batch": batch}), folder, device)


if __name__ == "__main__":
    main()
