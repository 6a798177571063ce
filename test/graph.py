"""A test's end of a real ROS graph, and the rules that RViz and tf2 hold messages to."""

import time

import numpy as np
import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from scipy.spatial.transform import Rotation
from support import REPOSITORY
from visualization_msgs.msg import Marker

from mdvpose_ros.nodes import runner

RVIZ = yaml.safe_load((REPOSITORY / "config/mdvpose.rviz").read_text())["Visualization Manager"]
FIXED_FRAME = RVIZ["Global Options"]["Fixed Frame"]
MARKERS = next(d["Topic"]["Value"] for d in RVIZ["Displays"] if d["Class"].endswith("MarkerArray"))


class Graph:
    def __init__(self, session):
        self.session, self.executor = session, SingleThreadedExecutor()
        self.node = self.add(rclpy.create_node("probe"))

    def add(self, node):
        self.session.nodes.append(node)
        self.executor.add_node(node)
        return node

    def start(self, specs):
        return {spec.name: self.add(runner.from_spec(spec)) for spec in specs}

    def listen(self, kind, topic, qos=1000):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def until(self, condition, seconds=60, meanwhile=lambda: None):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the graph did not get there in time"
            meanwhile()
            self.executor.spin_once(timeout_sec=0.01)

    def drain(self):
        for _ in range(12):
            self.executor.spin_once(timeout_sec=0)


def values(message, fields="xyz"):
    return np.array([getattr(message, field) for field in fields])


def resolve(tf, frame, target=FIXED_FRAME):
    """`target_from_frame`, by forward kinematics over one tf message."""
    links = {item.child_frame_id: item for item in tf.transforms}
    assert len(links) == len(tf.transforms), "a frame has two parents"
    matrix = np.eye(4)
    while frame != target:
        item, step = links.pop(frame), np.eye(4)
        quaternion = values(item.transform.rotation, "xyzw")
        assert abs(quaternion @ quaternion - 1) < 1e-9
        step[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
        step[:3, 3] = values(item.transform.translation)
        matrix, frame = step @ matrix, item.header.frame_id
    return matrix


def check_markers(array):
    """Everything for which RViz would drop a marker, warn, or draw nothing."""
    names = [(marker.ns, marker.id) for marker in array.markers]
    assert len(set(names)) == len(names)
    for marker in array.markers:
        assert marker.header.frame_id == FIXED_FRAME
        if marker.action != Marker.ADD:
            continue
        colour, turn = values(marker.color, "rgba"), values(marker.pose.orientation, "xyzw")
        points = [values(point) for point in (marker.pose.position, marker.scale, *marker.points)]
        assert np.isfinite(points).all() and np.isclose(turn @ turn, 1)
        assert (colour >= 0).all() and (colour <= 1).all() and colour[3] > 0
        assert len(marker.colors) in (0, len(marker.points))
        assert marker.lifetime.sec >= 1
        scale = values(marker.scale) > 0
        if marker.type == Marker.LINE_LIST:
            assert marker.points and len(marker.points) % 2 == 0 and scale[0]
        elif marker.type == Marker.TEXT_VIEW_FACING:
            assert marker.text and scale.tolist() == [False, False, True]
        else:
            assert marker.type != Marker.ARROW or len(marker.points) != 1
            assert scale.all()
