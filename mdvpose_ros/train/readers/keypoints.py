"""Recorded keypoint streams, with no 3D labels. The pipeline itself works out who is who."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import unit
from mdvpose_ros.io.streams import read_keypoints
from mdvpose_ros.lift.resampling import resample
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings, SyncSettings
from mdvpose_ros.sync.synchronizer import Synchronizer
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.readers.files import named_files
from mdvpose_ros.train.takes import Take

MIN_FRAMES = 8  # of a view
Sighting = tuple[Frame, Array]


def read(data: Data) -> Iterator[Take]:
    root, rate = Path(data.path), data.rate or 30
    for path in named_files(root, "*.jsonl*").values():
        for track, cameras in _follow(path, rate).items():
            views = [seen for seen in cameras.values() if len(seen) >= MIN_FRAMES]
            if len(views) > 1:
                yield _take(f"{path.name}:{track}", views, rate)


def _follow(path: Path, rate: float) -> dict[int, dict[str, list[Sighting]]]:
    pipeline = Pipeline(LiftSettings(device="cpu"))
    tracks: dict[int, dict[str, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
    for tick in Synchronizer(SyncSettings(rate=rate)).replay(read_keypoints(path)):
        pipeline.step(tick)
        for track, frame, keypoints in pipeline.sightings(tick):
            tracks[track][frame.camera].append((frame, keypoints))
    return tracks


def _take(name: str, views: list[list[Sighting]], rate: float) -> Take:
    start, end = min(seen[0][0].stamp for seen in views), max(seen[-1][0].stamp for seen in views)
    grid = np.arange(0, (end - start) / SECOND, 1 / rate)
    keypoints, rays = np.zeros((2, len(views), len(grid), 17, 3), np.float32)
    for view, seen in enumerate(views):
        times = np.array([frame.stamp - start for frame, _ in seen]) / SECOND
        found = np.array([points for _, points in seen])
        cast = [(f.intrinsics or Intrinsics.guess(f.size)).rays(p[:, :2]) for f, p in seen]
        both, scores = resample(
            times, np.concatenate([found[..., :2], cast], -1), found[..., 2], grid
        )
        keypoints[view, ..., :2], keypoints[view, ..., 2] = both[..., :2], scores
        rays[view] = unit(both[..., 2:])
    size = np.array([seen[0][0].size for seen in views])
    calibrated = np.array([all(frame.intrinsics for frame, _ in seen) for seen in views])
    return Take(name, "train", rate, keypoints, rays, size, calibrated, None)
