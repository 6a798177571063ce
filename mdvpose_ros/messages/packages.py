"""The message packages that the optional outputs need."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec

from mdvpose_ros.errors import InputError

PACKAGES = {
    "autoware_detected": "autoware_perception_msgs",
    "autoware_tracked": "autoware_perception_msgs",
    "vision_msgs": "vision_msgs",
    "hri": "hri_msgs",
}


def require(outputs: Iterable[str]) -> None:
    for output in outputs:
        if not find_spec(package := PACKAGES[output]):
            raise InputError(f"output {output} needs the ROS package {package}; install it")
