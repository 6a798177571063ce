"""One tf transform as an rclpy message."""

from __future__ import annotations

from collections.abc import Sequence

from geometry_msgs.msg import TransformStamped

from mdvpose_ros.nodes.messages import header, write_pose


def transform(parent: str, child: str, stamp: int, pose: Sequence[float]) -> TransformStamped:
    item = TransformStamped(header=header(stamp, parent), child_frame_id=child)
    write_pose(item.transform.translation, item.transform.rotation, pose)
    return item
