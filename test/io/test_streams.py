import contextlib
import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import one_walker

from mdvpose_ros.errors import InputError
from mdvpose_ros.io import streams
from mdvpose_ros.io.lines import write_lines

LINE = {
    "camera": "a",
    "stamp": 5.25,
    "size": [640, 480],
    "layout": "coco17",
    "people": [[[1, 2, 1]] * 17],
}


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [streams.keypoint_line(*pair) for pair in streams.read_keypoints(path)]


def test_frames_survive_a_round_trip(tmp_path, rng):
    arrivals = one_walker("pose", "nothing", seconds=0.3).record(rng)
    write_lines(tmp_path / "a.jsonl.gz", (streams.keypoint_line(*a) for a in arrivals))
    for (old, then), (new, now) in zip(
        arrivals, streams.read_keypoints(tmp_path / "a.jsonl.gz"), strict=True
    ):
        assert (old.camera, old.stamp, then) == (new.camera, new.stamp, now)
        assert np.allclose(old.people, new.people, atol=1e-3)
        assert bool(old.pose) == bool(new.pose) == bool(new.intrinsics)


def test_files_as_people_save_them(tmp_path):
    text = json.dumps(LINE)
    clean = read(tmp_path / "a.jsonl", f"{text}\n{text}\n")
    loose = (
        text.replace("5.25", '"5.25"')
        .replace("camera", "Camera")
        .replace("}", ', "K": null, "x": 1}')
    )
    for content in (
        f"\ufeff{text}\r\n\r\n{text}",
        f"{text}\r{text}\r",
        f"\n {loose}\n{loose}\n \n",
    ):
        assert read(tmp_path / "a.jsonl", content) == clean


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"layout": "coco18"}, "unknown layout"),
        ({"layout": "BODY_25"}, "25 x 3"),
        ({"stamp": 1.79e18}, "in seconds"),
        ({"arrival": 1}, "goes back"),
        ({"size": [0, 480]}, "size"),
        ({"size": None, "sise": [1, 1]}, "'sise' a typo"),
        ({"people": [[[1, 2, 1]], [[1]]]}, "equal length"),
        ({"K": [[0, 0, 1], [0, 0, 1], [0, 0, 1]]}, "K must be"),
        ({"world_from_camera": (2 * np.eye(4)).tolist()}, "not a rotation"),
        ({"people": [[[1, 2, 1]] * 17] * 300}, "limit"),
    ],
)
def test_a_bad_line_is_named_with_its_number(tmp_path, change, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read(tmp_path / "a.jsonl", f"{json.dumps(LINE)}\n\n{json.dumps(LINE | change)}\n")


def test_broken_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="not whole"):
        read(tmp_path / "a.jsonl.gz", gzip.compress(json.dumps(LINE).encode())[:-9])
    with pytest.raises(InputError, match="not JSON"):
        read(tmp_path / "a.jsonl", "[" * 100_000)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path / "a.jsonl", " " * 3_000_000)


values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
)


@given(st.dictionaries(st.sampled_from(streams.REQUIRED + streams.OPTIONAL), values, max_size=3))
def test_any_value_is_read_or_refused_cleanly(change):
    with contextlib.suppress(InputError):
        frame, _ = streams.parse_line(json.dumps(LINE | change))
        assert frame.people.shape[1:] == (17, 3)


def test_cameras_one_after_the_other_are_refused(tmp_path):
    lines = [LINE | {"camera": name, "stamp": 5 + i / 10} for name in "ab" for i in range(30)]
    with pytest.raises(InputError, match=r"line 31: time goes back by 2\.9 s; sort"):
        read(tmp_path / "a.jsonl", "\n".join(map(json.dumps, lines)))


def test_nan_marks_a_missing_joint():
    people = [[[float("nan"), 2, 1], [1, float("inf"), 1], [None, None, 0], *[[1, 2, 1]] * 14]]
    frame, _ = streams.parse_line(json.dumps(LINE | {"people": people}))
    written = json.loads(streams.keypoint_line(frame, 0))["people"]
    assert written == [[[0, 0, 0]] * 3 + [[1, 2, 1]] * 14]
