"""The lifting node's publishers, heard over real DDS."""

import importlib.util
from dataclasses import replace

import numpy as np
import pytest
from graph import check_markers, values
from made_up import person, roster, scene, seen_by
from mdvpose_ros.msg import Skeletons
from rclpy.duration import Duration
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from support import cameras, run, seconds, stroller
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from mdvpose_ros.errors import InputError
from mdvpose_ros.messages.objects import pedestrians
from mdvpose_ros.messages.packages import PACKAGES
from mdvpose_ros.messages.reading import read_pose, stamp_of
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.outputs import Outputs
from mdvpose_ros.results.bag_writer import scene_bag
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import Stage, walker

TOPICS = {"/mdvpose/skeletons": Skeletons, "/tf": TFMessage, "/mdvpose/markers": MarkerArray}
# In the world, sure and unsure; placed by a camera's pose; unplaced.
WALKER, VAGUE = person(1), person(2, -2, heading_sigma=1.5, velocity=np.zeros(3), existence=0.25)
MIXED = (WALKER, seen_by("front", 3), VAGUE, seen_by("loose", 4))


@pytest.fixture(autouse=True)
def ros_home(monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))


def publish(graph, scenes, topics, *outputs):
    """Start the publishers afresh. Gives their node, and what each of `topics` then carried."""
    node = graph.add(BaseNode("lifter", namespace="/mdvpose"))
    sender = Outputs(node, LiftSettings(outputs=outputs))
    topics = TOPICS | topics
    heard = {topic: graph.listen(kind, topic) for topic, kind in topics.items()}
    ours = [each for each in node.publishers if each.topic_name in topics]
    theirs = list(graph.node.subscriptions)[-len(topics) :]
    graph.until(lambda: all(each.get_subscription_count() for each in ours))
    for count, each in enumerate(scenes, 1):
        sender.publish(each)
        graph.until(lambda count=count: len(heard["/mdvpose/markers"]) == count)
    assert all(each.wait_for_all_acked(Duration(seconds=30)) for each in ours)
    graph.drain()
    for subscription in theirs:
        graph.node.destroy_subscription(subscription)
    for publisher in ours:
        node.destroy_publisher(publisher)
    return node, heard


def screens(arrays, screen):
    """What RViz shows after each array, when `screen` is what it showed before."""
    for array in arrays:
        check_markers(array)
        for marker in array.markers:
            if marker.action == Marker.DELETEALL:
                screen = {}
            elif marker.action == Marker.DELETE:
                del screen[marker.ns, marker.id]
            else:
                screen[marker.ns, marker.id] = marker
        yield dict(screen)


def labels(screen):
    return {marker.text for (group, _), marker in screen.items() if group == "labels"}


def test_a_bag_holds_what_the_node_publishes(graph, tmp_path):
    (tmp_path / "mdvpose_letter").write_text("o")
    scenes = [scene(*MIXED[:count], at=count / 30, posed=("front", "né 1")) for count in (4, 1, 0)]
    _, heard = publish(graph, scenes, {})
    with scene_bag(tmp_path / "out.mcap") as write:
        for each in scenes:
            write(each)
    stored = {topic: [] for topic in TOPICS}
    with AnyReader([tmp_path / "out.mcap"]) as reader:
        for link, _, data in reader.messages():
            stored[link.topic].append(deserialize_message(bytes(data), TOPICS[link.topic]))
    assert stored == heard and list(heard["/mdvpose/skeletons"][0].ids) == [1, 3, 2, 4]
    for array in heard["/mdvpose/markers"]:
        check_markers(array)


@pytest.mark.parametrize("rate", [2, 10])
def test_rviz_neither_blinks_nor_keeps_leftovers_with_slow_gappy_input(graph, rng, rate):
    """Cameras at 2 Hz miss frames, ticks are lost, and one person leaves as another enters."""
    actors = [stroller(), walker((1.5, 1.5, 0), 3, 0.5, Gait(stride=0.8))]
    rig = [replace(camera, rate=2) for camera in cameras("pose", "pose")]
    rig[0].outages, rig[1].outages = [(2.2, 3.2)], [(6.2, 7.2)]
    first, second = (Stage([actor], rig, 8, mishaps=0).record(rng) for actor in actors)
    swap = first[0][0].stamp + 4 * 10**9
    arrivals = [a for a in first if a[1] < swap] + [a for a in second if a[1] >= swap]
    scenes = [each for each in run(arrivals, rate) if not 2.2 < seconds(each) < 3.2]
    _, heard = publish(graph, scenes, {})

    shown = list(screens(heard["/mdvpose/markers"], {}))
    for screen, message in zip(shown, heard["/mdvpose/skeletons"], strict=True):
        assert labels(screen) == set(message.bodies)
        assert {stamp_of(marker) for marker in screen.values()} <= {stamp_of(message)}
    for screen, gap in zip(shown, np.diff([seconds(each) for each in scenes]), strict=False):
        assert all(marker.lifetime.sec > gap for marker in screen.values())
    spans = {}
    for tick, screen in enumerate(shown):
        for label in labels(screen):
            spans.setdefault(label, []).append(tick)
    left, entered = spans.values()
    assert all(set(np.diff(ticks)) == {1} for ticks in (left, entered))
    assert seconds(scenes[left[0]]) < 2.2 and 3.5 < seconds(scenes[left[-1]]) < 5
    assert 4 < seconds(scenes[entered[0]]) < 6.2 and seconds(scenes[entered[-1]]) > 7.4


