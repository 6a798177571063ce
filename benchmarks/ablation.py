"""The paper's ablation, on a small new scene: four cameras that look steeply down.

    python benchmarks/ablation.py MOCAP_FOLDER [--roll 90]

The scene is written in Ski-Pose's layout and as a keypoint stream, so each run takes the path that
a user's would. Its training people were held out of pretraining, and its test people are the test
subjects.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
import torch

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.geometry.rotations import from_rotation_vector
from mdvpose_ros.io import streams
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.lift import weights
from mdvpose_ros.sim import faults
from mdvpose_ros.sim.stage import aimed, moving
from mdvpose_ros.train import datasets, metrics
from mdvpose_ros.train.config import TrainConfig
from mdvpose_ros.train.motion import Motion
from mdvpose_ros.train.trainer import train

CONFIGS = Path(__file__).parents[1] / "config/train"
PLACES = [(2.5, 0.5, 6), (-0.5, 3.0, 5.5), (-2.0, -0.5, 6.5), (0.5, -3.5, 5.5)]
H36M = [*range(9), 17, *range(10, 17)]
RATE, FRAMES, SIDE, NOISE = 30, 90, 256, 0.012


def write_scene(motion, takes, folder, roll, rng):
    """Each take is 3 s of one person, in square crops that follow them."""
    times, columns, lines = np.arange(FRAMES) / RATE, {}, []
    clips, moments = motion.choose(takes, rng)
    for take, points in enumerate(motion.at(clips, moments[:, None] + times)):
        points = points - points[:, :, :2].mean((0, 1)) @ np.eye(2, 3)
        for camera, place in enumerate(PLACES):
            pose = aimed(moving(place), lambda _, points=points: points[:, 0])(times)
            local = (points[:, H36M] - pose[:, None, :3, 3]) @ pose[:, :3, :3]
            local = local @ from_rotation_vector(np.array([0, 0, np.radians(roll)]))
            distance = local[:, :1, 2:]
            noise = faults.wander(times[None], np.array([0.1]), 34, rng).reshape(-1, 17, 2)
            crop = 0.5 + (local[..., :2] / local[..., 2:] * distance + NOISE * noise) / 2.4
            new = {"2D": crop, "3D": local - local[:, :1], "frame": np.arange(FRAMES)}
            for key, value in (new | {"seq": [take] * FRAMES, "cam": [camera] * FRAMES}).items():
                columns.setdefault(key, []).extend(value)
            for time, person in zip(
                times, np.dstack([SIDE * crop, np.ones((FRAMES, 17))]), strict=True
            ):
                stamp = round((6 * take + time) * SECOND)
                lines.append(Frame(f"cam{camera}", stamp, (SIDE, SIDE), "h36m17", person[None]))
    folder.mkdir()
    with h5py.File(folder / "labels.h5", "w") as file:
        file.update({key: np.array(value) for key, value in columns.items()})
    lines.sort(key=lambda frame: frame.stamp)
    write_lines(folder / "views.jsonl", (streams.keypoint_line(f, f.stamp) for f in lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--roll", type=float, default=0, help="of the cameras, in degrees")
    arguments = parser.parse_args()
    splits = datasets.read(
        TrainConfig.load(CONFIGS / "streaming.yaml").overridden(arguments.mocap, None).data
    )
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        write_scene(Motion(splits["validation"]), 40, folder / "train", arguments.roll, rng)
        write_scene(Motion(splits["test"]), 40, folder / "test", arguments.roll, rng)
        adapt = TrainConfig.load(CONFIGS / "adapt.yaml").overridden(
            f"{name}/train/views.jsonl", None
        )
        labelled = adapt.model_dump() | {"data": {"format": "skipose", "path": name, "rate": RATE}}
        plain = {"loss": {"position": 1, "velocity": 1}}
        consistent = {"loss": {"position": 1, "velocity": 1, "consistency": 1}}
        scratch = {"network": {"kind": "streaming"}, "learning_rate": 0.002, "muon_rate": 0.01}
        first_view = {
            "loss": dict(adapt.loss) | {"consensus": 0, "consistency": 0.2, "reprojection": 1}
        }
        runs = {
            "From scratch, with consistency": labelled | consistent | scratch,
            "Fine-tuned": labelled | plain,
            "Fine-tuned, with consistency": labelled | consistent,
            "No labels: consistency with the first view": adapt.model_dump() | first_view,
            "No labels: consistency with the fused pose": adapt.model_dump(),
        }
        test = datasets.read(TrainConfig.parse(labelled, "").data)["test"]
        test = list(
            datasets.for_scoring(test, adapt.sampling.model_copy(update={"frames": FRAMES}))
        )

        def report(title, paths):
            scores = [list(metrics.score(weights.load(path), test).values()) for path in paths]
            cells = (f"{np.mean(s):.1f} ± {np.ptp(s) / 2:.1f}" for s in zip(*scores, strict=True))
            print("|", " | ".join([title, *cells]), "|", flush=True)

        print("| Run | MPJPE | N-MPJPE | P-MPJPE |\n|---|---|---|---|")
        report("Shipped weights", [""])
        for index, (title, fields) in enumerate(runs.items()):
            outputs = [folder / f"{index}-{seed}" for seed in range(arguments.seeds)]
            for seed, output in enumerate(outputs):
                train(
                    TrainConfig.parse(fields | {"seed": seed}, title), output, torch.device("cpu")
                )
            report(title, [output / "weights.safetensors" for output in outputs])


if __name__ == "__main__":
    main()
