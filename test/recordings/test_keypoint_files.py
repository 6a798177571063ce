import json

import numpy as np
import pytest
from support import cameras, stroller

from mdvpose_ros import api
from mdvpose_ros.errors import InputError
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.sim.stage import Stage
from mdvpose_ros.skeleton import to_coco

# Options; then the layout, frames with people, detections, and the first number of all.
SAMPLES = {
    "openpose/body25": ({"layout": "BODY_25"}, "BODY_25", 3, 659.679),
    "openpose/body25b": ({"layout": "body25b"}, "body25b", 3, 584.118),
    "alphapose/alphapose-results.json": ({}, "halpe26", 30, 499.958),
    "coco/002282.png.pifpaf.json": ({}, "coco17", 1, 423.7),
    "coco/person_keypoints_val2014_fakekeypoints100_results.json": ({}, "coco17", 46, 36),
}
PERSON = {"keypoints": [5, 6, 1] * 17}


def read(path, **options):
    with Inputs(Request([path], {"fps": 30, "size": "1920x1080"} | options)) as inputs:
        return [frame for frame, _ in inputs.frames()]


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_load(data, name):
    path, (options, layout, count, first) = data / "data/formats" / name, SAMPLES[name]
    frames = [frame for frame in read(path, **options) if len(frame.people)]
    assert {frame.layout for frame in frames} == {layout}
    assert frames[0].people[0, 0, 0] == pytest.approx(first, abs=1e-3)
    if path.is_dir():
        assert len(frames) == count and frames[1].stamp - frames[0].stamp == pytest.approx(1e9 / 30)
        body = to_coco(frames[0].people, layout)[0]  # the right order puts hips below shoulders
        assert body[0, 1] < body[5:7, 1].min() and body[5:7, 1].max() < body[11:13, 1].min()
        with pytest.raises(InputError, match=r"two orders; give --layout body25 .* body25b"):
            read(path)
    else:
        records = json.loads(path.read_text())
        assert sum(len(frame.people) for frame in frames) == len(records)
        assert len(frames) == len({record.get("image_id") for record in records})


def test_openpose_folders_and_a_results_file_give_one_person(tmp_path, rng):
    views = cameras("nothing", "nothing")
    for camera in views:
        camera.rate = 30
    arrivals = Stage([stroller()], views, 1.2, mishaps=0).record(rng)
    own = [[frame for frame, _ in arrivals if frame.camera == c.name] for c in views]
    (tmp_path / "left").mkdir()
    for number, frame in enumerate(own[0]):  # unpadded, so that names do not sort
        people = [{"pose_keypoints_2d": p.ravel().tolist()} for p in frame.people]
        text = "\ufeff" + json.dumps({"people": people}, indent=1).replace("\n", "\r\n")
        (tmp_path / "left" / f"cam1_{number}_keypoints.json").write_bytes(text.encode())
    results = [
        {"image_id": f"{number}.jpg", "keypoints": person.ravel().tolist()}
        for number, frame in enumerate(own[1])
        for person in frame.people
    ]
    (tmp_path / "right.json").write_text(json.dumps(results[::-1]))
    paths = tmp_path / "left", tmp_path / "right.json"
    scenes = list(api.process(*paths, fps=30, size=own[0][0].size))
    assert [sorted(person.views) for person in scenes[-3].people] == [["left", "right"]]


def test_images_with_nobody_are_told_at_the_files_own_step(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps([PERSON | {"image_id": number} for number in (0, 3, 12)]))
    frames = read(path)
    assert [len(frame.people) for frame in frames] == [1, 1, 0, 0, 1]
    assert np.allclose([frame.stamp / 1e8 for frame in frames], range(5))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ([PERSON], {"fps": None}, "--fps"),
        ([PERSON], {"size": None}, "--size"),
        ([PERSON], {"layout": "body25"}, "25 x 3"),
        ([{"keypoints": [0.5, 0.5, 1] * 17}], {}, "in pixels"),
        ([{"keypoints": [5, 5, 1] * 21}], {}, "no known layout has 21"),
        ([{"bbox": []}], {}, "no 'keypoints'"),
        ([PERSON | {"image_id": "me.jpg"}], {}, "no frame number"),
        ([PERSON | {"image_id": f"{c}/1.jpg"} for c in "ab"], {}, "have one number"),
        ([PERSON | {"image_id": "1403636579763555584.png"}], {}, "no count of frames"),
        ({"frames": []}, {}, "expected OpenPose's"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, options, cause):
    (tmp_path / "a.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.json", **options)
