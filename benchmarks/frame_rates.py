"""Error and consistency across input rates, on the 120 Hz test clips.

    python benchmarks/frame_rates.py MOCAP_FOLDER [WEIGHTS...]

Three-second windows are filmed once at 120 Hz, then thinned to each rate. Each is scored for its
newest frame, at the instants of the last two seconds that all rates share. Consistency is the mean
distance between the root-relative poses that two rates give for one instant, over all pairs.
"""

import argparse
import itertools
from dataclasses import replace

import numpy as np
import torch

from mdvpose_ros.lift import weights
from mdvpose_ros.train import datasets, metrics
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.filming import Filming, Sampling
from mdvpose_ros.train.motion import Motion

RATES, FRAMES = (10, 20, 30, 60, 120), 361
SCORED = np.arange(120, FRAMES, 12)


def thinned(sequences, step):
    fields = {
        k: getattr(sequences, k)[:, ::step] for k in ("pixels", "rays", "scores", "times", "up")
    }
    newest = np.tile(SCORED // step, (len(sequences.times), 1))
    return replace(sequences, **fields, queries=sequences.times[:, SCORED], newest=newest)


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap")
    parser.add_argument("weights", nargs="*")
    arguments = parser.parse_args()
    clips = datasets.read(Data(format="arrays", path=arguments.mocap, unit=0.001))["test"]
    motion = Motion([clip for clip in clips if clip.rate == 120 and len(clip.points) > FRAMES])
    sampling = Sampling(frames=FRAMES, rates=(120,), augment=False, noise=(0.008, 0.02), exact=0)
    batch = Filming(motion, sampling).sample(400, np.random.default_rng(0))
    truth = torch.as_tensor(batch.shape[:, SCORED])
    print("| Weights |", " | ".join(f"{rate} Hz" for rate in RATES), "| Consistency |")
    print("|---" * (len(RATES) + 2) + "|")
    for path in ["", *arguments.weights]:
        network = weights.load(path)
        poses = [network(thinned(batch.sequences, 120 // rate)).shape for rate in RATES]
        found = [metrics.errors(pose, truth) for pose in poses]
        cells = [f"{e['mpjpe_mm'].mean():.1f} / {e['p_mpjpe_mm'].mean():.1f}" for e in found]
        apart = [
            metrics.errors(a, b)["mpjpe_mm"].mean() for a, b in itertools.combinations(poses, 2)
        ]
        print(
            "|", " | ".join([path or "Shipped", *cells, f"{np.mean(apart):.1f}"]), "|", flush=True
        )


if __name__ == "__main__":
    main()
