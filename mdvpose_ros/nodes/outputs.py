"""The lifting node's publishers. No work is done for a topic that nobody reads."""

from __future__ import annotations

import os
from pathlib import Path

from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from mdvpose_ros.messages.body_names import BodyNames, next_letter
from mdvpose_ros.messages.markers import Markers
from mdvpose_ros.messages.objects import pedestrians
from mdvpose_ros.messages.packages import require
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.skeletons import skeletons
from mdvpose_ros.messages.transforms import MAX_CAMERA_FRAMES, Transforms
from mdvpose_ros.messages.watch import Watch
from mdvpose_ros.msg import Skeletons
from mdvpose_ros.nodes.adapters import OBJECT_LISTS, ObjectList, message_module
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.messages import header
from mdvpose_ros.scene import ROOT, Scene
from mdvpose_ros.settings import LiftSettings


class Outputs:
    def __init__(self, node: BaseNode, settings: LiftSettings) -> None:
        require(settings.outputs)
        home = Path(os.path.expanduser(os.environ.get("ROS_HOME") or "~/.ros"))
        self._node, self._names = node, BodyNames(next_letter(home / "mdvpose_letter"))
        self._drawing, self._tree, self._watch = Markers(), Transforms(), Watch()
        self._skeletons = node.create_publisher(Skeletons, "skeletons", 10)
        self._markers = node.create_publisher(MarkerArray, "markers", 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._lists = [ObjectList(node, name) for name in OBJECT_LISTS if name in settings.outputs]
        self._bodies = None
        if "hri" in settings.outputs:
            kind = message_module("hri").IdsList
            self._bodies = node.create_publisher(kind, "/humans/bodies/tracked", 10)

    def publish(self, scene: Scene) -> None:
        """The most urgent go first."""
        roster = Roster(scene, self._names)
        self._skeletons.publish(skeletons(roster))
        if roster.left_out:
            self._node.drop("a person or pose is not finite; it is left out", roster.left_out)
        if self._lists:
            self._publish_objects(roster)
        if self._tf.get_subscription_count():
            self._publish_tf(roster)
        if self._bodies and self._bodies.get_subscription_count():
            ids = [roster.bodies[index] for index in roster.placed]
            self._bodies.publish(self._bodies.msg_type(header=header(scene.stamp, ROOT), ids=ids))
        if self._markers.get_subscription_count():
            self._markers.publish(self._drawing(roster))

    def _publish_tf(self, roster: Roster) -> None:
        if tree := self._tree(roster):
            self._tf.publish(tree)
        if self._tree.refused:
            why = f"over {MAX_CAMERA_FRAMES} camera names; a new one gets no tf frame"
            self._node.drop(why, self._tree.refused)

    def _publish_objects(self, roster: Roster) -> None:
        scene = roster.scene
        vouched = self._watch.vouches(scene) and not roster.left_out
        if not (read := [each for each in self._lists if each.publisher.get_subscription_count()]):
            return
        if (people := pedestrians(roster)) or vouched:
            for each in read:
                each.publish(header(scene.stamp, scene.world or ""), people)
        elif self._watch.trouble:
            self._node.drop(f"{self._watch.trouble}; no object list is published")
