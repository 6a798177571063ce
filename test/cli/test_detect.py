import json
import shutil

import cv2
import numpy as np

from mdvpose_ros.cli.main import main
from mdvpose_ros.io.video import Video, write_video


def clip(footage, name, path, turn=None):
    with Video(footage.cameras[name].video) as video:
        images = [image for seconds, image in video if seconds < 0.95]
    write_video(
        path, (image if turn is None else cv2.rotate(image, turn) for image in images), video.rate
    )
    return str(path)


def test_videos_become_a_stream_that_repeats_exactly_and_gives_a_person(footage, tmp_path):
    videos = [clip(footage, name, tmp_path / name / "a b.mp4") for name in ("cam03", "cam04")]
    for run in "12":
        assert (
            main(["detect", *videos, f"-o{tmp_path}/{run}.jsonl", f"--overlays={tmp_path}/seen"])
            == 0
        )
    assert (tmp_path / "1.jsonl").read_text() == (tmp_path / "2.jsonl").read_text()
    assert sorted(path.name for path in (tmp_path / "seen").iterdir()) == [
        f"a b#{n}.overlay.mp4" for n in "12"
    ]
    assert main(["process", f"{tmp_path}/1.jsonl", f"-o{tmp_path}/out.jsonl"]) == 0
    people = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-4])["people"]
    assert ["a b#1", "a b#2"] in [sorted(person["views"]) for person in people]


def test_a_video_on_its_side(footage, tmp_path):
    found = []
    for turn, rotation in ((None, 0), (cv2.ROTATE_90_COUNTERCLOCKWISE, 90)):
        video = clip(footage, "cam04", tmp_path / "a.mp4", turn)
        assert (
            main(
                [
                    "detect",
                    video,
                    f"-o{tmp_path}/a.jsonl",
                    f"--rotation={rotation}",
                    "--max-people=1",
                ]
            )
            == 0
        )
        found.append(json.loads((tmp_path / "a.jsonl").read_text().splitlines()[-1]))
    assert found[0]["size"] == found[1]["size"]
    assert np.median(np.abs(np.subtract(found[0]["people"], found[1]["people"])[..., :2])) < 5


def test_the_input_is_never_overwritten(footage, tmp_path):
    video = shutil.copy(footage.cameras["cam04"].video, tmp_path)
    assert main(["detect", video, "-o", video]) == 1
    assert Video(video).duration > 9
