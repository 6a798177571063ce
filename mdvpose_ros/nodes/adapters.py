"""The optional outputs' messages. A package is imported only if its output is switched on.

These are filled by field name, not packed as bytes: other projects' definitions may change.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from mdvpose_ros.errors import InputError
from mdvpose_ros.messages.objects import ACCELERATION_COVARIANCE, Pedestrian
from mdvpose_ros.messages.packages import PACKAGES
from mdvpose_ros.nodes.messages import write_pose


def message_module(output: str) -> Any:
    try:
        return import_module(f"{PACKAGES[output]}.msg")
    except ImportError as error:
        raise InputError(f"output {output} cannot load {PACKAGES[output]}: {error}") from None


def _detected(types: Any, person: Pedestrian) -> Any:
    item = _autoware(types, types.DetectedObject(), person)
    motion = item.kinematics
    motion.has_position_covariance = motion.has_twist = motion.has_twist_covariance = True
    return item


def _tracked(types: Any, person: Pedestrian) -> Any:
    item = _autoware(types, types.TrackedObject(), person)
    item.object_id.uuid = np.frombuffer(person.uuid, np.uint8)
    item.kinematics.acceleration_with_covariance.covariance = ACCELERATION_COVARIANCE
    item.kinematics.is_stationary = person.still
    return item


def _autoware(types: Any, item: Any, person: Pedestrian) -> Any:
    kind, shape, motion = types.ObjectClassification, item.shape, item.kinematics
    item.existence_probability = person.existence
    item.classification = [kind(label=kind.PEDESTRIAN, probability=1.0)]
    shape.type, size = shape.CYLINDER, shape.dimensions
    size.x, size.y, size.z = person.diameter, person.diameter, person.size[2]
    _place(motion.pose_with_covariance, person)
    known = person.heading_known
    motion.orientation_availability = motion.AVAILABLE if known else motion.UNAVAILABLE
    linear = motion.twist_with_covariance.twist.linear
    linear.x, linear.y, linear.z = person.velocity
    motion.twist_with_covariance.covariance = person.twist_covariance
    return item


def _detection(types: Any, person: Pedestrian) -> Any:
    result = types.ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = "person", person.existence
    _place(result.pose, person)
    item = types.Detection3D(id=str(person.id), results=[result])
    item.bbox.center, size = result.pose.pose, item.bbox.size
    size.x, size.y, size.z = person.size
    return item


def _place(target: Any, person: Pedestrian) -> None:
    write_pose(target.pose.position, target.pose.orientation, person.pose)
    target.covariance = person.pose_covariance


# Each output's topic, message, the field that holds its list, and what makes an entry.
OBJECT_LISTS: dict[str, tuple[str, str, str, Callable[[Any, Pedestrian], Any]]] = {
    "autoware_detected": ("detected_objects", "DetectedObjects", "objects", _detected),
    "autoware_tracked": ("tracked_objects", "TrackedObjects", "objects", _tracked),
    "vision_msgs": ("detections", "Detection3DArray", "detections", _detection),
}


class ObjectList:
    def __init__(self, node: Any, output: str) -> None:
        topic, name, self._field, self._entry = OBJECT_LISTS[output]
        self._types = message_module(output)
        self.publisher = node.create_publisher(getattr(self._types, name), topic, 10)

    def publish(self, header: Any, people: list[Pedestrian]) -> None:
        entries = [self._entry(self._types, person) for person in people]
        if self._field == "detections":
            for entry in entries:
                entry.header = header
        self.publisher.publish(self.publisher.msg_type(header=header, **{self._field: entries}))
