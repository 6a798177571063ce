import gzip
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import changed, one_walker, run

from mdvpose_ros.cli.main import main
from mdvpose_ros.frame import CameraPose
from mdvpose_ros.fuse import screening
from mdvpose_ros.io import streams
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.lift import weights
from mdvpose_ros.lift.windowed_network import DSTformerConfig


@pytest.fixture
def source(tmp_path, rng):
    arrivals = one_walker("pose", "pose", seconds=1).record(rng)
    write_lines(tmp_path / "in.jsonl", (streams.keypoint_line(*a) for a in arrivals))
    return tmp_path / "in.jsonl"


def test_writes_what_the_library_gives(source, tmp_path):
    assert main(["process", str(source), "-o", str(tmp_path / "out.jsonl.gz"), "--device=cpu"]) == 0
    with gzip.open(tmp_path / "out.jsonl.gz") as file:
        lines = [json.loads(line) for line in file]
    scenes = run(streams.read_keypoints(source))
    assert [line["stamp"] for line in lines] == [scene.stamp / 10**9 for scene in scenes]
    (person,), (skeleton,) = lines[20]["people"], scenes[20].people
    assert (person["id"], person["frame"], sorted(person["views"])) == (1, "map", ["cam0", "cam1"])
    assert np.allclose(person["joints"], skeleton.joints, atol=1e-5)
    assert np.linalg.eigvalsh(person["covariance"]).min() > 0


def test_a_failed_run_keeps_the_old_output_and_the_input(source, tmp_path, capsys):
    output = tmp_path / "out.jsonl"
    output.write_text("earlier")
    source.write_text(text := source.read_text() + "oops\n")
    assert main(["process", str(source), "-o", str(output)]) == 1
    assert f"line {text.count(chr(10))}: not JSON" in capsys.readouterr().err
    assert main(["process", str(source), "-o", str(source)]) == 1
    assert (output.read_text(), source.read_text()) == ("earlier", text)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_result_or_a_picture_is_no_input_and_a_stream_keeps_its_names(source, tmp_path, capsys):
    assert main(["process", str(source), f"-o{tmp_path}/a.jsonl", f"-o{tmp_path}/a.csv"]) == 0
    (tmp_path / "a.png").touch()
    for words, cause in (
        (["process", f"{tmp_path}/a.jsonl"], "looks like a result"),
        (["process", f"{tmp_path}/a.csv"], "looks like a result"),
        (["process", f"{tmp_path}/a.png"], "still image"),
        (["process", str(source), "--cameras=b,a"], "their own names"),
        (["render", f"{tmp_path}/a.csv"], "name an .mp4"),
    ):
        assert main([*words, f"-o{tmp_path}/b.gif"]) == 1 and cause in capsys.readouterr().err


def test_cameras_that_never_agree_are_pointed_out(tmp_path, rng, capsys):
    arrivals = one_walker("pose", "pose").record(rng)
    shift = np.pad([[4.0], [0], [2]], ((0, 1), (3, 0)))
    wrong = changed(
        arrivals, lambda f: {"pose": CameraPose(f.pose.world_from_camera + shift)}, "cam1"
    )
    for given in (arrivals, wrong):
        write_lines(tmp_path / "in.jsonl", (streams.keypoint_line(*pair) for pair in given))
        assert main(["process", f"{tmp_path}/in.jsonl", f"-o{tmp_path}/a.csv"]) == 0
        assert ("seldom the same one" in capsys.readouterr().err) == (given is wrong)


def test_runs_the_dstformer(source, tmp_path, monkeypatch):
    monkeypatch.setattr(screening, "ODD", np.inf)  # an untrained network's shapes are no bodies
    torch.manual_seed(0)
    config = DSTformerConfig(kind="dstformer", width=16, hidden=16, depth=1, window=9)
    weights.save(weights.build(config), tmp_path / "w.safetensors", {})
    output = tmp_path / "out.jsonl"
    assert main(["process", str(source), f"-o{output}", f"--weights={tmp_path}/w.safetensors"]) == 0
    assert json.loads(output.read_text().splitlines()[20])["people"]


@pytest.mark.parametrize(("scene", "limit"), [("ptz", 20), ("ptz_exact", 6)])
def test_acceptance_scenes(data, tmp_path, scene, limit):
    scenes, output = data / "scenes", tmp_path / "out.jsonl"
    assert main(["process", str(scenes / f"{scene}.jsonl.gz"), "-o", str(output)]) == 0
    command = [sys.executable, scenes / "score.py", scenes / f"{scene}.truth.npz", output]
    figures = json.loads(subprocess.check_output(command))
    assert figures["pa_mpjpe_mm"] <= limit and figures["recall"] >= 0.98
