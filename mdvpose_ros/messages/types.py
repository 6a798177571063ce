"""Message definitions for reading and writing bags without ROS."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore


@cache
def typestore() -> Typestore:
    """ROS 2's common messages, and ours under names such as `mdvpose_ros/msg/Keypoints`."""
    # An install has a copy of the checkout's msg/ beside this file.
    folder = Path(__file__).with_name("definitions")
    if not folder.is_dir():
        folder = Path(__file__).parents[2] / "msg"
    store, ours = get_typestore(Stores.ROS2_JAZZY), dict[str, Any]()
    for path in sorted(folder.glob("*.msg")):
        ours |= get_types_from_msg(path.read_text("utf-8"), f"mdvpose_ros/msg/{path.stem}")
    store.register(ours)
    return store
