"""Which cameras a bag or a live graph has, judged from each topic's first message."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mdvpose_ros.calibration.transform_tree import TransformTree
from mdvpose_ros.errors import InputError
from mdvpose_ros.messages.calibration import info_topic, is_rectified
from mdvpose_ros.messages.images import to_rgb
from mdvpose_ros.settings import CameraSettings

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO, TF = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"
KEYPOINTS, SKELETONS = "mdvpose_ros/msg/Keypoints", "mdvpose_ros/msg/Skeletons"
# The parts of a topic's name that say how its images were made, and not whose they are.
FORMS = r"(image(_(raw|rect|color|mono))*|compressed|raw|rect|color|rgb)"
WORLDS = ("map", "world", "odom")


@dataclass
class Survey:
    types: dict[str, str] = field(default_factory=dict)  # by topic
    first: dict[str, Any] = field(default_factory=dict)  # by topic of images or CameraInfo
    tree: TransformTree = field(default_factory=TransformTree)

    def topics(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def image_topics(self) -> tuple[list[str], dict[str, str]]:
        """One for each camera, and why each of the others is left out."""
        chosen: dict[str, str] = {}
        left: dict[str, str] = {}
        for topic in sorted(self.topics(*IMAGES), key=_preference):
            if cause := self.objection(topic):
                left[topic] = cause
            # Two forms of one camera's images would be fused as if they were two witnesses.
            elif (twin := chosen.setdefault(re.sub(f"(/{FORMS})+$", "", topic), topic)) != topic:
                left[topic] = f"it is the camera of {twin}"
        return sorted(chosen.values()), left

    def objection(self, topic: str) -> str:
        """Why an image topic is of no use, if so."""
        if topic.endswith("/overlay"):
            return "it is a camera node's overlay"
        if self.types.get(topic) not in IMAGES:
            return "no images are published there"
        if topic not in self.first:
            return "it gave no image"
        try:
            to_rgb(self.first[topic])
        except InputError as error:
            return str(error)
        return ""

    def lack(self, topic: str, camera: CameraSettings, world: str) -> str:
        """What keeps a camera from having intrinsics and a pose, if anything."""
        info = absolute(camera.camera_info) if camera.camera_info else info_topic(topic)
        if not camera.K and not (self.types.get(info) == INFO and info in self.first):
            return f"no intrinsics, since {info} is not there; it works uncalibrated"
        if not camera.K and not self.first[info].k[0]:
            return f"no intrinsics, since {info} has an all-zero K; it works uncalibrated"
        if not camera.position and self._root(self.frame(topic)) != self._root(world):
            return f"no pose, since tf does not connect {self.frame(topic)!r} to {world!r}"
        return ""

    def camera_info(self, topic: str) -> str:
        """The one beside an image topic, or else the only one in the same frame."""
        infos = self.topics(INFO)
        if info_topic(topic) in infos:
            return info_topic(topic)
        same = [info for info in infos if self.frame(topic) == self.frame(info) != ""]
        return same[0] if len(same) == 1 else ""

    def frame(self, topic: str) -> str:
        return self.first[topic].header.frame_id if topic in self.first else ""

    def world(self, topics: Sequence[str]) -> str:
        """The usual name of a world that tf places any of these cameras in."""
        roots = {self._root(self.frame(topic)) for topic in topics}
        return next((name for name in WORLDS if self._root(name) in roots), "map")

    def _root(self, frame: str) -> str:
        try:
            return self.tree.ancestors(frame)[-1]
        except InputError:  # a loop
            return frame


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _preference(topic: str) -> tuple[bool, bool, bool, str]:
    return "mono" in topic, is_rectified(topic), topic.endswith("/compressed"), topic


def camera_names(topics: Sequence[str]) -> list[str]:
    """Names that a rig file takes: `/car/front/image_raw` gives `car_front`."""
    names: list[str] = []
    for topic in topics:
        parts = [part for part in topic.split("/") if not re.fullmatch(FORMS, part)]
        words = "_".join(re.findall(r"[A-Za-z0-9]+", "_".join(parts)))[-40:]
        name = stem = words if words[:1].isalpha() else f"camera_{words.lstrip('_')}".rstrip("_")
        for number in range(2, len(topics) + 2):
            name = f"{stem}_{number}" if name in names else name
        names.append(name)
    return names
