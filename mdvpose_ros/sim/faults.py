"""What real 2D detectors do wrong: noise, outliers, swapped sides and missing parts."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.skeleton import COCO_MIRROR

_ALL = np.arange(17)
_SWAPS = np.array([_ALL >= 0, _ALL >= 11, _ALL >= 13, (_ALL >= 5) & (_ALL < 11)])
_HIDDEN = np.array(
    [
        np.isin(_ALL, part)
        for part in (
            *(range(13, 17), range(13, 17), range(15, 17), range(11, 17), range(5), range(5)),
            *(range(1, 5), range(7), (7, 9), (8, 10), (13, 15), (14, 16)),
            *(range(1, 17, 2), range(2, 17, 2)),
        )
    ]
)
_DIFFICULTY = np.array([0.6] * 5 + [0.9, 0.9, 1, 1, 1.2, 1.2, 1.2, 1.2, 1, 1, 1.1, 1.1], np.float32)


def wander(times: Array, seconds: Array, channels: int, rng: np.random.Generator) -> Array:
    """Noise (B, T, channels) of unit variance, correlated over about `seconds` (B,)."""
    noise = rng.standard_normal((times.shape[1], len(times), channels), np.float32)
    keep = np.exp(-np.abs(np.diff(times)) / seconds[:, None]).T[..., None].astype(np.float32)
    noise[1:] *= np.sqrt(1 - keep**2)
    for frame in range(1, len(noise)):
        noise[frame] += keep[frame - 1] * noise[frame - 1]
    return noise.swapaxes(0, 1)


def corrupt(
    points: Array,
    depth: Array,
    times: Array,
    sigma: Array,
    rng: np.random.Generator,
    mishaps: float = 1.0,
) -> tuple[Array, Array]:
    """Detect true keypoints. Gives points (B, T, 17, 2) and scores (B, T, 17).

    `points` are metres across the line of sight and `depth` (B, T, 17) metres along it, both from
    the body's centre. `sigma` (B,) is the usual error in metres; zero means a perfect detector.
    `mishaps` scales how often points are wild, swapped or missing.
    """
    count, frames = times.shape
    flawed = (sigma > 0)[:, None, None]

    def some(share: float) -> Array:
        return (rng.random((count, 1, 1)) < share) & flawed

    def between(low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, 1, 1)).astype(np.float32)

    def spell(longest: int) -> Array:
        """A run of frames (B, T, 1)."""
        start = np.arange(frames)[:, None] - rng.integers(-longest // 2, frames, (count, 1, 1))
        return (start >= 0) & (start < rng.integers(1, longest + 1, (count, 1, 1)))

    slow = wander(times, np.exp(rng.uniform(np.log(0.04), np.log(1.0), count)), 51, rng)
    slow = slow.reshape(count, frames, 17, 3)
    fast = rng.standard_normal((count, frames, 17, 3), np.float32)
    share = between(0.1, 0.95)[..., None]
    noise = np.sqrt(share) * slow + np.sqrt(1 - share) * fast

    # Trouble is the log of a keypoint's error. It is higher on the side away from the camera.
    trouble = between(0, 0.6) * noise[..., 2] + some(0.4) * between(0, 3) * depth.clip(-0.1, 0.25)
    luck = rng.random((count, frames, 17), np.float32)
    wild = luck < some(0.7) * between(0, 0.2) ** 2 * mishaps
    wild |= some(0.3 * mishaps) & (slow[..., 2] > between(1.5, 2.5))
    error = sigma.astype(np.float32)[:, None, None] * _DIFFICULTY * np.exp(trouble)
    error = np.where(wild, between(0.04, 0.2), error)
    points = points + noise[..., :2] * error[..., None]

    blur = between(0, 0.1) * rng.standard_normal((count, frames, 17), np.float32)
    scores = between(0.7, 0.98) - between(0, 0.3) * trouble - wild * between(0, 0.6) + blur
    scores = np.where(some(0.95), scores.clip(0.05, 1), np.float32(1))

    for longest, chance in ((1, 0.3), (2, 0.2), (8, 0.1)):
        swap = some(chance * mishaps) & spell(longest) & _SWAPS[rng.integers(4, size=(count, 1))]
        rows, columns = np.nonzero(swap.any(-1))
        order = np.where(swap[rows, columns], COCO_MIRROR, _ALL)
        points[rows, columns] = points[rows[:, None], columns[:, None], order]

    missing = 1 - luck < some(0.7) * between(0, 0.3) ** 2
    missing |= some(0.2 * mishaps) & (trouble > between(0.3, 1))
    missing |= some(0.2) & (_ALL < 5) & (depth - depth[..., 3:5].mean(-1, keepdims=True) > 0.03)
    for longest, chance in ((3 * frames, 0.15), (frames // 2 + 1, 0.15)):
        part = _HIDDEN[rng.integers(len(_HIDDEN), size=(count, 1))]
        missing |= (rng.random((count, 1, 1)) < chance * mishaps) & spell(longest) & part
    # Some detectors never admit that they miss a point: they guess, with a low score.
    guessed = missing & some(0.2)
    points += (guessed * between(0.04, 0.25))[..., None] * slow[..., :2]
    scores = np.where(guessed, scores * between(0.1, 0.45), scores * ~missing)
    return points, scores
