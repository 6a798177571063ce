"""Streams that state no arrivals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.io.clock import with_arrivals

START = 1000.0


def schedule(rates, seconds=6, absent=lambda camera, time: False):
    """True time and camera, in order."""
    times = [
        (START + (step + 0.23 * index) / rate, f"c{index}")
        for index, rate in enumerate(rates)
        for step in range(round(seconds * rate))
    ]
    return sorted(pair for pair in times if not absent(pair[1], pair[0] - START))


def errors(events, wrong=lambda index, camera: 0):
    """Each arrival, less the true time."""
    nobody = np.zeros((0, 17, 3))
    frames = [
        (Frame(camera, round((time + wrong(i, camera)) * SECOND), (9, 9), "coco17", nobody), None)
        for i, (time, camera) in enumerate(events)
    ]
    timed = list(with_arrivals(frames, lambda back: pytest.fail(f"back by {back}")))
    assert [frame for frame, _ in timed] == [frame for frame, _ in frames]
    return np.array([arrival / SECOND for _, arrival in timed]) - [time for time, _ in events]


rates = st.lists(st.sampled_from([7, 10, 15, 30, 60]), min_size=3, max_size=5)
offsets = st.sampled_from([0.5, 0.9, 2, 60, 1e8, -0.6, -0.9, -2, -60, -900])


@given(st.lists(st.sampled_from([0.2, 1, 2, 7, 30]), min_size=1, max_size=4), st.floats(0, 9000))
def test_sound_frames_arrive_at_their_stamps_across_any_pause(rates, pause):
    events = [(t + pause * (t > START + 9), c) for t, c in schedule(rates, 25)]
    found = errors(events)  # a slow camera's first frame cannot be told from one that is behind
    assert np.abs(found[len(rates) - 1 :]).max() < 1e-6 and found.min() > -1e-6


@given(rates, st.integers(0, 2), offsets)
def test_one_wrong_clock_does_not_take_over(rates, culprit, offset):
    found = errors(schedule(rates), lambda _, camera: offset * (camera == f"c{culprit}"))
    assert np.abs(found).max() < 0.16


@given(rates, offsets)
def test_nor_does_it_while_the_others_are_away(rates, offset):
    events = schedule(rates, 9, lambda camera, time: camera != "c1" and (3 < time < 6 or time > 8))
    assert np.abs(errors(events, lambda _, camera: offset * (camera == "c1"))).max() < 0.16


@given(rates, offsets)
def test_nor_for_long_if_it_starts_first(rates, offset):
    events = schedule(rates, 6, lambda camera, time: camera != "c0" and time < 2)
    found = errors(events, lambda _, camera: offset * (camera == "c0"))
    assert np.abs(found[[time > START + 2.4 for time, _ in events]]).max() < 0.16


@given(st.lists(st.sampled_from([10, 30]), min_size=1, max_size=3), st.integers(-2, 40))
def test_one_stamp_years_ahead_or_at_zero(rates, line):
    events = schedule(rates)
    for error in (1e8, -events[line][0]):
        found = errors(events, lambda index, _, error=error: error * (index == line % len(events)))
        assert np.abs(found).max() < 0.11
