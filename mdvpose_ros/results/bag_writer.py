"""Scenes as an MCAP bag with the lifting node's topics, written without ROS."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing
from mdvpose_ros.messages.body_names import BodyNames
from mdvpose_ros.messages.markers import Markers
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.skeletons import skeletons
from mdvpose_ros.messages.transforms import Transforms
from mdvpose_ros.messages.types import typestore
from mdvpose_ros.scene import Scene


@contextmanager
def scene_bag(path: Path) -> Iterator[Callable[[Scene], None]]:
    """Yield a function that adds a scene. The one file `path` appears if the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file; name a file for the bag")
    # rosbags writes a folder. Its MCAP file is a whole bag by itself, metadata included.
    with replacing(path) as file, TemporaryDirectory(None, ".partial-", file.parent) as folder:
        # Version 8 with no QoS profiles: every rosbag2 since Humble plays that, reliably.
        bag = Writer(Path(folder, "bag"), version=8, storage_plugin=StoragePlugin.MCAP)
        bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with bag:
            yield _SceneWriter(bag)
        (bag.path / "bag.mcap").replace(file)


class _SceneWriter:
    def __init__(self, bag: Writer) -> None:
        topics: list[tuple[str, str, Callable[[Roster], bytes | None]]] = [
            ("/mdvpose/skeletons", "mdvpose_ros/msg/Skeletons", skeletons),
            ("/tf", "tf2_msgs/msg/TFMessage", Transforms()),
            ("/mdvpose/markers", "visualization_msgs/msg/MarkerArray", Markers()),
        ]
        self._channels = [
            (bag.add_connection(topic, kind, typestore=typestore()), build)
            for topic, kind, build in topics
        ]
        self._bag, self._names = bag, BodyNames()
        self._time = self._shift = 0

    def __call__(self, scene: Scene) -> None:
        # Players sort by the time of recording, so that goes on where the stamps jump back.
        self._shift = max(self._shift, self._time - scene.stamp)
        self._time = scene.stamp + self._shift + 1
        roster = Roster(scene, self._names)
        for connection, build in self._channels:
            if data := build(roster):
                self._bag.write(connection, scene.stamp + self._shift, data)
