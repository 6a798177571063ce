"""The camera node with the real pose model, on real footage."""

import itertools
import time

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from mdvpose_ros.msg import Keypoints
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.video import Video
from mdvpose_ros.messages.reading import stamp_of, to_frame
from mdvpose_ros.nodes import calibration
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.messages import from_bgr, header, write_pose
from mdvpose_ros.rig import NodeSpec, Rig

K = [800.0, 0.0, 270.0, 0.0, 800.0, 480.0, 0.0, 0.0, 1.0]


@pytest.fixture
def picture(footage):
    with Video(footage.cameras["cam03"].video) as video:
        return video.newest(0)[1]


def live(picture, stamp):
    """With a speck of noise, since an image that repeats counts as frozen."""
    picture = picture.copy()
    picture[-1, :8, 0] = list(stamp.to_bytes(8, "big"))
    return picture


class Bench:
    def __init__(self, graph, picture, qos=1, **keys):
        self.graph, self.picture = graph, picture
        self.node = graph.start(Rig(cameras={"a": {"topic": "/a/image_raw", **keys}}).nodes()[2:])[
            "camera_a"
        ]
        self.images = graph.node.create_publisher(Image, "/a/image_raw", qos)
        self.heard = graph.listen(Keypoints, "/mdvpose/keypoints", KEYPOINTS_QOS)
        settled = time.monotonic() + 0.7  # the node matches the publisher's reliability by then
        graph.until(lambda: time.monotonic() > settled and self.images.get_subscription_count())

    def send(self, stamp, frame="a_optical"):
        self.images.publish(from_bgr(live(self.picture, stamp), stamp, frame))

    def answer(self, stamp):
        self.graph.until(lambda: self.heard and stamp_of(self.heard[-1]) == stamp)
        return to_frame(self.heard[-1])


def transform(parent, child, stamp, *values):
    item = TransformStamped(header=header(stamp, parent), child_frame_id=child)
    write_pose(item.transform.translation, item.transform.rotation, list(map(float, values)))
    return TFMessage(transforms=[item])


