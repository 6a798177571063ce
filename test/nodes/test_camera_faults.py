"""Camera nodes whose images freeze or stop, or whose name is taken."""

import itertools
import time

import numpy as np
import pytest
from fleet import Reports
from mdvpose_ros.msg import Keypoints
from sensor_msgs.msg import Image

from mdvpose_ros.nodes import base, camera, claim
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.diagnostics import ERROR, OK
from mdvpose_ros.nodes.messages import from_bgr
from mdvpose_ros.rig import NodeSpec

pytestmark = pytest.mark.usefixtures("footage")  # it fetches the model


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(base, "REPORT_EVERY_S", 0.2)
    monkeypatch.setattr(camera, "SILENCE_S", 1.0)


class Source:
    def __init__(self, graph, node):
        parameters = {"name": "a", "topic": f"/{node}/image", "search": 0.01}
        graph.start([NodeSpec("camera", node, parameters)])
        self.publisher = graph.node.create_publisher(Image, f"/{node}/image", 1)
        self.node, self.frozen, self.due, self.count = node, False, 0, itertools.count()
        self.picture = np.zeros((96, 128, 3), np.uint8)

    def __call__(self):
        if time.monotonic() > self.due:
            self.due = time.monotonic() + 0.05
            if not self.frozen:
                self.picture[33, 7] = next(self.count) % 256  # one pixel is enough
            self.publisher.publish(from_bgr(self.picture, time.time_ns(), self.node))


def test_a_frozen_image_is_reported_and_gives_no_keypoints(graph):
    source, reports = Source(graph, "camera"), Reports(graph)
    heard = graph.listen(Keypoints, "/mdvpose/keypoints", KEYPOINTS_QOS)
    graph.until(lambda: reports.says("camera: node", ERROR, "no image on /camera/image"))
    source.frozen = True
    graph.until(lambda: heard and reports.says("camera: node", ERROR, "frozen"), meanwhile=source)
    assert len(heard) == 1
    source.frozen = False
    graph.until(lambda: len(heard) > 5, meanwhile=source)
    graph.until(lambda: "detecting" in reports["/mdvpose/camera: node"].message, meanwhile=source)


def test_of_two_nodes_with_one_name_the_first_keeps_it_while_it_has_images(graph, monkeypatch):
    monkeypatch.setattr(claim, "LAPSE_S", 1.5)
    first, second, reports = Source(graph, "first"), Source(graph, "second"), Reports(graph)
    heard = graph.listen(Keypoints, "/mdvpose/keypoints", KEYPOINTS_QOS)

    def only(node):
        return [message.header.frame_id for message in heard[-10:]] == [node] * 10

    graph.until(
        lambda: reports.says("second: node", ERROR, "another camera node has") and only("first"),
        meanwhile=lambda: (first(), second()),
    )
    graph.until(lambda: only("second"), meanwhile=second)


def test_a_webcam_node_waits_for_its_device_and_a_player_reports(graph, footage, tmp_path):
    device, reports = tmp_path / "device.mp4", Reports(graph)
    video, images = footage.cameras["cam04"].video, graph.listen(Image, "/mdvpose/image", 1)
    playing = {"videos": [video], "topics": ["unheard"], "outages": [0.0, 0.0]}
    graph.start(
        [NodeSpec("webcam", "webcam", {"webcam": str(device)}), NodeSpec("player", "p", playing)]
    )
    graph.until(lambda: reports.says("webcam: node", ERROR) and reports.says("p: node", OK))
    device.symlink_to(video)
    graph.until(lambda: images)
