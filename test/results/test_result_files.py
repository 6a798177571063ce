import csv

import numpy as np
import pytest
from support import cameras, one_walker, run, stroller

from mdvpose_ros.cli.main import main
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.io.streams import keypoint_line
from mdvpose_ros.results.files import read_result, result_writer
from mdvpose_ros.scene import ROOT
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import Stage, walker

FORMS = ("a.jsonl", "a.jsonl.gz", "a.CSV", "a.trc", "a.mcap")


@pytest.fixture(scope="module", params=["pose", "nothing"])
def scenes(request):
    return run(one_walker(request.param, seconds=0.8).record(np.random.default_rng(0)))


def saved(path, scenes):
    with result_writer(path, 30) as write:
        for scene in scenes:
            write(scene)
    return path


@pytest.mark.parametrize("name", FORMS)
def test_each_form_reads_back_upright(scenes, tmp_path, name):
    true = [scene.in_root(scene.people[0]) for scene in scenes if scene.people]
    found = [
        j for moment in read_result(saved(tmp_path / name, scenes)) for j in moment.people.values()
    ]
    assert len(found) == len(true) > 10 and found[-1][10, 2] > found[-1][3, 2] + 1.3
    assert np.allclose(found, true, atol=1e-4)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_csv_has_a_named_column_for_each_number(scenes, tmp_path):
    with saved(tmp_path / "a.csv", scenes).open() as file:
        row, person = list(csv.DictReader(file))[-1], scenes[-1].people[0]
    assert (row["id"], row["frame"], row["views"]) == ("1", ROOT if person.relative else "map", "1")
    names = ("stamp", "l_wrist_y", "velocity_z", "head_sigma")
    sigma = person.covariance[10].trace() ** 0.5
    velocity = scenes[-1].root_from[person.frame][:3, :3] @ person.velocity
    values = scenes[-1].stamp / 1e9, scenes[-1].in_root(person)[13, 1], velocity[2], sigma
    x, y = (float(row[f"l_shoulder_{a}"]) - float(row[f"r_shoulder_{a}"]) for a in "xy")
    assert np.cos(float(row["heading"]) - np.arctan2(-x, y)) > 0.98
    assert np.allclose([float(row[name]) for name in names], values, 0, 1e-5)


def test_trc_is_one_person_a_file_with_y_up_and_blank_gaps(tmp_path, rng):
    other = walker((0, 2, 0), 0, 0.8, Gait(stride=1.0))
    scenes = run(Stage([stroller(), other], cameras("pose", "pose"), 1, mishaps=0).record(rng))
    scenes[20] = scenes[0]
    (tmp_path / "a.id9.trc").write_text("of an earlier run")
    lines = [line.split("\t") for line in saved(tmp_path / "a.trc", scenes).read_text().split("\n")]
    assert len(list(tmp_path.iterdir())) == 2 and not (tmp_path / "a.id9.trc").exists()
    header, rows = dict(zip(lines[1], lines[2], strict=True)), lines[5:-1]
    assert (header["NumFrames"], header["NumMarkers"]) == (str(len(rows)), "17")
    assert {len(line) for line in lines[3:-1]} == {53}
    assert np.allclose(np.diff([float(row[1]) for row in rows]), 1 / 30, atol=1e-4)
    assert [row[0] for row in rows if not row[2]] == ["21"]
    assert 1.4 < float(rows[-1][lines[3].index("head") + 1]) < 2


def test_the_main_trc_has_the_nearer_person_and_the_others_are_named(tmp_path, rng, capsys):
    far = walker((-4, 6, 0), 0, 0.8, Gait(stride=1.0))
    arrivals = Stage([far, stroller()], cameras("pose"), 1, mishaps=0).record(rng)
    write_lines(tmp_path / "in.jsonl", (keypoint_line(*pair) for pair in arrivals))
    assert main(["process", str(tmp_path / "in.jsonl"), f"-o{tmp_path}/a.trc"]) == 0
    assert "the others are in a.id1.trc" in capsys.readouterr().err
    assert abs(list(read_result(tmp_path / "a.trc"))[-1].people[1][0, 1]) < 1.5


def test_a_failed_run_leaves_none_of_its_outputs(tmp_path, rng, capsys):
    arrivals = one_walker("pose", "pose", seconds=6).record(rng)  # more than is read ahead
    write_lines(tmp_path / "in.jsonl", [*(keypoint_line(*pair) for pair in arrivals), "{}"])
    outputs = [f"-o{tmp_path / name}" for name in FORMS] + [f"--keypoints={tmp_path}/k.jsonl"]
    assert main(["process", str(tmp_path / "in.jsonl"), *outputs]) == 1
    assert f"line {len(arrivals) + 1}: no 'camera'" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]