@pytest.mark.parametrize("qos", [1, qos_profile_sensor_data], ids=["reliable", "best_effort"])
def test_adds_intrinsics_and_pose_as_they_become_known(graph, picture, qos, monkeypatch):
    bench = Bench(graph, picture, qos)
    bench.send(1)
    frame = bench.answer(1)
    assert (frame.camera, frame.size, frame.people.shape) == ("a", (544, 960), (1, 33, 3))
    assert frame.intrinsics is None and frame.pose is None

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    static = graph.node.create_publisher(TFMessage, "/tf_static", latched)
    static.publish(transform("car", "a_optical", 0, 1, 0, 1.5, -0.5, 0.5, -0.5, 0.5))
    tf = graph.node.create_publisher(TFMessage, "/tf", 100)
    info = graph.node.create_publisher(CameraInfo, "/a/camera_info", 1)
    graph.until(
        tf.get_subscription_count,
        meanwhile=lambda: info.publish(CameraInfo(width=544, height=960, k=K)),
    )
    bench.send(2)
    frame = bench.answer(2)
    assert frame.intrinsics.matrix.ravel().tolist() == K and frame.pose is None
    assert any("does not connect" in reason for reason in bench.node.dropped)

    tf.publish(transform("map", "car", 5 * SECOND, 10, 0, 0, 0, 0, 0, 1))
    graph.until(lambda: "map" in bench.node._calibration._tree.ancestors("a_optical"))
    assert calibration.TF_WAIT_S >= 0.15  # for tf at 10 Hz that is 50 ms late
    monkeypatch.setattr(calibration, "TF_WAIT_S", 10)  # this test may itself be kept waiting
    bench.send(5 * SECOND + SECOND // 20)
    late = time.monotonic() + 0.05
    graph.until(lambda: time.monotonic() > late)
    tf.publish(transform("map", "car", 5 * SECOND + SECOND // 10, 12, 0, 0, 0, 0, 0, 1))
    matrix = bench.answer(5 * SECOND + SECOND // 20).pose.world_from_camera
    assert np.allclose(matrix[:3, 2:], [[1, 12], [0, 0], [0, 1.5]])

    bench.send(5 * SECOND + 1, "car")
    assert bench.answer(5 * SECOND + 1).pose is None
    assert any("no optical frame" in reason for reason in bench.node.dropped)


def test_a_flood_builds_no_backlog_and_a_bad_image_does_no_harm(graph, picture):
    bench = Bench(graph, picture)
    bench.images.publish(Image(encoding="32FC1", height=1, width=1, step=4, data=[0] * 4))
    graph.until(lambda: any("depth" in reason for reason in bench.node.dropped))
    messages = [from_bgr(live(picture, stamp), stamp, "") for stamp in range(1, 61)]
    for message in messages:
        bench.images.publish(message)
        graph.executor.spin_once(timeout_sec=0)
    assert len(bench.answer(60).people) == 1
    assert len(bench.heard) < 40


def test_compressed_images_from_a_camera_on_its_side_with_an_overlay(graph, picture):
    known = {
        "K": [800, 0, 480, 0, 800, 270, 0, 0, 1],
        "size": [960, 544],
        "position": [0, 0, 1],
        "rpy_degrees": [90, 0, 0],
    }
    graph.start(Rig(cameras={"a": {"topic": "/a/image_raw/compressed", **known}}).nodes()[2:])
    heard, drawn = (
        graph.listen(Keypoints, "/mdvpose/keypoints", KEYPOINTS_QOS),
        graph.listen(Image, "/mdvpose/a/overlay"),
    )
    images = graph.node.create_publisher(CompressedImage, "/a/image_raw/compressed", 1)
    sideways = cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE)
    data = itertools.cycle(cv2.imencode(".jpg", sideways // n * n)[1].tobytes() for n in (1, 2, 3))
    graph.until(
        lambda: heard and drawn,
        meanwhile=lambda: images.publish(CompressedImage(format="jpeg", data=next(data))),
    )
    frame = to_frame(heard[-1])
    assert frame.size == (544, 960) and frame.people[0, 0, 1] < frame.people[0, 27, 1] - 200
    assert np.allclose(frame.pose.world_from_camera[2, :3], [0, -1, 0])
    assert (np.reshape(drawn[-1].data, (-1, 3)) == (0, 220, 255)).all(1).sum() > 300


def test_unrelated_tf_at_200_hz_does_not_hold_keypoints_up(graph, picture):
    bench = Bench(graph, picture, K=K, size=[544, 960], max_people=1)
    tf = graph.node.create_publisher(TFMessage, "/tf", 100)
    graph.until(tf.get_subscription_count)
    for step in range(400):  # 2 s, in which every tenth image is answered before the next
        stamp = SECOND + step * SECOND // 200
        tf.publish(transform("arm", f"finger{step % 50}", stamp, 0, 0, 0, 0, 0, 0, 1))
        if step % 20 == 0:
            tf.publish(transform("map", "a_optical", stamp, step, 0, 1, -0.5, 0.5, -0.5, 0.5))
            if not step:
                graph.drain()  # only tf for a frame that is known is waited for
            bench.send(stamp)
            assert bench.answer(stamp).pose.world_from_camera[0, 3] == step
        graph.executor.spin_once(timeout_sec=0)
    bench.send(stamp + 1, "")
    assert bench.answer(stamp + 1).pose is None
    assert [reason.split(";")[0] for reason in bench.node.dropped] == [
        "the image's frame_id is empty"
    ]


def test_the_webcam_node_stamps_what_a_capture_device_gives(graph, footage):
    """A video file stands in for the device: OpenCV opens both alike."""
    images, start = graph.listen(Image, "/mdvpose/image", 1), time.time_ns()
    graph.start([NodeSpec("webcam", "webcam", {"webcam": footage.cameras["cam04"].video})])
    graph.until(lambda: len(images) > 2)
    assert (images[0].width, images[0].encoding) == (544, "bgr8")
    assert start < stamp_of(images[0]) < stamp_of(images[-1]) < time.time_ns()


def test_a_mistyped_parameter_is_refused(graph):
    with pytest.raises(InputError, match="did you mean 'max_wait'"):
        graph.start([NodeSpec("synchronizer", "synchronizer", {"maxwait": 0.1})])
