"""Training data from recordings: one person, seen by several cameras on a common clock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import look_at
from mdvpose_ros.lift.conventions import JOINTS_FROM_MOTIONBERT
from mdvpose_ros.lift.sequences import Sequences, present
from mdvpose_ros.skeleton import to_coco
from mdvpose_ros.train.batch import Batch
from mdvpose_ros.train.filming import Sampling


@dataclass(frozen=True)
class Take:
    """V views of T evenly spaced frames. Where a view lacks a frame, its scores are zero."""

    name: str
    split: str
    rate: float
    keypoints: Array  # (V, T, 17, 3) COCO pixels and scores
    rays: Array  # (V, T, 17, 3)
    size: Array  # (V, 2)
    calibrated: Array  # (V,)
    joints: Array | None  # (V, T, 17, 3) metres in each optical frame; NaN where unknown
    h36m: Array | None = None  # as in Sequences

    @staticmethod
    def from_h36m(
        name: str, split: str, rate: float, keypoints: Array, size: Array, joints: Array
    ) -> Take:
        """From uncalibrated views whose keypoints and joints are in Human3.6M's order."""
        keypoints = keypoints.astype(np.float32)
        coco = to_coco(keypoints, "h36m17").astype(np.float32)
        rays = [Intrinsics.guess(s).rays(view[..., :2]) for s, view in zip(size, coco, strict=True)]
        joints = (JOINTS_FROM_MOTIONBERT @ joints).astype(np.float32)
        calibrated = np.zeros(len(size), bool)
        return Take(
            name, split, rate, coco, np.array(rays, np.float32), size, calibrated, joints, keypoints
        )


class Takes:
    def __init__(self, takes: Sequence[Take], sampling: Sampling) -> None:
        self.takes, self.sampling = takes, sampling

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        sampling = self.sampling
        lengths = np.array([take.rays.shape[1] for take in self.takes])
        cuts = []
        for index in rng.choice(len(lengths), count, p=lengths / lengths.sum()):
            take = self.takes[index]
            start = rng.integers(max(lengths[index] - sampling.frames, 0) + 1)
            cuts.append((take, rng.permutation(len(take.rays))[: sampling.views], int(start)))
        batch = _cut(cuts, sampling.views, sampling.frames)
        sequences = batch.sequences
        kept = rng.random((*sequences.times.shape, 1)) >= sampling.frame_masking
        kept[:, 0] = True
        sequences.scores *= kept
        if sequences.h36m is not None:
            sequences.h36m *= kept[..., None]
        return batch

    def whole(self) -> Iterator[Batch]:
        """Every frame of every view once, in consecutive windows."""
        frames = self.sampling.frames
        for take in self.takes:
            views, length = take.rays.shape[:2]
            for start in range(0, length, frames):
                yield _cut([(take, np.arange(views), start)], views, min(frames, length - start))


def _cut(cuts: Sequence[tuple[Take, Array, int]], views: int, frames: int) -> Batch:
    """Windows of (take, views, first frame), padded with absent views and frames."""

    def gather(field: str, fill: float = 0) -> Array | None:
        if getattr(cuts[0][0], field) is None:
            return None
        padded = np.full((len(cuts), views, frames, 17, 3), fill, np.float32)
        for target, (take, chosen, start) in zip(padded, cuts, strict=True):
            window = getattr(take, field)[chosen, start : start + frames]
            target[: len(chosen), : window.shape[1]] = window
        return padded.reshape(-1, frames, 17, 3)

    keypoints, rays, joints = gather("keypoints"), gather("rays"), gather("joints", np.nan)
    assert keypoints is not None and rays is not None
    rows = [(take, view) for take, chosen, _ in cuts for view in np.resize(chosen, views)]
    times = np.arange(frames) / np.array([[take.rate] for take, _ in rows])
    sequences = Sequences(
        pixels=keypoints[..., :2],
        size=np.array([take.size[view] for take, view in rows]),
        rays=rays,
        scores=keypoints[..., 2],
        times=times,
        calibrated=np.array([take.calibrated[view] for take, view in rows]),
        up=np.zeros((len(rows), frames, 3)),
        queries=times,
        newest=np.tile(np.arange(frames), (len(rows), 1)),
        h36m=gather("h36m"),
    )
    valid = present(sequences.scores)
    if joints is None:
        return Batch(sequences, views, valid, None, None)
    valid &= np.isfinite(joints).all((-1, -2))
    joints = np.where(valid[..., None, None], joints, np.array([0, 0, 1], np.float32))
    centre = joints.mean(-2)
    return Batch(sequences, views, valid, (joints - centre[..., None, :]) @ look_at(centre), centre)
