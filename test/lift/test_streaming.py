import numpy as np
import pytest
import torch
from support import walks

from mdvpose_ros.frame import SECOND
from mdvpose_ros.lift import memory, onnx_engine, streaming, torch_engine, weights
from mdvpose_ros.lift.lifter import Sightings
from mdvpose_ros.lift.onnx_engine import OnnxEngine, export_graphs, has_byte_products
from mdvpose_ros.lift.sequences import present
from mdvpose_ros.lift.streaming import StreamingLifter
from mdvpose_ros.lift.streaming_network import StreamingConfig
from mdvpose_ros.lift.torch_engine import TorchEngine
from mdvpose_ros.train.filming import Filming, Sampling
from mdvpose_ros.train.metrics import errors
from mdvpose_ros.train.motion import Motion

START = 1_790_000_000 * SECOND


def film(rng, count=6, **sampling):
    return Filming(Motion(walks(4, rng)), Sampling(**sampling)).sample(count, rng)


def make(kind, network, coarse=False):
    if kind == "onnx":
        if coarse and not has_byte_products():
            pytest.skip("needs a CPU with VNNI")
        return StreamingLifter(OnnxEngine(export_graphs(network, coarse), 1))
    if kind == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    if coarse:
        network.halve()
    return StreamingLifter(TorchEngine(network, torch.device(kind)))


every_engine = pytest.mark.parametrize("kind", ["onnx", "cpu", "cuda"])


def stamped(seconds):
    return START + (seconds * SECOND).round().astype(int)


def show(lifter, sequences, frame):
    """Give each track that has it this frame. Returns those tracks."""
    rows = np.flatnonzero(present(sequences.scores[:, frame]))
    times, pixels, rays, scores, up = (
        getattr(sequences, k)[rows, frame] for k in ("times", "pixels", "rays", "scores", "up")
    )
    size, calibrated = sequences.size[rows], sequences.calibrated[rows]
    lifter.observe(Sightings(rows, stamped(times), pixels, size, rays, scores, calibrated, up))
    return rows


def stream(lifter, sequences):
    """Feed every track frame by frame. Gives the (track, query) indices asked, and the answers."""
    asked, answers = [], []
    for frame in range(sequences.times.shape[1]):
        shown = np.isin(np.arange(len(sequences.times)), show(lifter, sequences, frame))
        rows, queries = np.nonzero((sequences.newest == frame) & shown[:, None])
        if len(rows):
            asked.append((rows, queries))
            answers.append(lifter.query(rows.tolist(), stamped(sequences.queries[rows, queries])))
    return tuple(np.hstack(asked)), [np.concatenate(part) for part in zip(*answers, strict=True)]


def assert_streams_as_it_trains(lifter, network, sequences):
    with torch.no_grad():
        whole = network(sequences)
    asked, answers = stream(lifter, sequences)
    assert len(asked[0]) > 0.8 * sequences.queries.size
    for part, expected in zip(answers, whole, strict=True):
        assert np.allclose(part, expected.numpy()[asked], atol=1e-4, rtol=1e-3)


@every_engine
def test_streaming_equals_whole_sequence_inference(rng, kind):
    sequences = film(rng, 20, frames=150, queries=12, frame_masking=0.05).sequences
    assert_streams_as_it_trains(make(kind, weights.load()), weights.load(), sequences)


@pytest.mark.parametrize("sizes", [(16, 24, 1, 3), (40, 16, 4, 3)])
def test_networks_of_other_sizes_export_too(rng, sizes):
    names = "width", "hidden", "depth", "attention_layers"
    torch.manual_seed(0)
    network = weights.build(StreamingConfig(**dict(zip(names, sizes, strict=True))))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    assert_streams_as_it_trains(make("onnx", network), network, film(rng, queries=4).sequences)


