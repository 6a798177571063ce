"""Keypoint streams and skeleton streams: see docs/streams.md."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.io.clock import Timed, with_arrivals
from mdvpose_ros.io.lines import parse_object, read_lines
from mdvpose_ros.io.records import numbers, require, triples
from mdvpose_ros.scene import MEASURES, Scene
from mdvpose_ros.skeleton import layout_named

REQUIRED = ("camera", "stamp", "size", "layout", "people")
OPTIONAL = (
    *("arrival", "K", "distortion_model", "distortion"),
    *("world_from_camera", "world_frame", "pose_sigma"),
)
_KEYS = {key.lower(): key for key in REQUIRED + OPTIONAL}


def read_keypoints(path: Path, progress: bool = False) -> Iterator[tuple[Frame, int]]:
    """Each frame with its time of arrival."""
    unread: deque[int] = deque()  # line numbers, since the clock looks ahead

    def frames() -> Iterator[Timed]:
        for number, timed in read_lines(path, parse_line, progress):
            unread.append(number)
            yield timed

    def refuse(seconds: float) -> None:
        raise InputError(
            f"{path}, line {unread[0]}: time goes back by {seconds:.3g} s; "
            "sort the lines by arrival, or by stamp if they have none"
        )

    for pair in with_arrivals(frames(), refuse):
        unread.popleft()
        yield pair


def parse_line(line: str) -> Timed:
    return parse_record({_KEYS.get(k.strip().lower(), k): v for k, v in parse_object(line).items()})


def parse_record(record: Mapping[str, Any]) -> Timed:
    record = {key: value for key, value in record.items() if value is not None}
    require(record, *REQUIRED)
    layout, people = str(record["layout"]), triples(record, "people")
    if not people.size:
        people = np.zeros((0, layout_named(layout)[0], 3))
    intrinsics = pose = None
    if "K" in record:
        model = str(record.get("distortion_model", "")).strip().lower()
        distortion = numbers(record, "distortion").tobytes() if "distortion" in record else b""
        intrinsics = _intrinsics(numbers(record, "K", 9).tobytes(), model, distortion[:256])
    if "world_from_camera" in record:
        sigma = tuple(numbers(record, "pose_sigma", 2).tolist()) if "pose_sigma" in record else ()
        world = str(record.get("world_frame", "map")).strip()
        pose = _pose(numbers(record, "world_from_camera", 16).tobytes(), world, sigma)
    width, height = map(int, numbers(record, "size", 2).tolist())
    camera, stamp = str(record["camera"]).strip(), read_time(record, "stamp")
    frame = Frame(camera, stamp, (width, height), layout, people, intrinsics, pose)
    return frame, read_time(record, "arrival") if "arrival" in record else None


# Checking a lens or a pose takes longer than parsing it, and most cameras repeat theirs.
@lru_cache(256)
def _intrinsics(matrix: bytes, model: str, distortion: bytes) -> Intrinsics | None:
    k = np.frombuffer(matrix).reshape(3, 3).copy()  # in ROS, all zero means unknown
    return Intrinsics(k, model, np.frombuffer(distortion).copy()) if k.any() else None


@lru_cache(256)
def _pose(matrix: bytes, world: str, sigma: tuple[float, ...]) -> CameraPose:
    if not world.isprintable() or len(world) > 256:
        raise InputError("world_frame must be a printable name")
    return CameraPose(np.frombuffer(matrix).reshape(4, 4).copy(), world, sigma)


def read_time(record: Mapping[str, Any], key: str) -> int:
    seconds = record[key] if type(record.get(key)) is float else numbers(record, key, 1).item()
    if not 0 <= seconds < 2**31:
        raise InputError(f"{key} must be in seconds, from 0 to 2^31, not {seconds:g}")
    return round(seconds * 1e6) * 1000  # a float holds today's date to about a microsecond


def keypoint_line(frame: Frame, arrival: int) -> str:
    people = np.asarray(frame.people, float)
    people = np.where((np.abs(people) < 1e30).all(-1, keepdims=True), people, 0)
    record: dict[str, Any] = {
        "camera": frame.camera,
        "stamp": frame.stamp / SECOND,
        "arrival": arrival / SECOND,
        "size": frame.size,
        "layout": frame.layout,
        "people": people.round(3),
    }
    if lens := frame.intrinsics:
        record["K"] = lens.matrix
        if lens.model:
            record |= {"distortion_model": lens.model, "distortion": lens.distortion}
    if pose := frame.pose:
        record |= {"world_from_camera": pose.world_from_camera, "world_frame": pose.world}
        if pose.sigma:
            record["pose_sigma"] = pose.sigma
    return _line(record)


def read_skeletons(path: Path) -> Iterator[dict[str, Any]]:
    return (record for _, record in read_lines(path, parse_skeletons))


def parse_skeletons(line: str) -> dict[str, Any]:
    record = parse_object(line)
    try:
        shapes = {np.shape(person["joints"]) for person in record["people"]}
        if shapes <= {(17, 3)}:
            return record | {"stamp": float(record["stamp"])}
    except (LookupError, TypeError, ValueError, OverflowError):
        pass
    raise InputError("expected a `stamp`, and `people` whose `joints` are 17 x 3")


def skeleton_line(scene: Scene) -> str:
    people: list[dict[str, Any]] = [
        {"id": each.id, "frame": each.frame, "relative": each.relative, "views": each.views}
        for each in scene.people
    ]
    for name in ("position", *MEASURES) if people else ():
        values = np.array([getattr(person, name) for person in scene.people], float)
        if not np.isfinite(values).all():  # orjson would write null
            raise ValueError(f"a skeleton's {name} is not finite")
        values = values.round(8 if "covariance" in name else 5)
        for person, value in zip(people, values, strict=True):
            person[name] = value
    poses = np.round(list(scene.root_from.values()), 6)
    return _line(
        {
            "stamp": scene.stamp / SECOND,
            "people": people,
            "cameras": scene.cameras,
            "suspects": scene.suspects,
            "faults": scene.faults,
            "root_from": dict(zip(scene.root_from, poses, strict=True)),
        }
    )


def _line(record: dict[str, Any]) -> str:
    # orjson hands over the arrays that are not contiguous.
    return orjson.dumps(record, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY).decode()
