"""`mdvpose init` and `mdvpose doctor` on a live graph."""

import subprocess
import time

import numpy as np
import yaml
from mdvpose_ros.msg import Keypoints
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from mdvpose_ros.nodes.messages import from_bgr, header
from mdvpose_ros.rig import Rig

K = np.array([80.0, 0, 32, 0, 80, 24, 0, 0, 1])


def command(graph, meanwhile, *words):
    with subprocess.Popen(["mdvpose", *words], stdout=subprocess.PIPE, text=True) as process:
        try:
            graph.until(lambda: process.poll() is not None, 180, meanwhile)
        finally:
            process.kill()
        return process.returncode, process.stdout.read()


def camera(graph):
    images = graph.node.create_publisher(Image, "/front/image_raw", qos_profile_sensor_data)
    infos = graph.node.create_publisher(CameraInfo, "/front/lens", 1)

    def publish():
        now = time.time_ns()
        images.publish(from_bgr(np.zeros((48, 64, 3), np.uint8), now, "optical"))
        infos.publish(CameraInfo(header=header(now, "optical"), k=K))
        time.sleep(0.03)

    return publish


def test_init_finds_a_camera(graph, tmp_path):
    assert command(graph, camera(graph), "init", "-o", tmp_path / "rig.yaml")[0] == 0
    text = (tmp_path / "rig.yaml").read_text()
    found = {"front": {"topic": "/front/image_raw", "camera_info": "/front/lens"}}
    assert yaml.safe_load(text)["cameras"] == found
    assert "# camera front: no pose, since tf does not connect 'optical' to 'map'" in text


def test_doctor_names_a_wrong_topic_and_a_wrong_clock(graph, footage, tmp_path):
    (tmp_path / "rig.yaml").write_text("cameras: {a: {topic: /front/image}}")
    graph.start(Rig.load(tmp_path / "rig.yaml").nodes())
    late, images = graph.node.create_publisher(Keypoints, "/mdvpose/keypoints", 1), camera(graph)

    def publish():
        images()
        stamp = header(time.time_ns() - 5 * 10**9)
        late.publish(Keypoints(header=stamp, camera="late", width=9, height=9, layout="coco17"))

    status, report = command(graph, publish, "doctor", tmp_path / "rig.yaml")
    faults = "\n".join(line for line in report.splitlines() if line.startswith("FAULT"))
    assert status == 1 and "ok    lifter" in report and "ok    ROS 2" in report
    assert "/front/image, which /mdvpose/camera_a needs; there is /front/image_raw" in faults
    assert "camera late: stamp is over 1 s old" in faults and "no camera is alive" in faults