@pytest.mark.parametrize(("kind", "limit"), [("onnx", 1.5e-3), ("cpu", 3e-4), ("cuda", 3e-4)])
def test_low_precision_is_harmless(rng, kind, limit):
    batch = film(rng, 96, queries=8)
    asked, (coarse, *_) = stream(make(kind, weights.load(), coarse=True), batch.sequences)
    _, (full, *_) = stream(make("onnx", weights.load()), batch.sequences)
    assert 0 < np.linalg.norm(coarse - full, axis=-1).mean() < limit
    misses = [np.linalg.norm(x - batch.shape[asked], axis=-1).mean() for x in (coarse, full)]
    assert misses[0] < misses[1] + 1e-4


@every_engine
@pytest.mark.parametrize("coarse", [False, True])
def test_an_answer_does_not_depend_on_the_rest_of_the_batch(rng, kind, coarse):
    sequences, lifter = film(rng, 13, frames=8).sequences, make(kind, weights.load(), coarse)
    rows = [show(lifter, sequences, frame) for frame in range(8)][-1]
    stamps = stamped(sequences.times[rows, -1])
    together = lifter.query(rows.tolist(), stamps).shape
    alone = [lifter.query([row], stamps[[n]]).shape[0] for n, row in enumerate(rows)]
    assert np.median(np.abs(together - alone)) < (1e-4 if coarse else 1e-6)
    assert np.allclose(together, alone, atol=5e-3 if coarse else 1e-5)


@every_engine
def test_batches_over_the_largest_size_are_taken_in_turns(rng, kind, monkeypatch):
    monkeypatch.setattr(onnx_engine, "CHUNK", 5)
    monkeypatch.setattr(torch_engine, "MAX_ROWS", 5)
    sequences = film(rng, 12, frames=40, queries=2, exact=1).sequences
    sequences.newest[:], sequences.queries = 39, sequences.times[:, -2:]
    assert_streams_as_it_trains(make(kind, weights.load()), weights.load(), sequences)


def test_a_repeated_query_is_computed_once(rng):
    sequences, engine = film(rng, 2, exact=1).sequences, make("onnx", weights.load())._engine
    step, counts = engine.step, []
    engine.step = lambda *arguments: counts.append(len(arguments[-1])) or step(*arguments)
    lifter = StreamingLifter(engine)
    show(lifter, sequences, 0)
    first, second = stamped(sequences.times[:, 0])
    shape = lifter.query([0, 1, 0, 1], np.array([first, second, first, second + 10**7])).shape
    assert counts == [3] and (shape[0] == shape[2]).all() and (shape[1] != shape[3]).any()


@every_engine
def test_memory_is_fixed_and_is_clean_when_reused(rng, kind, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_TRACKS", 16)
    monkeypatch.setattr(streaming, "PLACES", 16 * memory.SLOTS)
    sequences, lifter = film(rng, 16, frames=40, queries=3).sequences, make(kind, weights.load())
    broken = film(rng, 17, frames=40, exact=1).sequences
    with pytest.raises(ValueError, match="at most 16 tracks"):
        show(lifter, broken, 0)
    lifter.forget(range(16))
    broken.rays[:], broken.scores[16] = np.nan, 0
    stream(lifter, broken)
    lifter.forget(range(16))
    assert_streams_as_it_trains(lifter, weights.load(), sequences)


def test_a_query_attends_to_the_newest_frames_and_to_older_landmarks(rng):
    times = rng.exponential(rng.uniform(0.005, 0.3, (30, 1)), (30, 90)).cumsum(1)
    newest = rng.integers(90, size=(30, 5))
    queries = np.take_along_axis(times, newest, 1) + rng.uniform(-0.3, 0.3, newest.shape)
    mask, anchor = memory.attention(times, queries, newest)
    for (row, query), last in np.ndenumerate(newest):
        periods = np.floor((times[row] - times[row, 0]) / memory.PERIOD_S + 0.013)
        opening = np.unique(periods, return_index=True)[1]
        recent = np.arange(last + 1)[-memory.RECENT :]
        kept = np.r_[opening[opening < recent[0]][-memory.LANDMARKS :], recent]
        leads = queries[row, query] - times[row, kept]
        assert anchor[row, query] == min(kept[leads < 1e-4], default=last)
        expected = {*kept[np.abs(leads) < memory.MAX_AGE_S], anchor[row, query]}
        assert set(np.flatnonzero(mask[row, query])) == expected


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
