"""From videos to a video of the result, as docs/recordings.md says."""

import json
import subprocess
import sys

import numpy as np
import pytest
import yaml

from mdvpose_ros.cli.main import main
from mdvpose_ros.io.video import Video, write_video


@pytest.fixture
def clips(footage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("cam03", "cam04"):
        with Video(footage.cameras[name].video) as video:
            images = [image for seconds, image in video if seconds < 0.65]
        write_video(tmp_path / f"{name}.mp4", images, video.rate)
    return ["cam03.mp4", "cam04.mp4"]


def test_calibrated_videos_become_a_person_in_the_world_and_a_movie(data, clips, tmp_path):
    calibration = f"--calibration={data}/data/video/pose2sim_single/Calib.toml"
    assert main(["process", *clips, calibration, "-oa.jsonl", "--keypoints=k.jsonl"]) == 0
    ticks = (tmp_path / "a.jsonl").read_text().splitlines()
    (person,) = json.loads(ticks[-2])["people"]
    assert (person["frame"], sorted(person["views"])) == ("map", ["cam03", "cam04"])
    assert 1.5 < person["height"] < 2 and 0.7 < person["position"][2] < 1.3

    assert main(["init", *clips, calibration]) == 0
    assert yaml.safe_load((tmp_path / "rig.yaml").read_text())["cameras"]["cam03"]["position"]
    assert main(["process", "rig.yaml", "-ob.jsonl"]) == 0
    assert (tmp_path / "b.jsonl").read_text().splitlines() == ticks

    assert main(["render", "a.jsonl", *clips, "k.jsonl", "-oa.mp4"]) == 0
    with Video("a.mp4") as video:
        assert video.duration == pytest.approx(len(ticks) / 30, abs=0.04)
        picture = video.newest(0.5)[1].astype(int)
    wall, stage = picture[:, :-768], picture[:, -768:]
    assert wall.std() > 30 and (np.abs(wall - (0, 220, 255)).sum(-1) < 90).sum() > 300
    assert (stage[..., 1] - stage[..., 2] > 100).sum() > 1000  # the first person is green


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("process cam03.mp4 -o a.mp4", "`mdvpose render` can make a video"),
        ("process cam03.mp4 cam03.mp4 -o a.csv", "given twice"),
        ("process cam03.mp4 -o a.csv -o a.csv", "named twice"),
        ("process cam03.mp4 -o a.csv --keypoints cam03.mp4", "is an input"),
        ("process cam03.mp4 -o a.csv --cameras a,b", "a different name for each"),
        ("process cam03.mp4 -o a.csv --calibration gone.toml", "calibration not found"),
        ("process . -o a.csv", "name the videos"),
        ("render cam03.mp4 -o a.mp4", "is no result"),
        ("process -o a.csv cam03.mp4 --search=2 cam03.mp4", "given twice"),
    ],
)
def test_mistakes_are_named(clips, tmp_path, capsys, line, cause):
    assert main(line.split()) == 1
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == clips


def test_help_imports_nothing_heavy():
    code = "import sys; from mdvpose_ros.cli.main import parser; parser().format_help();"
    code += "print({'numpy', 'pydantic', 'cv2', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
