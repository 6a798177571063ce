import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.settings import MAX_CAMERAS, SyncSettings
from mdvpose_ros.sync import health
from mdvpose_ros.sync.synchronizer import Synchronizer

START, MILLISECOND = 1_790_000_000 * SECOND, SECOND // 1000


def frame(camera, stamp):
    return Frame(camera, stamp, (640, 480), "coco17", np.zeros((0, 17, 3)))


def steady(camera, rate=30, start=0.0, end=4.0, delay=0.02, offset=0.0, place=None):
    """Frames with their arrivals. Someone is in view, and `offset` is the clock's error."""
    arrivals = []
    for moment in np.arange(start, end, 1 / rate):
        seen = replace(
            frame(camera, START + round((moment + offset) * SECOND)),
            people=np.full((1, 17, 3), 1 + moment),
        )
        if place:
            matrix = np.eye(4)
            matrix[0, 3] = place(moment)
            seen = replace(seen, pose=CameraPose(matrix))
        arrivals.append((seen, START + round((moment + delay) * SECOND)))
    return arrivals


def play(*streams, expected=(), **settings):
    arrivals = sorted(itertools.chain(*streams), key=lambda pair: pair[1])
    return list(Synchronizer(SyncSettings(**settings), expected).replay(arrivals))


def used(ticks, camera):
    return [each for tick in ticks for each in tick.frames if each.camera == camera]


def health_at(ticks, seconds, camera):
    tick = next(tick for tick in ticks if tick.stamp >= START + seconds * SECOND)
    return next(each for each in tick.health if each.camera == camera)


cameras = st.tuples(
    st.integers(8, 400), st.integers(0, 3000), st.integers(0, 300), st.integers(1, 30)
)


@given(
    st.lists(cameras, min_size=1, max_size=5),
    st.sampled_from([7, 29.97, 30, 100]),
    st.integers(0, 120),
)
def test_each_frame_is_used_once_in_the_first_tick_still_open(schedule, rate, wait):
    arrivals = {}
    for index, (period, start, delay, count) in enumerate(schedule):
        for stamp in START + (start + period * np.arange(count)) * MILLISECOND:
            arrivals[frame(f"cam{index}", int(stamp))] = int(stamp) + delay * MILLISECOND
    synchronizer = Synchronizer(SyncSettings(rate=rate, max_wait=wait / 1000))
    ticks = list(synchronizer.replay(sorted(arrivals.items(), key=lambda pair: pair[1])))
    assert sorted(id(f) for tick in ticks for f in tick.frames) == sorted(map(id, arrivals))
    assert np.allclose(np.diff([tick.stamp for tick in ticks]), SECOND / rate, atol=1, rtol=0)
    for tick in ticks:
        periods = tick.stamp * round(rate * 100) % (100 * SECOND) / (100 * SECOND)
        assert min(periods, 1 - periods) < 1e-6
        assert all(arrivals[each] <= tick.stamp + tick.waited for each in tick.frames)
    for before, tick in itertools.pairwise(ticks):
        assert 0 <= tick.waited <= wait * MILLISECOND
        assert all(arrivals[each] > before.stamp + before.waited for each in tick.frames)


