import csv
import json
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import safetensors.torch
import torch
import yaml
from support import REPOSITORY, cameras, walks

from mdvpose_ros.cli.main import main
from mdvpose_ros.errors import InputError
from mdvpose_ros.io import streams
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.lift import weights
from mdvpose_ros.lift.shipped import SHIPPED
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import Stage, walker
from mdvpose_ros.train import datasets, metrics
from mdvpose_ros.train.config import Data, TrainConfig
from mdvpose_ros.train.filming import Sampling
from mdvpose_ros.train.trainer import train

NETWORKS = {
    "streaming": {"kind": "streaming", "width": 64, "hidden": 64, "depth": 1},
    "dstformer": {"kind": "dstformer", "width": 64, "hidden": 64, "depth": 1, "representation": 64},
}
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def motion(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motion")
    for clip in walks(8, np.random.default_rng(1)):
        np.save(folder / clip.name, clip.points)
    return {
        "format": "arrays",
        "path": str(folder),
        "rate": 30,
        "validation": ["walk0*"],
        "test": ["walk1*"],
    }


def recipe(motion, **changes):
    sampling = {"frames": 4, "rates": [30], "frame_masking": 0.1}
    usual = {"data": motion, "sampling": sampling, "steps": 12, "batch": 16, "learning_rate": 0.004}
    return usual | {"network": NETWORKS["streaming"], "warm_up": 3} | changes


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_short_run_of_each_stage_lowers_the_error(motion, tmp_path, rng, kind):
    def stage(name, **changes):
        rows = train(TrainConfig.parse(recipe(motion, **changes), ""), tmp_path / name, CPU)
        return rows, str(tmp_path / name / "weights.safetensors")

    single = {"frames": 2, "rates": [30], "augment": False, "frame_masking": 0.1}
    rows, pretrained = stage(
        "single", network=NETWORKS[kind], sampling=single, steps=250, batch=24, muon_rate=0.01
    )
    assert rows[-1]["mpjpe_mm"] < 0.8 * rows[0]["mpjpe_mm"]

    several = single | {"views": 3, "elevation": [0, 15]}
    tuning = {"network": None, "weights": pretrained, "sampling": several, "steps": 80, "batch": 12}
    steep = {"sampling": several | {"elevation": [70, 88]}}  # a new scene
    rows, _ = stage(
        "multi", **tuning | steep, loss={"velocity": 1, "consistency": 1}, learning_rate=0.001
    )
    assert rows[-1]["mpjpe_mm"] < 0.97 * rows[0]["mpjpe_mm"]

    circling = walker((0, -1.5, 0), 0, 1.2, Gait(), turn=0.8)
    arrivals = Stage([circling], cameras(*["nothing"] * 4), 6, mishaps=0).record(rng)
    write_lines(tmp_path / "a.jsonl", (streams.keypoint_line(*pair) for pair in arrivals))
    _, adapted = stage(
        "unlabelled",
        **tuning,
        data={"format": "keypoints", "path": str(tmp_path / "a.jsonl")},
        loss={"consensus": 1, "reprojection": 0.2, "single_view": 0},
        learning_rate=0.0005,
    )
    test = list(datasets.for_scoring(datasets.read(Data(**motion))["test"], Sampling(**several), 4))
    before, after = (metrics.score(weights.load(path), test) for path in (pretrained, adapted))
    assert after["p_mpjpe_mm"] < before["p_mpjpe_mm"]


def describe(tmp_path, fields):
    (tmp_path / "run.yaml").write_text(yaml.safe_dump(fields))
    return ["train", str(tmp_path / "run.yaml"), "--device=cpu", "-o"]


def tensors(folder):
    return safetensors.torch.load_file(folder / "weights.safetensors")


def test_a_killed_run_ends_as_an_unbroken_one(motion, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    command = describe(tmp_path, recipe(motion, steps=100, checkpoint_every=20, muon_rate=0.01))
    curves = tmp_path / "killed/curves.csv"
    with subprocess.Popen(
        [sys.executable, "-m", "mdvpose_ros", *command, curves.parent]
    ) as process:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and not (
            curves.exists() and "\n40," in curves.read_text()
        ):
            time.sleep(0.01)
        process.kill()
    assert 0 < torch.load(curves.with_name("checkpoint.pt"))["rows"][-1]["step"] < 100
    assert main([*command, str(curves.parent)]) == main([*command, str(tmp_path / "whole")]) == 0
    whole = tensors(tmp_path / "whole")
    assert all(torch.equal(value, whole[name]) for name, value in tensors(curves.parent).items())
    assert [row["step"] for row in csv.DictReader(curves.read_text().splitlines())] == [
        str(20 * i) for i in range(6)
    ]
    assert curves.with_suffix(".png").stat().st_size > 1000

    capsys.readouterr()
    assert main(["evaluate", command[1], f"--weights={curves.parent}/weights.safetensors"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["p_mpjpe_mm"] < figures["mpjpe_mm"] < 200
    assert main([*describe(tmp_path, recipe(motion, seed=1)), str(curves.parent)]) == 1
    assert "choose another output" in capsys.readouterr().err


def test_two_processes_learn_from_both_their_batches(motion, tmp_path):
    command = describe(tmp_path, recipe(motion, steps=30))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "-m", "mdvpose_ros"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        output = subprocess.check_output([*torchrun, *command, tmp_path / "two"], timeout=180)
    assert main([*command, str(tmp_path / "one")]) == 0
    state = torch.load(tmp_path / "two/checkpoint.pt")
    assert state["recipe"]["processes"] == 2
    assert json.loads(output)["mpjpe_mm"] < 0.9 * state["rows"][0]["mpjpe_mm"]
    assert not torch.equal(*(tensors(tmp_path / name)["head.bias"] for name in ("one", "two")))


def test_frozen_parameters_stay_and_no_path_leaks(motion, tmp_path, device):
    config = TrainConfig.parse(recipe(motion, network=None, freeze=["encoder.*"], steps=2), "")
    train(config, tmp_path, device)
    old, new = safetensors.torch.load_file(SHIPPED), tensors(tmp_path)
    assert torch.equal(old["encoder.expand.weight"], new["encoder.expand.weight"])
    assert not torch.equal(old["head.bias"], new["head.bias"])
    assert motion["path"].encode() not in (tmp_path / "weights.safetensors").read_bytes()
    with pytest.raises(InputError, match="no parameter"):
        train(config.model_copy(update={"freeze": ("encodr.*",)}), tmp_path / "other", CPU)


@pytest.mark.parametrize(
    "path", sorted(REPOSITORY.glob("config/train/*.yaml")), ids=lambda p: p.stem
)
def test_shipped_descriptions_are_valid(path):
    config = TrainConfig.load(path)
    assert config.network or config.weights or config.data.format == "keypoints"