def test_a_restart_leaves_no_marker_and_passes_on_no_name(graph):
    _, before = publish(graph, [scene(*MIXED)], {})
    _, after = publish(graph, [scene(person(9), at=0.1)], {})
    (old,) = screens(before["/mdvpose/markers"], {})
    (new,) = screens(after["/mdvpose/markers"], dict(old))
    assert len(labels(old)) == 4 and labels(new) == set(after["/mdvpose/skeletons"][0].bodies)
    frames = [{t.child_frame_id for t in each["/tf"][0].transforms} for each in (before, after)]
    assert frames[0] & frames[1] == {"mdvpose", "mdvpose/front"}


@pytest.mark.parametrize("output", PACKAGES)
def test_a_missing_package_is_named(graph, output):
    if importlib.util.find_spec(PACKAGES[output]):
        pytest.skip(f"{PACKAGES[output]} is installed")
    with pytest.raises(InputError, match=f"needs the ROS package {PACKAGES[output]}"):
        publish(graph, [], {}, output)


def objects(graph, output, kind, topic, scenes):
    kind = getattr(pytest.importorskip(f"{PACKAGES[output]}.msg"), kind)
    node, heard = publish(graph, scenes, {topic: kind}, output)
    return node, heard[topic], heard


def check_pose(pose, expected):
    assert list(read_pose(pose.pose.position, pose.pose.orientation)) == expected.pose
    assert (pose.covariance == expected.pose_covariance).all()


AUTOWARE = [
    ("autoware_detected", "DetectedObjects", "/mdvpose/detected_objects"),
    ("autoware_tracked", "TrackedObjects", "/mdvpose/tracked_objects"),
]
VISION = ("vision_msgs", "Detection3DArray", "/mdvpose/detections")


@pytest.mark.parametrize("output", AUTOWARE, ids=["detected", "tracked"])
def test_autoware_gets_the_pedestrians_in_the_world(graph, output):
    _, (message,), _ = objects(graph, *output, [scene(*MIXED)])
    assert (message.header.frame_id, stamp_of(message)) == ("map", scene().stamp)
    for item, expected in zip(message.objects, pedestrians(roster(WALKER, VAGUE)), strict=True):
        motion, (kind,) = item.kinematics, item.classification
        assert (kind.label, kind.probability, item.shape.type) == (7, 1, 1)
        assert item.existence_probability == expected.existence
        assert values(item.shape.dimensions).tolist() == [expected.diameter] * 2 + expected.size[2:]
        check_pose(motion.pose_with_covariance, expected)
        assert values(motion.twist_with_covariance.twist.linear).tolist() == expected.velocity
        assert (motion.twist_with_covariance.covariance == expected.twist_covariance).all()
        assert motion.orientation_availability == (2 if expected.id == 1 else 0)
        if output[0] == "autoware_tracked":
            assert bytes(item.object_id.uuid) == expected.uuid
            assert motion.is_stationary == (expected.id == 2)
            assert motion.acceleration_with_covariance.covariance[0] > 1
        else:
            assert motion.has_position_covariance and motion.has_twist
            assert motion.has_twist_covariance


def test_vision_msgs_gets_boxes_with_the_tracks_ids(graph):
    _, (message,), _ = objects(graph, *VISION, [scene(*MIXED)])
    assert (message.header.frame_id, stamp_of(message)) == ("map", scene().stamp)
    for item, expected in zip(message.detections, pedestrians(roster(WALKER, VAGUE)), strict=True):
        (result,) = item.results
        assert (item.header, item.id) == (message.header, str(expected.id))
        assert result.hypothesis.class_id == "person"
        assert result.hypothesis.score == expected.existence
        check_pose(result.pose, expected)
        assert item.bbox.center == result.pose.pose
        assert values(item.bbox.size).tolist() == expected.size


@pytest.mark.parametrize("output", [*AUTOWARE, VISION], ids=["detected", "tracked", "vision"])
def test_an_empty_list_goes_out_only_when_it_is_true(graph, output):
    scenes = [
        scene(seen_by("front", 1), at=0, world=None),
        scene(at=1),  # the camera has only just got a pose
        scene(at=2),
        scene(person(velocity=np.full(3, np.nan)), at=3),
        scene(at=4, cameras=()),
        scene(WALKER, at=5),
    ]
    node, messages, _ = objects(graph, *output, scenes)
    assert [stamp_of(message) for message in messages] == [scenes[2].stamp, scenes[5].stamp]
    assert sum("no object list is published" in reason for reason in node.dropped) == 2


def test_the_tracked_bodies_are_those_in_tf(graph):
    scenes = [scene(*MIXED), scene(at=1, cameras=())]
    _, lists, heard = objects(graph, "hri", "IdsList", "/humans/bodies/tracked", scenes)
    assert [len(message.ids) for message in lists] == [3, 0]
    for message, tree in zip(lists, heard["/tf"], strict=True):
        frames = [item.child_frame_id for item in tree.transforms]
        assert [f"body_{body}" for body in message.ids] == [f for f in frames if "body_" in f]
        assert stamp_of(message) == stamp_of(tree.transforms[0])