def test_ticks_go_on_and_list_only_cameras_that_are_alive():
    stamps = [START + index * SECOND // 10 for index in range(50)]
    arrivals = [
        (frame(name, s), s) for i, s in enumerate(stamps) for name in "ab"[: 1 + (i < 10 or i > 40)]
    ]
    ticks = list(Synchronizer(SyncSettings()).replay(arrivals))
    assert [ticks[index].cameras for index in (15, 90, 135)] == [("a", "b"), ("a",), ("a", "b")]


def test_bad_stamps_are_counted_and_harm_nobody():
    synchronizer = Synchronizer(SyncSettings())
    stamps = [START, START, START - 1, 0, START + 10**8 * SECOND, START + 1]
    ticks = list(synchronizer.replay((frame("a", stamp), START) for stamp in stamps))
    assert [f.stamp for tick in ticks for f in tick.frames] == [START - 1, START, START + 1]
    assert synchronizer.dropped == {health.REPEATED: 1, health.ZERO: 1, health.FUTURE: 1}


def test_a_clock_that_jumps_neither_stalls_nor_floods():
    stamps = [START, START + 10**8 * SECOND, START - 5 * SECOND]
    ticks = list(Synchronizer(SyncSettings()).replay((frame("a", s), s) for s in stamps))
    assert len(ticks) < 2000
    assert ticks[-1].stamp < START and any(tick.frames for tick in ticks[-3:])


def test_the_number_of_cameras_is_limited():
    synchronizer = Synchronizer(SyncSettings())
    ticks = list(synchronizer.replay((frame(f"c{i}", START), START) for i in range(500)))
    assert sum(len(tick.frames) for tick in ticks) == MAX_CAMERAS
    assert synchronizer.dropped == {f"over {MAX_CAMERAS} cameras": 500 - MAX_CAMERAS}


events = st.tuples(
    st.sampled_from("abc"),
    st.one_of(st.integers(0, 60), st.sampled_from([400, 3000])),  # since the last arrival
    st.one_of(st.integers(-40, 120), st.sampled_from([-(10**11), -2000, -200, 600, 2000, 10**11])),
)


@given(st.lists(events, min_size=1, max_size=150), st.sampled_from([10, 30]), st.integers(0, 20))
def test_any_schedule_is_accounted_for_and_the_same_however_often_time_is_told(events, rate, poll):
    arrivals, now = [], START
    for camera, gap, delay in events:
        now += gap * MILLISECOND
        arrivals.append((frame(camera, now - delay * MILLISECOND), now))
    offline, live = (Synchronizer(SyncSettings(rate=rate)) for _ in range(2))
    ticks = list(offline.replay(arrivals))
    assert sum(len(tick.frames) for tick in ticks) + offline.dropped.total() == len(arrivals)
    assert sum(h.used + sum(h.dropped.values()) for h in ticks[-1].health) == len(arrivals)
    for camera in "abc":
        stamps = [each.stamp for each in used(ticks, camera)]
        assert stamps == sorted(set(stamps))
    assert all(-0.31 < (t.stamp - f.stamp) / SECOND < 1.1 for t in ticks for f in t.frames)

    heard, last = [], arrivals[0][1]
    for each, now in arrivals:
        for moment in (*range(last, now, (poll + 3) * MILLISECOND), now):
            heard += live.close(moment)
        live.add(each, last := now)
    heard += live.close(now + SECOND)
    assert heard[: len(ticks)] == ticks


@given(st.lists(st.tuples(st.integers(2, 60), st.floats(0, 0.1)), min_size=1, max_size=3))
def test_closing_early_costs_steady_cameras_no_frame(schedule):
    streams = [steady(f"c{i}", rate, delay=delay) for i, (rate, delay) in enumerate(schedule)]
    arrivals = dict(itertools.chain(*streams))
    for tick in play(*streams):
        for each in tick.frames:
            # A camera's very first frame cannot be foreseen, but here all begin together.
            assert arrivals[each] > tick.stamp - SECOND // 30 + 50 * MILLISECOND - 2


def test_a_tick_waits_only_while_a_frame_may_come():
    ticks = play(steady("slow", 5, end=8), steady("gone", end=4))
    waits = [tick.waited / MILLISECOND for tick in ticks]
    assert set(waits[30:110]) == {50} and set(waits[160:]) == {0, 20, 50}  # 20: as a frame came


def test_30_and_7_hz_out_of_phase_are_used_once_and_measured():
    streams = steady("fast"), steady("slow", 7, start=0.051, delay=0.12)
    ticks = play(*streams)
    for camera, stream, figures in zip(
        ("fast", "slow"), streams, [(30, 0.02), (7, 0.12)], strict=True
    ):
        assert used(ticks, camera) == [each for each, _ in stream]
        found = health_at(ticks, 3, camera)
        assert (found.rate, found.delay) == pytest.approx(figures)
        assert (found.state, found.dropped) == ("ok", {})


def test_one_never_starts_and_one_stops_and_returns():
    back = steady("b", start=10, end=11)
    ticks = play(steady("a", end=11), steady("b", end=5), back, expected=("a", "b", "never"))
    assert all(tick.frames for tick in ticks[:-2])
    assert [health_at(ticks, at, "b").state for at in (4, 7, 10)] == ["ok", "silent", "ok"]
    assert used(ticks, "b")[-len(back) :] == [each for each, _ in back]
    assert health_at(ticks, 10, "never").cause == "no frame has come yet"


@pytest.mark.parametrize(
    ("offset", "state"),
    [(2, "ahead"), (0.1, "ahead"), (1e8, "ahead"), (-0.5, "behind"), (-2, "behind")],
)
def test_a_wrong_clock_is_named_and_left_out_until_it_is_set(offset, state):
    good, mended = steady("good"), steady("bad", start=2)
    ticks = play(good, steady("bad", start=0.2, end=2, offset=offset), mended)
    assert used(ticks, "good") == [each for each, _ in good]
    assert used(ticks, "bad") == [each for each, _ in mended]
    found = health_at(ticks, 1.5, "bad")
    assert (found.state, found.delay) == (state, pytest.approx(0.02 - offset))
    assert "clock" in found.cause and health_at(ticks, 3, "bad").state == "ok"


@pytest.mark.parametrize("offset", [0.2, -0.8])
def test_cameras_that_agree_with_each_other_are_used(offset):
    ticks = play(steady("a", offset=offset), steady("b", 10, offset=offset))
    assert (len(used(ticks, "a")), len(used(ticks, "b"))) == (120, 40)


@pytest.mark.parametrize(
    ("stuck", "state"),
    [
        (lambda first: {"stamp": first.stamp}, "frozen"),
        (lambda first: {"people": first.people}, "frozen"),
        (lambda first: {"stamp": 0}, "unstamped"),
    ],
    ids=["stamp", "keypoints", "zero"],
)
def test_a_stuck_camera_is_named_and_not_used(stuck, state):
    stream = steady("bad")
    stream[30:] = [(replace(each, **stuck(stream[29][0])), now) for each, now in stream[30:]]
    ticks = play(stream, steady("good"))
    assert len(used(ticks, "bad")) == 30 and ticks[-1].cameras == ("good",)
    assert [health_at(ticks, at, "bad").state for at in (0.5, 1.2, 3.9)] == ["ok", state, state]


@pytest.mark.parametrize("filling", [np.zeros((0, 17, 3)), np.full((2, 17, 3), np.nan)])
def test_an_empty_scene_is_not_frozen(filling):
    ticks = play([(replace(each, people=filling), now) for each, now in steady("a")])
    assert len(used(ticks, "a")) == 120


def test_a_late_frame_joins_the_next_tick_unless_a_newer_one_was_used():
    stream = steady("a", 10)
    stream[10] = (stream[10][0], stream[10][1] + 70 * MILLISECOND)
    stream[20] = (stream[20][0], stream[20][1] + 250 * MILLISECOND)
    ticks = play(stream)
    assert used(ticks, "a") == [each for index, (each, _) in enumerate(stream) if index != 20]
    found = health_at(ticks, 2.5, "a")
    assert (found.state, found.dropped) == ("ok", {health.DISORDERED: 1})


@pytest.mark.parametrize("rate", [10, 30, 60])
@pytest.mark.parametrize("differs", ["pose", "size"])
def test_of_two_publishers_under_one_name_one_is_kept(rate, differs):
    first = steady("a", end=3, place=lambda t: 20 * t)
    second = steady("a", rate, 1.004, 5, place=lambda t: 20 * t - 8 * (differs == "pose"))
    if differs == "size":
        second = [(replace(each, size=(1280, 720)), now) for each, now in second]
    ticks = play(first, second)
    frames, others = used(ticks, "a"), {each for each, _ in second}
    assert {each for each, _ in first} <= set(frames)
    assert sum(each in others and each.stamp < START + 3 * SECOND for each in frames) <= 2
    assert health_at(ticks, 2, "a").state == "duplicate"
    assert frames[-1] is second[-1][0] and health_at(ticks, 4.9, "a").state == "ok"


def test_a_fast_car_and_a_map_that_jumps_are_one_camera():
    ticks = play(steady("a", place=lambda t: 40 * t + 5 * (t > 1) - 5 * (t > 2)))
    assert len(used(ticks, "a")) == 120


def test_a_flood_is_cut_short():
    ticks = play(steady("flood", 5000, end=0.3), steady("good", end=0.3))
    assert max(len(tick.frames) for tick in ticks) <= 64 + 2 and len(used(ticks, "good")) == 9
    assert health_at(ticks, 0.2, "flood").dropped.keys() == {health.FLOOD}


def test_names_that_keep_changing_leave_the_state_bounded_and_the_others_in_use():
    synchronizer, sizes, good = Synchronizer(SyncSettings(rate=2), ["absent"]), [], 0
    for step in range(6000):
        now = START + step * SECOND // 20
        for tick in synchronizer.close(now):
            good += len(used([tick], "good"))
        synchronizer.add(frame(f"passing{step}", now), now)
        synchronizer.refuse(f"broken{step}", f"unknown layout {step}", now)
        synchronizer.refuse("good", f"unknown layout {step}", now)
        if step >= 1000:
            assert synchronizer.add(frame("good", now), now) is None
        if step % 2000 == 1999:
            sizes.append(len(pickle.dumps(synchronizer)))
    assert good > 4980 and len(tick.health) == MAX_CAMERAS and tick.health[0].camera == "absent"
    assert max(sizes) < 1.02 * sizes[0]
