"""Writes and reads a result in the form that its name asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from mdvpose_ros.errors import InputError
from mdvpose_ros.io import streams
from mdvpose_ros.io.lines import line_writer, read_lines
from mdvpose_ros.io.records import numbers
from mdvpose_ros.results.moments import Moment, Told, moment
from mdvpose_ros.results.table import csv_writer, read_csv
from mdvpose_ros.results.trc import read_trc, trc_writer
from mdvpose_ros.scene import Scene

OTHER_FORMS = (
    *(".mp4", ".avi", ".mov", ".mkv", ".db3", ".bag", ".c3d", ".bvh", ".npz", ".npy"),
    *(".xlsx", ".tsv", ".trc.gz", ".mcap.gz"),
)


def result_writer(path: Path, rate: float) -> AbstractContextManager[Callable[[Scene], object]]:
    """Gives a function that adds a scene. The file appears when the block succeeds."""
    name = path.name.lower()
    if name.endswith(OTHER_FORMS):
        raise InputError(
            f"cannot write {path}; name a .jsonl, .csv, .trc or .mcap, "
            "of which `mdvpose render` can make a video"
        )
    if name.endswith(".mcap"):
        from mdvpose_ros.results.bag_writer import scene_bag  # rosbags is slow to import

        return scene_bag(path)
    if name.endswith(".trc"):
        return trc_writer(path, rate)
    return csv_writer(path) if name.endswith((".csv", ".csv.gz")) else _stream_writer(path)


@contextmanager
def _stream_writer(path: Path) -> Iterator[Callable[[Scene], object]]:
    with line_writer(path) as write:
        yield lambda scene: write(streams.skeleton_line(scene))


def read_result(path: Path) -> Iterator[Moment]:
    name = path.name.lower()
    if not path.exists():
        raise InputError(f"result not found: {path}")
    if path.is_dir() or name.endswith((".mcap", ".db3")):
        from mdvpose_ros.results.bag import read_bag

        return read_bag(path)
    if name.endswith(OTHER_FORMS):
        raise InputError(f"{path} is no result; name the output of `mdvpose process` first")
    if name.endswith(".trc"):
        return read_trc(path)
    if name.endswith((".csv", ".csv.gz")):
        return read_csv(path)
    return (each for _, each in read_lines(path, _parse_moment))


def _parse_moment(line: str) -> Moment:
    record = streams.parse_skeletons(line)
    if not isinstance(poses := record.get("root_from") or {}, dict):
        raise InputError("root_from must give a matrix for each frame's name")
    people = [
        Told(
            int(numbers(person, "id", 1)[0]),
            str(person.get("frame")),
            bool(person.get("relative")),
            numbers(person, "joints", 51).reshape(17, 3),
        )
        for person in record["people"]
    ]
    root_from = {name: numbers(poses, name, 16).reshape(4, 4) for name in poses}
    return moment(streams.read_time(record, "stamp"), people, root_from)
