import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support import stroller

from mdvpose_ros.frame import Frame
from mdvpose_ros.render.movie import _steady, pictures
from mdvpose_ros.render.stage import SIDE, Drawing, Stage
from mdvpose_ros.render.wall import Wall
from mdvpose_ros.results.moments import Moment
from mdvpose_ros.skeleton import BONES

BODY = stroller()(np.zeros(1))[0, :17]


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([0, 1.5, -3, 4e6]))
def test_people_and_the_floor_under_them_stay_in_view_even_if_the_root_jumps(seed, count, origin):
    rng, stage = np.random.default_rng(seed), Stage()
    places = rng.uniform(-6, 6, (count, 3)) * [1, 1, 0] + origin
    for step in range(4):
        places = places + rng.normal(0, 1, 3)
        drawings = [Drawing((BODY + place)[BONES], (1, 0, 0)) for place in places]
        image = stage.draw(drawings, [], step / 30)
        soles = places + BODY[0] * [1, 1, 0]
        pixels = stage.project(np.vstack([soles, *(BODY + place for place in places)]))
        assert pixels.min() > 28 and pixels.max() < SIDE - 10
        assert (image[..., 2] > 200).any()


def test_a_tables_video_is_as_long_as_its_inputs():
    nobody = np.zeros((0, 17, 3))
    stamps = range(0, 2 * 10**9, 10**8)
    source = [(Frame("a", stamp, (64, 48), "coco17", nobody), stamp) for stamp in stamps]
    moments = [Moment(stamp, {1: BODY}, []) for stamp in stamps[8:12]]
    assert len(list(pictures(moments, [source], Wall({"a": (64, 48)})))) == 58


def test_pictures_keep_real_time_and_skip_long_pauses():
    def shown(*seconds):
        moments = [Moment(round(s * 1e9), {1: BODY}, []) for s in seconds]
        return "".join(str(len(moment.people)) for moment in _steady(moments))

    assert shown(0, 0.1, 0.2) == "1" * 7
    assert shown(0, 1 / 30, 8 / 30) == "111000001"  # CSV has no rows for empty ticks
    assert shown(5, 1e6, 3) == "111"
