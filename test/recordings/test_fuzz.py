"""Each parser on damaged files: it reads them, or refuses them in one line."""

import json
import os
import random
import re
from collections import deque

import numpy as np
import pytest
from recording_bags import image, info, keypoint_records, tf, write_bag
from support import REPOSITORY, one_walker, run

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.io.streams import keypoint_line
from mdvpose_ros.io.video import write_video
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.results.files import read_result, result_writer
from mdvpose_ros.rig import Rig

ROUNDS = int(os.environ.get("MDVPOSE_FUZZ_ROUNDS", "60"))
WORDS = [b"NaN", b".nan", b"inf", b"-1", b"0", b"1e400", b"1e300", b"9" * 400, b"null", b"true"]
WORDS += [b"[]", b"{}", b"[[1]]", b'"x"', b'""', b'"\\ud800"', b"\xff", b"\0", b"*a", b"2020-13-45"]
K = "[[900, 0, 640], [0, 900, 360], [0, 0, 1]]"
EYE = np.eye(4).tolist()
KALIBR = "{camera_model: pinhole, distortion_model: radtan, distortion_coeffs: [0, 0, 0, 0],"
KALIBR += f" intrinsics: [9, 9, 4, 4], resolution: [8, 8], T_cn_cnm1: {EYE}}}"
PERSON = {"image_id": "7.jpg", "keypoints": [5, 6, 1] * 17}
CALIBRATIONS = {
    "a.toml": f"[cam0]\nsize = [1280, 720]\nmatrix = {K}\ndistortions = [0.1, 0, 0, 0]\n"
    "rotation = [1.6, 0, 0]\ntranslation = [0, 1, 3]\nfisheye = false",
    "info.yaml": f"image_width: 9\nimage_height: 9\ncamera_name: a\ncamera_matrix: {{data: {K}}}\n"
    "distortion_model: plumb_bob\ndistortion_coefficients: {data: [0.1, 0, 0, 0, 0]}",
    "kalibr.yaml": f"cam0: {KALIBR}\ncam1: {KALIBR}",
    "a.ini": "[image]\nwidth\n9\nheight\n9\n[a]\ncamera matrix\n9 0 4 0 9 4 0 0 1\ndistortion\n0",
}
TEXTS = {
    "rig.yaml": (REPOSITORY / "config/rig.yaml").read_text(),
    "coco.json": json.dumps([PERSON, PERSON | {"image_id": 9}]),
    "openpose.json": json.dumps({"people": [{"pose_keypoints_2d": [5, 6, 1] * 18}]}),
}
RESULTS = ("out.jsonl", "out.csv", "out.trc", "out.mcap")
RECORDINGS = ("in.jsonl", "in.jsonl.gz", "MCAP/MCAP.mcap", "SQLITE3/SQLITE3.db3", "a.avi")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    arrivals = one_walker("pose", "pose", seconds=0.4).record(np.random.default_rng(0))
    for name, text in (CALIBRATIONS | TEXTS).items():
        (folder / name).write_text(text)
    scenes = run(arrivals)[-2:]
    for name in RESULTS:
        with result_writer(folder / name, 30) as write:
            deque(map(write, scenes))
    for name in RECORDINGS[:2]:
        write_lines(folder / name, (keypoint_line(*pair) for pair in arrivals[:2]))
    now, pixels = arrivals[0][1], np.zeros((4, 4, 3), np.uint8)
    records = [
        (now, "/tf", tf("map", "optical", now, np.eye(4))),
        (now, "/a/camera_info", info(json.loads(K), (4, 4), now, "optical")),
        (now, "/a/image", image(pixels, now, "optical")),
        (now, "/b/compressed", image(pixels, now, "optical", "jpeg")),
        *keypoint_records(arrivals[:2]),
    ]
    for storage in ("MCAP", "SQLITE3"):
        write_bag(folder / storage, records, storage)
    write_video(folder / "a.avi", np.zeros((3, 16, 16, 3), np.uint8), 10)
    return folder


def read(path):
    if path.name in CALIBRATIONS:
        Request([], {"calibration": path, "up": "cameras"}).cameras.settings("cam0")
    elif path.name == "rig.yaml":
        Rig.load(path)
    elif path.name in RESULTS:
        deque(read_result(path))
    else:
        with Inputs(Request([path], {"fps": 30, "size": "99x99"}), shown=True) as inputs:
            deque(inputs.sources[0])


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 3])):
        spans = [m.span() for m in re.finditer(rb'[\w.-]+|"[^"]*"|\[[^\[\]]*\]', data)] or [(0, 0)]
        start, end = rng.choice(spans)
        noise = rng.randbytes(min(end - start, 4))
        data = rng.choice(
            [data[:start] + rng.choice(WORDS) + data[end:]] * 4
            + [data[:start] + noise + data[start + len(noise) :]] * 3
            + [data[:start] + data[end:], data[:start]]
        )
    return data


@pytest.mark.parametrize("name", [*CALIBRATIONS, *TEXTS, *RESULTS, *RECORDINGS])
def test_damaged_files(samples, tmp_path, name):
    read(samples / name)
    rng, path, refused = random.Random(name), tmp_path / (samples / name).name, 0
    for _ in range(ROUNDS):
        path.write_bytes(damaged((samples / name).read_bytes(), rng))
        try:
            read(path)
        except InputError as error:
            refused += 1
            assert "\n" not in str(error) and len(str(error)) < 1000
    assert refused
