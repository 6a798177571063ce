"""Other detectors' results: OpenPose folders, and AlphaPose, COCO and OpenPifPaf JSON."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_PEOPLE, SECOND, Frame
from mdvpose_ros.io.lines import parse_json, read_text
from mdvpose_ros.io.records import numbers
from mdvpose_ros.skeleton import layout_named

MAX_BYTES = 500_000_000
MAX_EMPTY = 300  # images with nobody in them that are told for one gap in the numbers
# By joint count. Whole-body models put the body first.
USUAL = {17: "coco17", 18: "openpose18", 26: "halpe26", 33: "blazepose33"}
WHOLE_BODY = {133: "coco17", 136: "halpe26", 68: "halpe26"}
Images = Iterable[tuple[int, Path, list[Array]]]  # number, file, and each person's (J, 3)


def json_files(folder: Path) -> list[Path]:
    return [p for p in folder.iterdir() if p.suffix.lower() == ".json" and p.name[0] != "."]


def read_keypoint_files(
    path: Path, camera: str, size: tuple[int, int], fps: float, layout: str
) -> Iterator[Frame]:
    """Image number N is taken at N / `fps` seconds."""
    for number, file, people in _folder(path) if path.is_dir() else _results(path):
        with _reading(file):
            if (seconds := number / fps) >= 2**31:
                raise InputError(f"image number {number} is no count of frames")
            name, keypoints = _arranged(people, layout)
            yield Frame(camera, round(seconds * SECOND), size, name, keypoints)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _folder(folder: Path) -> Images:
    files: dict[int, Path] = {}
    for path in sorted(json_files(folder)):
        with _reading(path):
            if (other := files.setdefault(_number(path.name), path)) != path:
                raise InputError(f"{other.name} has the same number; give each camera a folder")
    for number, path in sorted(files.items()):
        with _reading(path):
            records = _records(path)
            if len({str(record.get("image_id")) for record in records}) > 1:
                raise InputError("it holds many images; name this file, not its folder")
            people = _people(records)
        yield number, path, people


def _results(path: Path) -> Images:
    """One file for all images. Those with nobody in them are not listed."""
    images: dict[int, list[Array]] = {}
    names: dict[int, str] = {}
    with _reading(path):
        records = _records(path)
        for record in records:
            name = str(record.get("image_id", 0))
            if names.setdefault(number := _number(name), name) != name:
                raise InputError(f"images {name[:64]!r} and {names[number]!r} have one number")
            images.setdefault(number, []).extend(_people([record]))
    del records
    order = sorted(images)
    step = min((after - before for before, after in pairwise(order)), default=1)
    for number, after in zip(order, [*order[1:], 0], strict=False):
        yield number, path, images[number]
        for empty in range(number + step, after, step)[:MAX_EMPTY]:
            yield empty, path, []


def _number(name: str) -> int:
    if not (found := re.findall(r"\d+", re.sub(r"(\.[A-Za-z]\w*)+$", "", name[-255:]))):
        raise InputError(f"{name[:64]!r} has no frame number in it")
    return int(found[-1])


def _records(path: Path) -> list[dict[str, Any]]:
    """One for each person."""
    data = parse_json(read_text(path, MAX_BYTES))
    if isinstance(data, dict):
        data = data.get("people", data.get("annotations"))
    if not isinstance(data, list) or not all(isinstance(record, dict) for record in data):
        raise InputError("expected OpenPose's `people`, or a list of results with `keypoints`")
    return data


def _people(records: list[dict[str, Any]]) -> list[Array]:
    if len(records) > MAX_PEOPLE:
        raise InputError(f"{len(records)} people in an image; the limit is {MAX_PEOPLE}")
    people = []
    for record in records:
        keys = ("pose_keypoints_2d", "pose_keypoints")
        values = numbers(record, next((key for key in keys if key in record), "keypoints"))
        if values.size % 3:
            raise InputError(f"{values.size} numbers are not an x, y and score for each joint")
        if values.size:
            people.append(values.reshape(-1, 3))
    return people


def _arranged(people: list[Array], layout: str) -> tuple[str, Array]:
    if not people:
        return layout or "coco17", np.zeros((0, layout_named(layout or "coco17")[0], 3))
    if len(counts := {len(person) for person in people}) > 1:
        raise InputError(f"people in one image have {sorted(counts)} joints")
    keypoints, count = np.array(people), len(people[0])
    seen = np.abs(keypoints[keypoints[..., 2] > 0, :2])
    if len(seen) > 2 and 0 < seen.max() <= 1.5:
        raise InputError("the keypoints are scaled to the image; they must be in pixels")
    if count in WHOLE_BODY:
        return WHOLE_BODY[count], keypoints[:, : layout_named(WHOLE_BODY[count])[0]]
    if not layout and count == 25:
        raise InputError(
            "25 joints can be in either of two orders; give --layout body25 (OpenPose's default) "
            "or --layout body25b (COCO's 17 first)"
        )
    if not layout and count not in USUAL:
        raise InputError(f"no known layout has {count} joints")
    return layout or USUAL[count], keypoints
