"""The synchronizer and the lifting node over real DDS, on a clock that the test steps."""

import numpy as np
import pytest
from graph import FIXED_FRAME, MARKERS, check_markers, resolve, values
from mdvpose_ros.msg import Keypoints, Skeletons, Tick
from rosgraph_msgs.msg import Clock
from support import cameras, distance, one_walker, run, stroller
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.links import LINK_JOINTS, LINKS
from mdvpose_ros.messages.reading import stamp_of
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.messages import from_frame, header
from mdvpose_ros.rig import Rig
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import EPOCH, Stage, aimed, moving, walker


def play(graph, arrivals, seconds, spoil=lambda message: None):
    """Gives the nodes, then the ticks, skeletons, markers and tf that they published."""
    nodes = graph.start(Rig(cameras={}, device="cpu").nodes(sim_time=True))
    topics = {
        "/mdvpose/ticks": Tick,
        "/mdvpose/skeletons": Skeletons,
        MARKERS: MarkerArray,
        "/tf": TFMessage,
    }
    heard = [graph.listen(kind, topic) for topic, kind in topics.items()]
    clock = graph.node.create_publisher(Clock, "/clock", 10)
    graph.until(lambda: clock.get_subscription_count() == 2)
    publishers, pending = {}, list(arrivals)
    for now in range(EPOCH, EPOCH + round(seconds * SECOND), SECOND // 100):
        clock.publish(Clock(clock=header(now).stamp))
        graph.until(lambda now=now: nodes["synchronizer"].now() == now)
        while pending and pending[0][1] <= now:
            message = from_frame(pending.pop(0)[0])
            if message.camera not in publishers:  # a camera joins; some are reliable and some not
                qos = KEYPOINTS_QOS if len(publishers) % 2 else 10
                new = publishers[message.camera] = graph.node.create_publisher(
                    Keypoints, "/mdvpose/keypoints", qos
                )
                graph.until(new.get_subscription_count)
            spoil(message)
            publishers[message.camera].publish(message)
        graph.drain()
    graph.until(lambda: len(heard[0]) == len(heard[1]) == len(heard[2]))
    graph.drain()
    return nodes, *heard


@pytest.mark.parametrize("level", ["pose", "intrinsics", "nothing"])
def test_cameras_join_leave_and_return(graph, rng, level):
    stage = one_walker(level, level, level, seconds=4)
    stage.cameras[0].outages, stage.cameras[2].outages = [(1.2, 2.8)], [(0, 0.8)]
    arrivals = stage.record(rng)
    _, ticks, skeletons, markers, trees = play(graph, arrivals, 4.7)

    used = [(frame.camera, stamp_of(frame)) for tick in ticks for frame in tick.frames]
    assert sorted(used) == sorted((frame.camera, frame.stamp) for frame, _ in arrivals)
    assert np.allclose(np.diff([stamp_of(message) for message in skeletons]), SECOND / 30, atol=1)
    trees = {stamp_of(tree.transforms[0]): tree for tree in trees}
    contributors, ids, drawn = {}, set(), set()
    for message, array in zip(skeletons, markers, strict=True):
        check_markers(array)
        for marker in array.markers:
            if marker.action == Marker.DELETEALL:
                drawn.clear()
            elif not marker.ns.startswith("camera"):
                (drawn.add if marker.action == Marker.ADD else drawn.remove)((marker.ns, marker.id))
        moment = (stamp_of(message) - EPOCH) / SECOND
        if not 0.4 <= moment <= 4:
            continue
        (body,), (frame,), tree = message.bodies, message.frames, trees[stamp_of(message)]
        ids.update(message.ids)
        contributors[round(moment, 2)] = {
            c for c, on in zip(message.cameras, message.views, strict=True) if on
        }
        assert (frame == "map") == (level == "pose")
        root_from = (
            np.linalg.inv(resolve(tree, FIXED_FRAME, frame))
            if frame == "map"
            else resolve(tree, frame)
        )
        joints = np.reshape(message.joints, (17, 3)) @ root_from[:3, :3].T + root_from[:3, 3]
        origins = [resolve(tree, f"{link}_{body}")[:3, 3] for link in LINKS]
        assert set(LINK_JOINTS) == set(range(17)) and np.allclose(
            origins, joints[LINK_JOINTS], atol=1e-6
        )
        (balls,) = (marker for marker in array.markers if marker.type == Marker.SPHERE_LIST)
        assert np.allclose(
            [values(point) + values(balls.pose.position) for point in balls.points], joints
        )
        assert resolve(tree, f"body_{body}")[2, 2] > 0.9
        assert np.linalg.eigvalsh(np.reshape(message.covariance, (17, 3, 3))).min() > 0
        if level == "pose":
            assert distance(joints, stage.actors[0](np.array([moment]))[0, :17]) < 0.08
    assert len(ids) == 1 and not drawn
    assert [contributors[t] for t in (0.7, 2.5, 3.8)] == [
        {"cam0", "cam1"},
        {"cam1", "cam2"},
        {"cam0", "cam1", "cam2"},
    ]


def test_live_and_offline_give_the_same_skeletons(graph, rng):
    arrivals = one_walker("pose", "pose", seconds=1).record(rng)
    # The test's clock moves in steps of 10 ms, and that is when frames arrive.
    arrivals = [(frame, -(-now // 10**7) * 10**7) for frame, now in arrivals]
    live = {stamp_of(message): message.joints for message in play(graph, arrivals, 1.3)[2]}
    scenes = [scene for scene in run(arrivals) if scene.people]
    assert len(scenes) > 20
    assert max(np.abs(live[s.stamp] - s.people[0].joints.ravel()).max() for s in scenes) < 1e-3


def test_someone_who_cannot_be_placed_gets_no_tf_and_is_drawn_apart(graph, rng):
    rig = cameras("pose", "nothing")
    rig[1].path = aimed(moving((100, -6, 1.5)), moving((100, 0, 1)))
    elsewhere = walker((99, 0, 0), 0, 1.6, Gait(1.7, 0.3, 0.6, 1.4))
    stage = Stage([stroller(), elsewhere], rig, 1, mishaps=0)
    *_, skeletons, markers, trees = play(graph, stage.record(rng), 1)
    bodies = dict(zip(skeletons[-1].frames, skeletons[-1].bodies, strict=True))
    children = {item.child_frame_id for item in trees[-1].transforms}
    assert f"body_{bodies['map']}" in children and f"body_{bodies['mdvpose/cam1']}" not in children
    check_markers(markers[-1])
    assert f"{bodies['mdvpose/cam1']} unplaced" in [marker.text for marker in markers[-1].markers]


def test_bad_messages_are_counted_and_the_rest_goes_on(graph, rng):
    faults = [
        lambda m: m.keypoints.pop(),
        lambda m: setattr(m, "layout", "coco"),
        lambda m: setattr(m, "width", 0),
        lambda m: m.k.fill(np.nan),
        lambda m: setattr(m.pose.orientation, "w", 5.0),
        lambda m: setattr(m.header.stamp, "sec", 0),
    ]
    arrivals = one_walker("pose", "pose", seconds=1).record(rng)
    nodes, _, skeletons, *_ = play(
        graph, arrivals, 1, lambda m: m.camera == "cam1" and faults and faults.pop()(m)
    )
    assert list(nodes["synchronizer"].dropped.values()) == [1] * 6
    assert list(skeletons[-1].views) == [True, True]
