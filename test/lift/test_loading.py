import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from mdvpose_ros.cache import cache_folder
from mdvpose_ros.errors import InputError
from mdvpose_ros.lift import onnx_cache, weights
from mdvpose_ros.lift.lifter import Sightings
from mdvpose_ros.lift.loading import load_lifter
from mdvpose_ros.lift.onnx_engine import Graphs
from mdvpose_ros.lift.onnx_export import export
from mdvpose_ros.lift.streaming_network import StreamingConfig
from mdvpose_ros.settings import LiftSettings


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MDVPOSE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def saved(folder, seed, **config):
    torch.manual_seed(seed)
    network = weights.build(StreamingConfig(width=16, hidden=16, depth=1, **config))
    weights.save(network, folder / "weights.safetensors", {})
    return folder / "weights.safetensors"


def pose(path=""):
    lifter, one = load_lifter(LiftSettings(device="cpu", weights=str(path))), np.ones(1, int)
    rays = np.random.default_rng(0).normal((0, 0, 1), 0.05, (1, 17, 3))
    frame = rays[..., :2], np.ones((1, 2)), rays, np.ones((1, 17)), one > 0, np.zeros((1, 3))
    lifter.observe(Sightings(one, one, *frame))
    return lifter.query([1], one).shape


def test_a_second_start_imports_no_torch_and_leaves_no_telemetry(tmp_path):
    pose()
    code = (
        "import sys; from mdvpose_ros.lift.loading import LiftSettings, load_lifter;"
        "load_lifter(LiftSettings(device='cpu')); print({'torch', 'onnx'} & set(sys.modules))"
    )
    env = os.environ | {"MDVPOSE_CACHE": str(cache_folder())}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    del env["ORT_DISABLE_TELEMETRY"]
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env)
    assert found == b"set()\n"
    assert not list(tmp_path.iterdir())  # where ONNX Runtime would keep its id and its reports


def test_the_cache_follows_the_weights_and_mends_itself(cache, tmp_path):
    first = pose(saved(tmp_path, 0))
    (file,) = cache.glob("lifters/*")
    whole = file.read_bytes()
    for damaged in (whole[:999], whole[:999] + bytes(99) + whole[1098:], b""):
        file.write_bytes(damaged)
        assert np.array_equal(pose(tmp_path / "weights.safetensors"), first)
        assert len(file.read_bytes()) == len(whole) and file.read_bytes() != damaged
    assert not np.allclose(pose(saved(tmp_path, 1)), first)


def test_the_cache_follows_the_code_and_the_precision(cache, tmp_path, monkeypatch):
    path, graphs = saved(tmp_path, 0), Graphs(b"a", b"b")
    monkeypatch.setattr(onnx_cache, "__file__", str(tmp_path / "code.py"))
    onnx_cache.GraphCache(path, True).write(graphs)
    assert onnx_cache.GraphCache(path, True).read() == graphs
    assert onnx_cache.GraphCache(path, False).read() is None
    (tmp_path / "code.py").write_text("changed")
    assert onnx_cache.GraphCache(path, True).read() is None


def test_weights_that_change_during_an_export_are_not_cached(cache, tmp_path):
    before = onnx_cache.GraphCache(saved(tmp_path, 0), True)
    saved(tmp_path, 1)
    before.write(Graphs(b"a", b"b"))
    assert not cache.exists()


def test_it_runs_where_no_cache_can_be_written(cache, tmp_path):
    cache.write_text("a file, so not even root can make the folder")
    assert np.isfinite(pose(saved(tmp_path, 0))).all()


def test_frame_index_weights_are_refused(cache, tmp_path):
    with pytest.raises(InputError, match="frame-index"):
        pose(saved(tmp_path, 0, positions="index"))


def test_the_export_refuses_a_call_that_it_does_not_know():
    with pytest.raises(NotImplementedError, match="cumsum"):
        export(lambda x: x.cumsum(0), {"x": torch.ones(2, 3)})
