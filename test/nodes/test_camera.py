"""The camera node with the real pose model, on real footage."""

import time

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from mdvpose_ros.msg import Keypoints
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.video import Video
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.images import ImageDecoder
from mdvpose_ros.nodes.messages import from_bgr, header, stamp_of, to_frame, write_pose
from mdvpose_ros.rig import NodeSpec, Rig

K = [800.0, 0.0, 270.0, 0.0, 800.0, 480.0, 0.0, 0.0, 1.0]


@pytest.fixture
def picture(footage):
    with Video(footage.cameras["cam03"].video) as video:
        return video.newest(0)[1]


class Bench:
    def __init__(self, graph, picture, qos=1):
        self.graph, self.picture = graph, picture
        self.node = graph.start(Rig(cameras={"a": {"topic": "/a/image_raw"}}).nodes()[2:])[
            "camera_a"
        ]
        self.images = graph.node.create_publisher(Image, "/a/image_raw", qos)
        self.heard = graph.listen(Keypoints, "/mdvpose/keypoints", KEYPOINTS_QOS)
        settled = time.monotonic() + 0.7  # the node matches the publisher's reliability by then
        graph.until(lambda: time.monotonic() > settled and self.images.get_subscription_count())

    def send(self, stamp, frame="a_optical"):
        self.images.publish(from_bgr(self.picture, stamp, frame))

    def answer(self, stamp):
        self.graph.until(lambda: self.heard and stamp_of(self.heard[-1]) == stamp)
        return to_frame(self.heard[-1])


def transform(parent, child, stamp, *values):
    item = TransformStamped(header=header(stamp, parent), child_frame_id=child)
    write_pose(item.transform.translation, item.transform.rotation, list(map(float, values)))
    return TFMessage(transforms=[item])


@pytest.mark.parametrize("qos", [1, qos_profile_sensor_data], ids=["reliable", "best_effort"])
def test_adds_intrinsics_and_pose_as_they_become_known(graph, picture, qos):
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
    graph.drain()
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
    messages = [from_bgr(picture, stamp, "") for stamp in range(1, 61)]
    for message in messages:
        bench.images.publish(message)
        graph.executor.spin_once(timeout_sec=0)
    assert len(bench.answer(60).people) == 1
    assert len(bench.heard) < 40


def test_encodings_and_padded_rows(picture):
    rgb, decode = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), ImageDecoder()
    forms = {
        "rgb8": rgb,
        "bgr8": picture,
        "bgra8": cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA),
        "mono8": rgb[..., 1],
    }
    for encoding, array in forms.items():
        rows = np.pad(array.reshape(960, -1), ((0, 0), (0, 5)))
        message = Image(encoding=encoding, height=960, width=544, step=rows.shape[1])
        message.data.frombytes(rows.tobytes())
        assert np.array_equal(decode(message), rgb[..., [1, 1, 1]] if encoding == "mono8" else rgb)
    with pytest.raises(InputError, match="do not fit"):
        decode(Image(encoding="rgb8", height=2, width=2, step=6, data=[0]))
    with pytest.raises(InputError, match="cannot turn"):
        decode(Image(encoding="plaid", height=1, width=1, step=1, data=[0]))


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
