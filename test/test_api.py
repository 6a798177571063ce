import re

import numpy as np
import pytest
from support import REPOSITORY, one_walker, run

from mdvpose_ros.api import InputError, Tracker
from mdvpose_ros.io import streams


def test_gives_what_a_stream_of_the_same_frames_does(rng):
    lines = [streams.keypoint_line(*a) for a in one_walker("pose", "pose", seconds=1).record(rng)]
    tracker, scenes = Tracker(device="cpu"), []
    for line in lines:
        scenes += tracker.add_keypoints(**streams.parse_object(line))
    scenes += tracker.finish()
    expected = run(map(streams.parse_line, lines))
    assert [scene.stamp for scene in scenes] == [scene.stamp for scene in expected]
    assert np.array_equal(scenes[-1].people[0].joints, expected[-1].people[0].joints)
    last = tracker.advance(scenes[-1].stamp / 1e9 + 3)[-1]
    assert not last.people and not last.cameras and not tracker.dropped


def test_the_manuals_examples_run(footage, tmp_path, monkeypatch, capsys):
    from mdvpose_ros.io.video import Video, write_video

    with Video(footage.cameras["cam04"].video) as video:
        write_video(tmp_path / "walk.mp4", [image for time, image in video if time < 0.7], 10)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/api.md").read_text(), re.S)
    for example in examples:
        exec(example, {})
        assert re.search(r"^1 mdvpose/\w+ \[", capsys.readouterr().out, re.M)
    assert len(examples) == 2


def test_mistakes_are_named():
    with pytest.raises(InputError, match="did you mean 'rate'"):
        Tracker(rat=10)
    tracker = Tracker()
    with pytest.raises(InputError, match="unknown key 'k'"):
        tracker.add_keypoints("a", 9, [], (9, 9), k=np.eye(3))
    with pytest.raises(InputError, match="uint8"):
        tracker.add_image("a", 9, np.zeros((9, 9, 3)))
    tracker.add_keypoints("a", 9, [], (9, 9))
    with pytest.raises(InputError, match="goes back by 7 s"):
        tracker.add_keypoints("b", 2, [], (9, 9))
    assert tracker.finish()[-1].cameras == ("a",)
