"""Ski-Pose PTZ: `train/labels.h5` and `test/labels.h5`. As in the paper, no calibration is used."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.takes import Take

SIDE = 256


def read(data: Data) -> Iterator[Take]:
    if not data.rate:
        raise InputError("Ski-Pose states no frame rate; set `data.rate`")
    for split in ("train", "test"):
        with h5py.File(Path(data.path) / split / "labels.h5") as file:
            runs, cameras, frames = (
                file[k][:].astype(int).ravel() for k in ("seq", "cam", "frame")
            )
            pixels, poses = (
                SIDE * file["2D"][:].reshape(-1, 17, 2),
                file["3D"][:].reshape(-1, 17, 3),
            )
        for run in np.unique(runs):
            rows = runs == run
            view = np.unique(cameras[rows], return_inverse=True)[1]
            time = frames[rows] - frames[rows].min()  # cameras need not cover the same frames
            time //= max(np.gcd.reduce(time), 1)
            keypoints = np.zeros((view.max() + 1, time.max() + 1, 17, 3))
            joints = np.full(keypoints.shape, np.nan)
            keypoints[view, time, :, :2], keypoints[view, time, :, 2] = pixels[rows], 1
            joints[view, time] = poses[rows] - poses[rows].mean(1, keepdims=True)
            # The labels have no position. Put each pose where a guessed lens would see it.
            lens, middle = Intrinsics.guess((SIDE, SIDE)), pixels[rows].mean(1)
            metres = poses[rows, :, :2].std(1).sum(-1) / pixels[rows].std(1).sum(-1).clip(1)
            joints[view, time] += (lens.rays(middle) * (metres * lens.matrix[0, 0])[:, None])[
                :, None
            ]
            size = np.full((len(keypoints), 2), SIDE)
            yield Take.from_h36m(
                f"{split}/seq_{run:03d}", split, data.rate, keypoints, size, joints
            )
