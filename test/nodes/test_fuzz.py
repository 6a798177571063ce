"""Whatever a `Keypoints` message holds, it is used or refused, and the output stays finite."""

import array
import functools

import numpy as np
import pytest
from fleet import Fleet
from hypothesis import given, settings
from hypothesis import strategies as st
from mdvpose_ros.msg import Skeletons, Tick
from rclpy.serialization import serialize_message
from support import one_walker, run

from mdvpose_ros.errors import InputError
from mdvpose_ros.messages.reading import to_frame
from mdvpose_ros.nodes.messages import from_frame
from mdvpose_ros.rig import Rig
from mdvpose_ros.scene import MEASURES

ARRIVALS = one_walker("pose", "pose", seconds=0.5).record(np.random.default_rng(0))
numbers = st.sampled_from([np.nan, np.inf, -np.inf, 0.0, -1.0, 1e-30, 1e30]) | st.floats(width=32)
doubles = numbers | st.sampled_from([1e-300, 1e300, 1e7])
texts = st.text(max_size=8) | st.sampled_from(["", "a" * 300, "/", "a b", "mdvpose", "equidistant"])
FIELDS = {
    "header.stamp.sec": st.sampled_from([0, -1, 2**31 - 1]),
    "header.stamp.nanosec": st.sampled_from([0, 2**32 - 1]),
    **dict.fromkeys(["camera", "layout", "distortion_model", "world_frame"], texts),
    **dict.fromkeys(["width", "height"], st.sampled_from([0, 1, 99_999, 2**32 - 1])),
    "people": st.sampled_from([0, 2, 65535]),
    "d": st.lists(doubles, max_size=40) | st.lists(doubles, min_size=4, max_size=5),
    **{f"pose.position.{axis}": doubles for axis in "xyz"},
    **{f"pose.orientation.{axis}": doubles for axis in "xw"},
    **{f"k.{index}": doubles for index in range(9)},
    **{f"pose_sigma.{index}": numbers for index in range(2)},
    **{f"keypoints.{index}": numbers for index in (0, 15, 17, 34)},
}
faults = st.lists(
    st.one_of([st.tuples(st.just(name), values) for name, values in FIELDS.items()]),
    min_size=1,
    max_size=3,
)


def spoiled(frame, changes):
    message = from_frame(frame)
    for name, value in changes:
        *path, last = name.split(".")
        holder = functools.reduce(getattr, path, message)
        if not last.isdigit():
            setattr(holder, last, value)
        elif int(last) < len(holder):
            holder[int(last)] = value
    return message


@settings(max_examples=600)
@given(faults)
def test_a_message_gives_a_frame_or_one_short_line(changes):
    try:
        frame = to_frame(spoiled(ARRIVALS[0][0], changes))
    except InputError as error:
        assert str(error).isprintable() and len(str(error)) < 500
    else:
        assert frame.intrinsics is None or np.isfinite(np.linalg.inv(frame.intrinsics.matrix)).all()
        if frame.pose:
            assert abs(np.linalg.det(frame.pose.world_from_camera) - 1) < 1e-6


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(faults)
def test_what_passes_gives_finite_skeletons(changes):
    try:
        arrivals = [
            (to_frame(spoiled(frame, changes * (frame.camera == "cam1"))), now)
            for frame, now in ARRIVALS
        ]
    except InputError:
        return
    people = [person for scene in run(arrivals) for person in scene.people]
    assert people and all(np.isfinite(getattr(p, name)).all() for p in people for name in MEASURES)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k.0": np.nan}, "finite"),
        ({"k.4": 0.0}, "K must be"),
        ({"height": 0}, "size must be"),
        ({"people": 2}, "does not fit layout"),
        ({"layout": "body25"}, "does not fit layout"),
        ({"people": 65535}, "over 256 people"),
        ({"d": array.array("d", bytes(8_000_000))}, "coefficients"),
        ({"pose.position.x": np.inf}, "finite"),
        ({"pose.orientation.w": 3.0}, "not a unit one"),
        ({"camera": "a\nb"}, "printable"),
        ({"world_frame": "w" * 999}, "world_frame has over"),
    ],
)
def test_refusals_name_the_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        to_frame(spoiled(ARRIVALS[0][0], changes.items()))


def test_a_name_that_is_not_utf8_does_not_end_the_synchronizer(graph):
    fleet, heard = Fleet(graph), graph.listen(Skeletons, "/mdvpose/skeletons")
    graph.start(Rig(cameras={}, device="cpu").nodes())
    ticks = graph.listen(Tick, "/mdvpose/ticks")

    def spoil(frame):
        data = serialize_message(from_frame(frame))
        fleet.publisher.publish(data.replace(b"cam0", b"ca\xff\xfe"))
        fleet.publisher.publish(data[:100])
        return [frame]

    fleet.spoil = spoil
    graph.until(lambda: heard and heard[-1].ids, meanwhile=fleet)
    assert "cam0" in ticks[-1].cameras
