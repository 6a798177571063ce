"""A bag gives the same skeletons through `mdvpose process` as through the nodes, in lock step."""

import json

import numpy as np
from mdvpose_ros.msg import Keypoints, Skeletons
from rclpy.qos import DurabilityPolicy, QoSProfile
from recording_bags import image, info, keypoint_records, tf, write_bag
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from support import cameras, stroller
from tf2_msgs.msg import TFMessage

from mdvpose_ros.calibration.sources import from_settings
from mdvpose_ros.cli.main import main
from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import from_rotation_vector, rigid
from mdvpose_ros.io.video import Video
from mdvpose_ros.messages.reading import stamp_of
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.messages import header
from mdvpose_ros.recordings.bags import Bag
from mdvpose_ros.rig import Rig
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import EPOCH, Stage, walker

KINDS = {k.__name__: k for k in (Keypoints, Image, CompressedImage, CameraInfo, TFMessage)}
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MS = SECOND // 1000


def replay(graph, path, rig):
    """The clock stands still while a camera node works, so its tf is sent ahead of each image."""
    nodes = graph.start(rig.nodes(sim_time=True))
    keypoints = graph.listen(Keypoints, "/mdvpose/keypoints", KEYPOINTS_QOS)
    skeletons = graph.listen(Skeletons, "/mdvpose/skeletons")
    clock = graph.node.create_publisher(Clock, "/clock", 10)
    with Bag(path) as bag:
        records = list(bag.records(bag.types))
    publishers = {
        topic: graph.node.create_publisher(KINDS[kind.split("/")[-1]], topic, LATCHED)
        for topic, kind in bag.types.items()
    }
    # The camera nodes listen to tf once they have a CameraInfo, and soon turn reliable.
    infos = {each.topic: each.data for each in records if each.type.endswith("CameraInfo")}

    def connected(topic):
        ends = graph.node.get_subscriptions_info_by_topic(topic)
        if "image" in topic:
            ends = [end for end in ends if end.qos_profile.reliability == LATCHED.reliability]
        wanted = {"/tf": len(rig.cameras), "/tf_static": len(rig.cameras), "/mdvpose/keypoints": 2}
        return min(len(ends), publishers[topic].get_subscription_count()) >= wanted.get(topic, 1)

    graph.until(
        lambda: all(map(connected, publishers)) and clock.get_subscription_count() == len(nodes),
        meanwhile=lambda: [publishers[topic].publish(data) for topic, data in infos.items()],
    )

    def move_to(end):
        start = nodes["synchronizer"].now() or end
        for now in [*range(start + 5 * MS, end, 5 * MS), end]:
            clock.publish(Clock(clock=header(now).stamp))
            graph.until(lambda now=now: nodes["synchronizer"].now() == now)
            graph.drain()

    for record in sorted(records, key=lambda r: r.time - 150 * MS * r.topic.startswith("/tf")):
        timed, before = not record.type.endswith(("TFMessage", "CameraInfo")), len(keypoints)
        if timed:
            move_to(record.time)
        publishers[record.topic].publish(record.data)
        graph.until(lambda timed=timed, before=before: len(keypoints) >= before + timed)
        graph.drain()
    move_to(end := records[-1].time + 200 * MS)
    graph.until(lambda: skeletons and stamp_of(skeletons[-1]) > end - 100 * MS)
    assert not any(node.dropped for node in nodes.values())
    return {stamp_of(message) // MS: message for message in skeletons}


def compare(graph, bag, rig, tmp_path):
    """Gives the offline people of each tick."""
    assert main(["process", str(bag), "-o", str(tmp_path / "out.jsonl"), "--device=cpu"]) == 0
    ticks = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    live, worst, compared = replay(graph, bag, rig), 0, 0
    for tick in ticks:
        # The node leaves out an empty tick that closes together with the next.
        if message := live.get(round(tick["stamp"] * 1e6) // 1000):
            assert message.frames == [person["frame"] for person in tick["people"]]
            joints = np.reshape([person["joints"] for person in tick["people"]], (-1, 3))
            worst = np.linalg.norm(joints - np.reshape(message.joints, (-1, 3)), axis=1).max(
                initial=worst
            )
            compared += 1
    print(f"{compared} of {len(ticks)} ticks differ by at most {1000 * worst:.3f} mm")
    assert worst < 1e-3 and compared >= len(ticks) - 2
    return [tick["people"] for tick in ticks]


def test_keypoints(graph, rng, tmp_path):
    people = [stroller(), walker((0, 2, 0), 0, 0.8, Gait(stride=1.0))]
    arrivals = Stage(people, cameras("pose", "pose", "nothing"), 2).record(rng)
    bag = write_bag(tmp_path / "bag", keypoint_records(arrivals), "SQLITE3")
    found = compare(graph, bag, Rig(cameras={}, device="cpu"), tmp_path)
    assert sum(len(people) >= 2 for people in found) > 40


def test_images_with_moving_tf(graph, footage, tmp_path):
    """The footage's cameras, and so its subject, ride on a cart that drives and turns."""
    topics = {"cam03": "/cam03/image_raw", "cam04": "/cam04/image_raw/compressed"}
    records = []
    for step in range(-2, 20):  # at 10 Hz, and 50 ms late
        cart = rigid(from_rotation_vector(np.array([0, 0, 0.02 * step])), [100 + step / 10, 0, 0])
        stamp = EPOCH + step * 100 * MS
        records.append((stamp + 50 * MS, "/tf", tf("map", "cart", stamp, cart)))
    for name, topic in topics.items():
        camera, frame = footage.cameras[name], f"{name}_optical"
        lens, pose = from_settings(camera, "map")
        records.append((EPOCH - SECOND, "/tf_static", tf("cart", frame, 0, pose.world_from_camera)))
        with Video(camera.video) as video:
            for seconds, bgr in (pair for pair in video if pair[0] < 1.5):
                stamp = EPOCH + round(seconds * SECOND) + (7 if name == "cam03" else 21) * MS
                lenses = info(lens.matrix, camera.size, stamp, frame)
                picture = image(bgr, stamp, frame, "jpeg" if "compressed" in topic else "bgr8")
                records.append((stamp + 19 * MS, f"/{name}/camera_info", lenses))
                records.append((stamp + 20 * MS, topic, picture))
    bag = write_bag(tmp_path / "bag", sorted(records, key=lambda record: record[0]))
    rig = Rig(cameras={name: {"topic": topic} for name, topic in topics.items()}, device="cpu")
    found = [people[0] for people in compare(graph, bag, rig, tmp_path) if people]
    assert len(found) > 30 and {person["frame"] for person in found} == {"map"}
    assert len(found[-5]["views"]) == 2 and found[-5]["position"][0] > found[0]["position"][0] + 0.7
