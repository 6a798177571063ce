"""Runs the DSTformer live, on a sliding window that is resampled from real stamps."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import unit
from mdvpose_ros.lift.lifter import LIMB_SPEED, Lifted, Sightings
from mdvpose_ros.lift.replay import Replayer, buckets
from mdvpose_ros.lift.resampling import resample
from mdvpose_ros.lift.sequences import Sequences, present
from mdvpose_ros.lift.windowed_network import COLUMNS, WindowedNetwork

CPU_WINDOWS, GPU_FRAMES = 8, 2048  # at once, which bounds memory


class _Seen(NamedTuple):
    stamp: int
    points: Array  # (17, 5) pixels and rays
    scores: Array
    size: Array


class WindowedLifter:
    def __init__(self, network: WindowedNetwork, device: torch.device) -> None:
        self._network = network.to(device).eval()
        self._grid = np.arange(1 - network.config.window, 1) / network.config.rate
        self._frames: dict[int, deque[_Seen]] = {}
        self._lifted: dict[int, Array] = {}  # packed, over the grid, until the track's next frame
        window = network.config.window
        on_gpu = device.type == "cuda"  # on a CPU, padding would only cost time
        self._replayer = Replayer(
            lambda described: network.lift(described).packed(),
            np.ones((window, sum(COLUMNS))),
            buckets(GPU_FRAMES // window) if on_gpu else range(1, CPU_WINDOWS + 1),
            device,
        )

    def observe(self, sightings: Sightings) -> None:
        points = np.concatenate([sightings.pixels, sightings.rays], -1)
        for row, key in enumerate(sightings.tracks.tolist()):
            frames, stamp = self._frames.setdefault(key, deque()), int(sightings.stamps[row])
            frames.append(_Seen(stamp, points[row], sightings.scores[row], sightings.size[row]))
            while len(frames) > 1 and (frames[1].stamp - stamp) * 1e-9 < self._grid[0]:
                frames.popleft()
            self._lifted.pop(key, None)

    def query(self, tracks: Sequence[int], stamps: Array) -> Lifted:
        if stale := [key for key in dict.fromkeys(tracks) if key not in self._lifted]:
            self._lift(stale)
        leads = (stamps - [self._frames[key][-1].stamp for key in tracks]) * 1e-9
        steps = np.arange(len(self._grid))
        weights = np.maximum(1 - np.abs(steps - np.interp(leads, self._grid, steps)[:, None]), 0)
        poses = [share @ self._lifted[key] for share, key in zip(weights, tracks, strict=True)]
        lifted = Lifted.unpacked(np.array(poses))
        doubt = LIMB_SPEED * np.maximum(leads, 0)  # it cannot predict, so its last pose is held
        lifted.sigma[:] += doubt[:, None, None]
        lifted.centre_sigma[:, 0] += doubt
        return lifted

    def forget(self, tracks: Sequence[int]) -> None:
        for key in tracks:
            del self._frames[key]
            self._lifted.pop(key, None)

    def _lift(self, keys: list[int]) -> None:
        windows = [self._window(self._frames[key]) for key in keys]
        points, scores = map(np.array, zip(*windows, strict=True))
        times = np.tile(self._grid, (len(keys), 1))
        sequences = Sequences(
            pixels=points[..., :2],
            size=np.array([self._frames[key][-1].size for key in keys]),
            rays=unit(points[..., 2:]),
            scores=scores,
            times=times,
            calibrated=np.zeros(len(keys), bool),
            up=np.zeros((*times.shape, 3)),
            queries=times,
            newest=np.tile(np.arange(len(self._grid)), (len(keys), 1)),
        )
        poses = self._replayer(self._network.describe(sequences))
        self._lifted.update(zip(keys, map(np.copy, poses), strict=True))

    def _window(self, frames: deque[_Seen]) -> tuple[Array, Array]:
        stamps, points, scores, _ = map(np.array, zip(*frames, strict=True))
        points, scores = resample((stamps - stamps[-1]) * 1e-9, points, scores, self._grid)
        # An empty frame has no place in the image, so it repeats the next one that has.
        filled = np.flatnonzero(present(scores))
        source = filled[np.searchsorted(filled, np.arange(len(scores)))]
        return points[source], scores[source]
