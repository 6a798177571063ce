"""All of the CUDA path but the capture itself runs on a CPU, and is held to the capture's rules."""

import numpy as np
import pytest
import torch
from support import one_walker, run
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from mdvpose_ros import pipeline
from mdvpose_ros.lift import weights
from mdvpose_ros.lift.replay import Replayer, buckets
from mdvpose_ros.lift.streaming import StreamingLifter
from mdvpose_ros.lift.torch_engine import TorchEngine
from mdvpose_ros.lift.windowed import WindowedLifter
from mdvpose_ros.lift.windowed_network import DSTformerConfig

CPU = torch.device("cpu")


class Capture(TorchDispatchMode):
    """Notes each operation as a graph would, and refuses what a CUDA graph cannot hold."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        given = tree_leaves((args, kwargs))
        masked = any(getattr(x, "dtype", None) == torch.bool for x in given)
        assert torch.Tag.data_dependent_output not in operation.tags, "waits for the device"
        if masked or operation is not torch.ops.aten.index.Tensor:
            assert torch.Tag.dynamic_output_shape not in operation.tags, "values decide a shape"
        assert operation is not torch.ops.aten.lift_fresh.default, "copies from the host"
        result = operation(*args, **kwargs or {})
        self.steps.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        """Repeat the operations with no Python of the lifter's, on whatever they were given."""
        fresh = {}
        for operation, args, kwargs, result in self.steps:
            again = operation(*tree_map(lambda x: fresh.get(id(x), x), args), **kwargs)
            fresh.update(zip(map(id, tree_leaves(result)), tree_leaves(again), strict=True))


def capture(replayer):
    """As on a GPU: each size runs once, on blank rows, and is only replayed from then on."""
    for index, step in enumerate(replayer._runs):
        with Capture() as graph:
            step()
        replayer._runs[index] = torch.no_grad()(graph.replay)


def dstformer(convention):
    torch.manual_seed(0)
    sizes = {"width": 16, "hidden": 32, "depth": 1, "representation": 16, "window": 5}
    return weights.build(DSTformerConfig(kind="dstformer", convention=convention, **sizes))


def lifter_of(kind, device):
    """With its replayer, in half precision as on a GPU."""
    network = weights.load() if kind == "streaming" else dstformer(kind)
    network.halve()
    if kind == "streaming":
        engine = TorchEngine(network, device)
        return StreamingLifter(engine), engine._replayer
    lifter = WindowedLifter(network, device)
    return lifter, lifter._replayer


def answers(lifter, monkeypatch):
    """What the lifter tells the pipeline while cameras of unlike rates watch a walker."""
    found, query = [], lifter.query
    lifter.query = lambda *arguments: found.append(query(*arguments)) or found[-1]
    monkeypatch.setattr(pipeline, "load_lifter", lambda _: lifter)
    run(one_walker("pose", "pose", "nothing", seconds=0.5).record(np.random.default_rng(0)))
    return np.concatenate([lifted.shape for lifted in found])


every_network = pytest.mark.parametrize(
    "kind", ["streaming", "native", "motionbert_box", "mdvpose_ski"]
)


@pytest.fixture(autouse=True)
def few_sizes(monkeypatch):
    monkeypatch.setattr("mdvpose_ros.lift.torch_engine.MAX_ROWS", 8)


@pytest.mark.parametrize(
    "fault", [lambda x: x * x.sum().item(), lambda x: x[x > 0], lambda x: x[[0, 1]], torch.nonzero]
)
def test_the_check_refuses_what_a_graph_cannot_hold(fault):
    x = torch.ones(3)
    with pytest.raises(AssertionError), Capture():
        fault(x)


@every_network
def test_replaying_what_was_captured_gives_the_same(kind, monkeypatch):
    (plain, _), (replayed, replayer) = lifter_of(kind, CPU), lifter_of(kind, CPU)
    capture(replayer)
    replayer._function = None
    assert np.array_equal(answers(replayed, monkeypatch), answers(plain, monkeypatch))


@every_network
def test_every_tensor_that_is_read_moves_with_the_network(kind):
    """A constant left on the host would be copied inside the graph."""
    network = weights.load() if kind == "streaming" else dstformer(kind)
    if kind == "streaming":
        engine = TorchEngine(network, CPU)
        replayer, tables = engine._replayer, engine._tables
    else:
        replayer, tables = WindowedLifter(network, CPU)._replayer, []
    with Capture() as graph:
        replayer._runs[1]()
    owned = [*network.parameters(), *network.buffers(), *tables, replayer._input, replayer._output]
    known = set(map(id, owned))
    for _, args, kwargs, result in graph.steps:
        assert all(id(x) in known for x in tree_leaves((args, kwargs)) if torch.is_tensor(x))
        known |= set(map(id, tree_leaves(result)))


@every_network
def test_half_precision_on_either_device_agrees_with_float32(kind, device, monkeypatch):
    if kind == "streaming":
        full = StreamingLifter(TorchEngine(weights.load(), CPU))
    else:
        full = WindowedLifter(dstformer(kind), CPU)
    half, expected = answers(lifter_of(kind, device)[0], monkeypatch), answers(full, monkeypatch)
    assert 0 < np.abs(half - expected).mean() < 2e-3 * np.abs(expected).mean()


def test_a_tick_is_one_turn_on_the_device(monkeypatch):
    lifter, replayer = lifter_of("streaming", CPU)
    turns, turn, queries, query = [], replayer._turn, [], lifter.query
    replayer._turn = lambda rows: turns.append(rows) or turn(rows)
    lifter.query = lambda *arguments: queries.append(arguments) or query(*arguments)
    answers(lifter, monkeypatch)
    assert len(turns) == len(queries) > 10


@every_network
def test_a_device_error_ends_the_run(kind, monkeypatch):
    def fail():
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    lifter, replayer = lifter_of(kind, CPU)
    replayer._runs = [fail] * len(replayer._runs)
    with pytest.raises(RuntimeError, match="CUDA error"):
        answers(lifter, monkeypatch)


@pytest.mark.parametrize("most", [1, 2, 5, 8, 75, 8192])
def test_buckets_cover_every_batch_with_little_padding(most):
    sizes, counts = np.array(buckets(most)), np.arange(1, most + 1)
    assert sizes[-1] == most and (np.diff(sizes) > 0).all()
    assert (sizes[np.searchsorted(sizes, counts)] < 1.5 * counts).all()


def test_batches_are_padded_with_blanks_and_come_back_in_order(device, rng):
    def function(rows):  # each row, and the count of blanks in its batch
        return torch.cat([rows, (rows < 0).sum().expand(len(rows), 1)], 1)

    replayer = Replayer(function, np.array([-1.0]), [2, 4, 8], device)
    for count, blanks in [
        (8, [0] * 8),
        (5, [3] * 5),
        (1, [1]),
        (11, [0] * 8 + [1] * 3),
        (4, [0] * 4),
    ]:
        rows = rng.random((count, 1), np.float32)
        assert np.array_equal(replayer(rows), np.c_[rows, blanks])
