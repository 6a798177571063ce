import numpy as np
import pytest
import torch
from support import walks

from mdvpose_ros.frame import SECOND
from mdvpose_ros.lift import weights
from mdvpose_ros.lift.lifter import Sightings
from mdvpose_ros.lift.sequences import MIN_KEYPOINTS
from mdvpose_ros.lift.streaming import StreamingLifter
from mdvpose_ros.train.filming import Filming, Sampling
from mdvpose_ros.train.metrics import errors
from mdvpose_ros.train.motion import Motion

START = 1_790_000_000 * SECOND


def film(rng, count=6, **sampling):
    return Filming(Motion(walks(4, rng)), Sampling(**sampling)).sample(count, rng)


def stream(lifter, sequences):
    """Feed every track frame by frame. Gives each query's answer, by (track, query)."""
    answers = {}
    for frame in range(sequences.times.shape[1]):
        rows = np.flatnonzero((sequences.scores[:, frame] > 0).sum(-1) >= MIN_KEYPOINTS)
        stamps = START + (sequences.times[rows, frame] * SECOND).round().astype(int)
        pixels, rays, scores, up = (
            getattr(sequences, k)[rows, frame] for k in ("pixels", "rays", "scores", "up")
        )
        lifter.observe(
            Sightings(
                rows,
                stamps,
                pixels,
                sequences.size[rows],
                rays,
                scores,
                sequences.calibrated[rows],
                up,
            )
        )
        for row, query in np.argwhere(sequences.newest == frame):
            if row in rows:
                stamp = START + round(sequences.queries[row, query] * SECOND)
                answers[row, query] = lifter.query([row], np.array([stamp]))
    return answers


def test_streaming_equals_whole_sequence_inference(rng, device):
    sequences = film(rng, 20, frames=150, queries=12, frame_masking=0.05).sequences
    with torch.no_grad():
        whole = weights.load()(sequences)
    answers = stream(StreamingLifter(weights.load(), device), sequences)
    assert len(answers) > 200
    for place, answer in answers.items():
        for part, expected in zip(answer, whole, strict=True):
            assert np.allclose(part[0], expected[place], atol=1e-4, rtol=1e-3)


def test_half_precision_moves_joints_by_under_a_millimetre(rng):
    sequences, network = film(rng, queries=4).sequences, weights.load()
    full = stream(StreamingLifter(network, torch.device("cpu")), sequences)
    network.halve()
    half = stream(StreamingLifter(network, torch.device("cpu")), sequences)
    assert (
        0 < np.mean([np.linalg.norm(full[k].shape - half[k].shape, axis=-1) for k in full]) < 1e-3
    )


def test_memory_is_fixed_and_is_clean_when_reused(rng):
    sequences = film(rng, 16, frames=60, queries=3).sequences
    lifter = StreamingLifter(weights.load(), torch.device("cpu"))
    first, size = stream(lifter, sequences), lifter._memory.shape
    lifter.forget(range(16))
    second = stream(lifter, sequences)
    assert lifter._memory.shape == size == (16, 16, size[2])
    assert all(np.allclose(first[key].shape, second[key].shape, atol=1e-5) for key in first)


@torch.no_grad()
def test_later_frames_cannot_change_an_answer(rng):
    sequences, network = film(rng, frames=20).sequences, weights.load()
    before = network(sequences).shape
    sequences.rays[:, 10:] = sequences.rays[::-1, 10:]
    after = network(sequences).shape
    assert torch.allclose(before[:, :10], after[:, :10], atol=1e-6)
    assert not torch.allclose(before[:, 10:], after[:, 10:], atol=1e-2)


@torch.no_grad()
@pytest.mark.parametrize("offset", [-1, 1])
def test_it_tells_the_pose_between_frames_and_ahead(rng, offset):
    """Given every second frame of 20 Hz, it is asked 50 ms before or after the newest."""
    batch = film(rng, 64, frames=26, rates=(20,), augment=False, noise=(0.005, 0.006))
    sequences, network = batch.sequences, weights.load()
    sequences.scores[:, 1::2] = 0
    sequences.newest, sequences.queries = (
        np.full((64, 2), 24),
        sequences.times[:, [24 + offset, 24]],
    )
    estimate, true = network(sequences), torch.as_tensor(batch.shape[:, 24 + offset])
    across = (estimate.shape - true[:, None])[..., :2].norm(dim=-1).mean(-1)
    asked, held = across.median(0).values
    assert asked < 0.9 * held
    if offset > 0:
        assert estimate.sigma[:, 0].mean() > estimate.sigma[:, 1].mean()


@torch.no_grad()
def test_hidden_legs_are_plausible_and_doubted(rng):
    batch, network = film(rng, 32, rates=(30,), augment=False, exact=1), weights.load()
    seen = network(batch.sequences)
    batch.sequences.scores[..., 13:] = 0
    hidden = network(batch.sequences)
    assert hidden.sigma[..., [3, 6], 0].median() > 3 * seen.sigma[..., [3, 6], 0].median()
    assert errors(hidden.shape, torch.as_tensor(batch.shape))["mpjpe_mm"].median() < 90


@torch.no_grad()
def test_the_trajectory_stage_finds_the_range(rng):
    batch = film(rng, 64, rates=(30,), noise=(0.01, 0.011))
    known = batch.sequences.calibrated
    centre = weights.load()(batch.sequences).centre.numpy()[known, -1]
    true = batch.centre[known, -1]
    assert np.median(np.linalg.norm(centre - true, axis=1) / np.linalg.norm(true, axis=1)) < 0.04
