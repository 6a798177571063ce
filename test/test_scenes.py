"""Guards against regressions, on short scenes of the simulator, through the commands."""

import json
import subprocess
import sys

import pytest

from mdvpose_ros.cli.main import main

HONEST = {"coverage_50": (0.3, 0.85), "coverage_95": (0.85, 1)}


def figures(capsys, folder, *scene, options=()):
    source, output = str(folder / "a.jsonl.gz"), str(folder / "out.jsonl")
    assert main(["simulate", *scene, "--seconds=10", "--seed=7", "-o", source]) == 0
    assert main(["process", source, "-o", output, *options]) == 0
    capsys.readouterr()
    assert main(["evaluate", output, f"--truth={folder}/a.truth.npz"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("scene", "limits"),
    [
        ("street", {"mpjpe_mm": (0, 50), "pa_mpjpe_mm": (0, 20), "id_switches": (0, 2)} | HONEST),
        ("plaza", {"mpjpe_mm": (0, 24), "id_switches": (0, 3)} | HONEST),
        ("street --calibration=mixed", {"mpjpe_mm": (0, 110), "pa_mpjpe_mm": (0, 22)}),
        ("street --calibration=nothing", {"pa_mpjpe_mm": (0, 23), "ids_per_person": (0, 1.5)}),
        ("arena", {"pa_mpjpe_mm": (0, 13), "ids_per_person": (1, 1)}),
        ("drive", {"mpjpe_mm": (0, 500), "recall": (0.7, 1), "precision": (0.7, 1)}),
    ],
)
def test_scores_hold(capsys, tmp_path, scene, limits):
    found = figures(capsys, tmp_path, *scene.split())
    for name, (low, high) in ({"recall": (0.97, 1), "precision": (0.88, 1)} | limits).items():
        assert low <= found[name] <= high, found


def test_weighted_fusion_beats_the_plain_mean(capsys, tmp_path):
    plain, weighted = (
        figures(capsys, tmp_path, "arena", options=[f"--fusion={f}"]) for f in ("mean", "weighted")
    )
    assert weighted["pa_mpjpe_mm"] < 0.7 * plain["pa_mpjpe_mm"]


@pytest.mark.parametrize("scene", ["shelf", "campus_uncalibrated"])
def test_evaluate_agrees_with_the_acceptance_scorer(data, capsys, tmp_path, scene):
    scenes, output = data / "scenes", str(tmp_path / "out.jsonl")
    assert main(["process", str(scenes / f"{scene}.jsonl.gz"), "-o", output]) == 0
    assert main(["evaluate", output, f"--truth={scenes}/{scene}.truth.npz"]) == 0
    ours = json.loads(capsys.readouterr().out)
    theirs = json.loads(
        subprocess.check_output(
            [sys.executable, scenes / "score.py", scenes / f"{scene}.truth.npz", output]
        )
    )
    assert ours == pytest.approx({name: theirs[name] for name in ours}, abs=0.005)
