"""Keypoint streams and skeleton streams: see docs/streams.md."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.fuse.scene import MEASURES, Scene
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.io.lines import parse_object, read_lines
from mdvpose_ros.skeleton import layout_named
from mdvpose_ros.sync.synchronizer import MAX_AGE

REQUIRED = ("camera", "stamp", "size", "layout", "people")
OPTIONAL = (
    *("arrival", "K", "distortion_model", "distortion"),
    *("world_from_camera", "world_frame", "pose_sigma"),
)
_KEYS = {key.lower(): key for key in REQUIRED + OPTIONAL}


def read_keypoints(path: Path, progress: bool = False) -> Iterator[tuple[Frame, int]]:
    """Each frame with its time of arrival."""
    now = 0

    def parse(line: str) -> tuple[Frame, int]:
        nonlocal now
        frame, arrival = parse_line(line)
        if arrival < now - MAX_AGE:
            raise InputError(
                f"time goes back by {(now - arrival) / SECOND:.3g} s; "
                "sort the lines by arrival, or by stamp if they have none"
            )
        now = max(now, arrival)
        return frame, now

    return read_lines(path, parse, progress)


def read_skeletons(path: Path) -> Iterator[dict[str, Any]]:
    def parse(line: str) -> dict[str, Any]:
        record = parse_object(line)
        try:
            shapes = {np.shape(person["joints"]) for person in record["people"]}
            if shapes <= {(17, 3)}:
                return record | {"stamp": float(record["stamp"])}
        except (LookupError, TypeError, ValueError):
            pass
        raise InputError("expected a `stamp`, and `people` whose `joints` are 17 x 3")

    return read_lines(path, parse)


def parse_line(line: str) -> tuple[Frame, int]:
    record = parse_object(line)
    record = {_KEYS.get(k.strip().lower(), k): v for k, v in record.items() if v is not None}
    for key in REQUIRED:
        if key not in record:
            close = difflib.get_close_matches(key, record, 1)
            raise InputError(f"no {key!r}" + (f"; is {close[0]!r} a typo?" if close else ""))
    layout, people = str(record["layout"]), _numbers(record, "people")
    if not people.size:
        people = np.zeros((0, layout_named(layout)[0], 3))
    intrinsics = pose = None
    if "K" in record and (matrix := _numbers(record, "K", 9)).any():  # ROS: all zero is "unknown"
        model = str(record.get("distortion_model", "")).strip().lower()
        distortion = _numbers({"distortion": []} | record, "distortion").ravel()
        intrinsics = Intrinsics(matrix.reshape(3, 3), model, distortion)
    if "world_from_camera" in record:
        sigma = tuple(_numbers(record, "pose_sigma", 2)) if "pose_sigma" in record else ()
        matrix = _numbers(record, "world_from_camera", 16).reshape(4, 4)
        pose = CameraPose(matrix, str(record.get("world_frame", "map")).strip(), sigma)
    width, height = map(int, _numbers(record, "size", 2))
    camera, stamp = str(record["camera"]).strip(), _time(record, "stamp")
    frame = Frame(camera, stamp, (width, height), layout, people, intrinsics, pose)
    return frame, _time(record, "arrival") if "arrival" in record else stamp


def _numbers(record: dict[str, Any], key: str, count: int = 0) -> Array:
    try:
        numbers = np.array(record[key], float)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{key} must be numbers, in rows of equal length") from None
    if count and not (numbers.size == count and np.isfinite(numbers).all()):
        raise InputError(f"{key} needs {count} finite number{'s' * (count > 1)}")
    return numbers.ravel() if count else numbers


def _time(record: dict[str, Any], key: str) -> int:
    seconds = _numbers(record, key, 1).item()
    if not 0 <= seconds < 2**31:
        raise InputError(f"{key} must be in seconds, from 0 to 2^31, not {seconds:g}")
    return round(seconds * 1e6) * 1000  # a float holds today's date to about a microsecond


def skeleton_line(scene: Scene) -> str:
    people = [
        {
            "id": person.id,
            "frame": person.frame,
            "position": person.position.round(5).tolist(),
            **{
                name: np.round(getattr(person, name), 8 if "covariance" in name else 5).tolist()
                for name in MEASURES
            },
            "relative": person.relative,
            "views": person.views,
        }
        for person in scene.people
    ]
    record = {
        "stamp": scene.stamp / SECOND,
        "people": people,
        "cameras": scene.cameras,
        "suspects": scene.suspects,
    }
    return json.dumps(record, separators=(",", ":"), allow_nan=False)


def keypoint_line(frame: Frame, arrival: int) -> str:
    record: dict[str, Any] = {
        "camera": frame.camera,
        "stamp": frame.stamp / SECOND,
        "arrival": arrival / SECOND,
        "size": frame.size,
        "layout": frame.layout,
        "people": np.nan_to_num(frame.people * np.isfinite(frame.people).all(-1, keepdims=True))
        .round(3)
        .tolist(),
    }
    if lens := frame.intrinsics:
        record["K"] = lens.matrix.tolist()
        if lens.model:
            record |= {"distortion_model": lens.model, "distortion": lens.distortion.tolist()}
    if pose := frame.pose:
        record |= {"world_from_camera": pose.world_from_camera.tolist(), "world_frame": pose.world}
        if pose.sigma:
            record["pose_sigma"] = pose.sigma
    return json.dumps(record, separators=(",", ":"))
