"""Bags for tests, made without ROS."""

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import to_quaternion
from mdvpose_ros.messages.types import typestore


def make(kind, *values, **fields):
    return typestore().types[kind.replace("/", "/msg/")](*values, **fields)


def header(stamp, frame=""):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, SECOND)), frame)


def parts(matrix, kind):
    turn = to_quaternion(matrix[:3, :3]).tolist()
    return make(kind, *matrix[:3, 3].tolist()), make("geometry_msgs/Quaternion", *turn)


def tf(parent, child, stamp, matrix):
    value = make("geometry_msgs/Transform", *parts(matrix, "geometry_msgs/Vector3"))
    item = make("geometry_msgs/TransformStamped", header(stamp, parent), child, value)
    return make("tf2_msgs/TFMessage", [item])


def image(pixels, stamp, frame, encoding="bgr8"):
    if encoding == "jpeg":
        data = cv2.imencode(".jpg", pixels)[1].ravel()
        return make("sensor_msgs/CompressedImage", header(stamp, frame), "jpeg", data)
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    fields = (*pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel())
    return make("sensor_msgs/Image", header(stamp, frame), *fields)


def info(matrix, size, stamp, frame):
    roi = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    lens = ("plumb_bob", np.zeros(5), np.ravel(matrix).astype(float), np.zeros(9), np.zeros(12))
    return make("sensor_msgs/CameraInfo", header(stamp, frame), *size[::-1], *lens, 0, 0, roi)


def keypoints(frame):
    lens, pose = frame.intrinsics, frame.pose
    place = parts(pose.world_from_camera if pose else np.eye(4), "geometry_msgs/Point")
    return make(
        "mdvpose_ros/Keypoints",
        *(header(frame.stamp), frame.camera, *frame.size, frame.layout, len(frame.people)),
        keypoints=frame.people.astype(np.float32).ravel(),
        k=lens.matrix.astype(float).ravel() if lens else np.zeros(9),
        distortion_model=lens.model if lens else "",
        d=lens.distortion if lens else np.zeros(0),
        world_frame=pose.world if pose else "",
        pose=make("geometry_msgs/Pose", *place),
        pose_sigma=np.zeros(2, np.float32),
    )


def write_bag(path, records, storage="MCAP"):
    """`records` are time, topic and message, in order. A message of bytes is written as it is."""
    connections = {}
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage]) as bag:
        for time, topic, message in records:
            if not isinstance(message, bytes):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, kind, typestore=typestore())
                message = typestore().serialize_cdr(message, kind)
            bag.write(connections[topic], time, message)
    return path


def keypoint_records(arrivals):
    return ((time, "/mdvpose/keypoints", keypoints(frame)) for frame, time in arrivals)
