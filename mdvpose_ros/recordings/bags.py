"""Reads rosbag2 folders, and lone MCAP and SQLite files, without ROS."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.rosbag2 import Reader

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND
from mdvpose_ros.messages.calibration import add_transforms
from mdvpose_ros.messages.types import typestore
from mdvpose_ros.recordings.survey import IMAGES, INFO, TF, Survey

SURVEYED_TF = 2000  # messages


class Record(NamedTuple):
    topic: str
    type: str
    time: int  # of recording
    data: bytes

    def message(self) -> Any:
        try:
            return typestore().deserialize_cdr(self.data, self.type)
        except Exception:  # rosbags lets whatever the bytes cause through
            raise InputError(f"the message is not a whole {self.type}") from None


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_dir() and not (path / "metadata.yaml").exists():
            raise InputError(
                f"{path} has no metadata.yaml; run `ros2 bag reindex`, or name the file in it"
            )
        with self._reading():
            self._reader = Reader(path)
            self._reader.open()
        self._connections = [each for each in self._reader.connections if each.msgcount]
        self.types = {each.topic: each.msgtype for each in self._connections}
        self.seconds = max(self._reader.duration, 1) / SECOND

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def rate(self, topic: str) -> float:
        count = sum(each.msgcount for each in self._connections if each.topic == topic)
        return min(max((count - 1) / self.seconds, 1), 240)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """In the order of recording."""
        if connections := [each for each in self._connections if each.topic in topics]:
            with self._reading():
                for connection, time, data in self._reader.messages(connections):
                    yield Record(connection.topic, connection.msgtype, time, data)

    def survey(self) -> Survey:
        survey = Survey(self.types)
        for topic in survey.topics(*IMAGES, INFO):
            for record in islice(self.records([topic]), 3):
                with suppress(InputError):
                    survey.first[topic] = record.message()
                    break
        for topic in survey.topics(TF):
            for record in islice(self.records([topic]), SURVEYED_TF):
                with suppress(InputError):
                    add_transforms(survey.tree, record.message(), True, lambda _: None)
        return survey

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # of SQLite, Zstandard, LZ4, YAML or rosbags itself
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise InputError(
                f"{self.path}: cannot be read as a rosbag2: {cause.rstrip('.')}; if its recording "
                "was cut off, try `ros2 bag reindex` or `mcap recover`"
            ) from None
