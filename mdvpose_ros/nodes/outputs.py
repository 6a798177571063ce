"""The lifting node's publishers. No work is done for a topic that nobody reads."""

from __future__ import annotations

from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from mdvpose_ros.fuse.body_names import BodyNames
from mdvpose_ros.fuse.scene import Scene
from mdvpose_ros.messages.packages import require
from mdvpose_ros.msg import Skeletons
from mdvpose_ros.nodes.base import BaseNode
from mdvpose_ros.nodes.markers import Markers
from mdvpose_ros.nodes.messages import from_scene
from mdvpose_ros.nodes.transforms import transforms
from mdvpose_ros.settings import LiftSettings


class Outputs:
    def __init__(self, node: BaseNode, settings: LiftSettings) -> None:
        require(settings.outputs)
        self._names, self._drawing = BodyNames(), Markers()
        self._skeletons = node.create_publisher(Skeletons, "skeletons", 10)
        self._markers = node.create_publisher(MarkerArray, "markers", 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)

    def publish(self, scene: Scene) -> None:
        bodies = self._names.assign([person.id for person in scene.people], scene.stamp)
        self._skeletons.publish(from_scene(scene, bodies))
        if self._tf.get_subscription_count() and (tree := transforms(scene, bodies)):
            self._tf.publish(TFMessage(transforms=tree))
        if self._markers.get_subscription_count():
            self._markers.publish(self._drawing.draw(scene, bodies))
