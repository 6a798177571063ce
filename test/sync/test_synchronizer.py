import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.settings import SyncSettings
from mdvpose_ros.sync.synchronizer import MAX_CAMERAS, Synchronizer

START, MILLISECOND = 1_790_000_000 * SECOND, SECOND // 1000


def frame(camera, stamp):
    return Frame(camera, stamp, (640, 480), "coco17", np.zeros((0, 17, 3)))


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
        for used in tick.frames:
            assert 0 <= tick.stamp + wait * MILLISECOND - arrivals[used] <= SECOND / rate + 1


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
    assert [f.stamp for tick in ticks for f in tick.frames] == [START, START + 1]
    assert sorted(synchronizer.dropped.values()) == [1, 1, 2]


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
