"""Other tools' calibrations: ROS YAML and INI, Kalibr, and Anipose, Pose2Sim and Caliscope TOML."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import MAX_PIXELS, CameraPose
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import from_rotation_vector, rigid
from mdvpose_ros.io.lines import read_text
from mdvpose_ros.io.records import numbers, require
from mdvpose_ros.schema import MAX_FILE_BYTES, parse_yaml

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

KALIBR_MODELS = {"radtan": "plumb_bob", "equidistant": "equidistant", "equi": "equidistant"}
KALIBR_MODELS |= {"none": "plumb_bob"}
INI_KEYS = ("width", "height", "camera matrix", "distortion", "rectification", "projection")
Record = Mapping[str, Any]


class Calibrated(NamedTuple):
    names: tuple[str, ...]  # that the camera may go by, the likeliest first
    size: tuple[int, int]
    lens: Intrinsics
    pose: Array | None = None  # world_from_camera (4, 4), in the file's own units and axes
    on_rig: bool = False  # whether that world is a rig's body, which may move


def read_calibration(path: Path) -> list[Calibrated]:
    readers = {".toml": _toml, ".ini": _ini, ".txt": _ini, ".yaml": _yaml, ".yml": _yaml}
    if not path.is_file():
        raise InputError(f"calibration not found: {path}")
    try:
        if not (reader := readers.get(path.suffix.lower())):
            raise InputError(f"a calibration's name must end in one of {', '.join(readers)}")
        if not (cameras := list(reader(read_text(path, MAX_FILE_BYTES)))):
            raise InputError("it holds no calibrated camera, in any form of docs/recordings.md")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if len(cameras) == 1:  # often all are `ost.yaml`, or all are called `narrow_stereo`
        names = (*cameras[0].names, path.stem, path.absolute().parent.name)
        return [cameras[0]._replace(names=names)]
    return cameras


def _tables(data: Any) -> dict[str, Record]:
    """The values that have keys of their own, with those in lower case."""
    items = data.items() if isinstance(data, dict) else ()
    return {str(name): _lower(value) for name, value in items if isinstance(value, dict)}


def _lower(record: Record) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in record.items() if value is not None}


def _each(tables: dict[str, Record], read: Callable[[str, Record], Calibrated]) -> list[Calibrated]:
    cameras = []
    for name, table in tables.items():
        try:
            cameras.append(read(name, table))
        except InputError as error:
            raise InputError(f"camera {name[:64]!r}: {error}") from None
    return cameras


def _camera(names: list[Any], size: Array, matrix: Array, model: str, terms: Array) -> Calibrated:
    if not ((size >= 1) & (size <= MAX_PIXELS)).all():
        raise InputError(f"the image's size must be from 1 to {MAX_PIXELS} pixels")
    model = model or ("rational_polynomial" if terms.size > 5 else "plumb_bob")
    lens = Intrinsics(matrix.reshape(3, 3), model, terms.ravel())
    named = tuple(str(name).strip() for name in names if name is not None)
    return Calibrated(named, (round(size[0]), round(size[1])), lens)


def _pose(matrix: Array, inverted: bool) -> Array:
    matrix = CameraPose(matrix.reshape(4, 4)).world_from_camera  # which checks it
    return np.linalg.inv(matrix) if inverted else matrix


def _true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1")


def _toml(text: str) -> list[Calibrated]:
    try:
        data = _lower(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"bad TOML: {error}") from None
    tables = _tables(data.get("cameras") or data)
    lenses = ("matrix", "distortions")
    wanted = {k: t for k, t in tables.items() if any(key in t for key in lenses)}
    return _each({k: t for k, t in wanted.items() if not _true(t.get("ignore"))}, _toml_camera)


def _toml_camera(key: str, table: Record) -> Calibrated:
    camera = _camera(
        [table.get("name", key)],
        numbers(table, "size", 2),
        numbers(table, "matrix", 9),
        "equidistant" if _true(table.get("fisheye")) else "",
        numbers(table, "distortions"),
    )
    if table.get("rotation", "null") == "null":  # Caliscope's word, before the poses are solved
        return camera
    turn = numbers(table, "rotation", 9 if numbers(table, "rotation").size > 4 else 3)
    if np.abs(turn).max() > 2 * np.pi:
        raise InputError("rotation must be a Rodrigues vector in radians, or a matrix")
    turn = turn.reshape(3, 3) if turn.size == 9 else from_rotation_vector(turn)
    return camera._replace(pose=_pose(rigid(turn, numbers(table, "translation", 3)), True))


def _yaml(text: str) -> list[Calibrated]:
    # OpenCV writes a first line that is not YAML, and a tag of its own.
    data = parse_yaml(re.sub(r"%YAML:1\.\d|!!opencv-matrix", "", text))
    if isinstance(data, dict) and "camera_matrix" in (record := _lower(data)):
        record |= {key: table.get("data") for key, table in _tables(record).items()}
        size = np.r_[numbers(record, "image_width", 1), numbers(record, "image_height", 1)]
        model = str(record.get("distortion_model", "")).strip().lower()
        matrix = numbers(record, "camera_matrix", 9)
        terms = numbers(record, "distortion_coefficients")
        return [_camera([record.get("camera_name")], size, matrix, model, terms)]
    tables = {k: t for k, t in _tables(data).items() if re.fullmatch(r"cam\d+", k.lower())}
    return _kalibr(tables)


def _kalibr(tables: dict[str, Record]) -> list[Calibrated]:
    poses: list[Array | None] = []

    def read(name: str, table: Record) -> Calibrated:
        require(table, "camera_model", "distortion_model")
        kind, model = (str(table[k]).strip().lower() for k in ("camera_model", "distortion_model"))
        if kind != "pinhole" or model not in KALIBR_MODELS:
            raise InputError(
                f"{kind[:20]}-{model[:20]} is not supported; use pinhole-radtan or pinhole-equi"
            )
        fx, fy, cx, cy = numbers(table, "intrinsics", 4)
        camera = _camera(
            [name, table.get("rostopic")],
            numbers(table, "resolution", 2),
            np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1]),
            KALIBR_MODELS[model],
            np.zeros(0) if model == "none" else numbers(table, "distortion_coeffs"),
        )
        pose = None if poses else np.eye(4)
        if key := next((key for key in ("t_cam_imu", "t_imu_cam") if key in table), None):
            pose = _pose(numbers(table, key, 16), key == "t_cam_imu")
        elif "t_cn_cnm1" in table and poses and poses[-1] is not None:
            pose = poses[-1] @ _pose(numbers(table, "t_cn_cnm1", 16), True)
        poses.append(pose)
        return camera._replace(pose=pose if len(tables) > 1 else None, on_rig=True)

    return _each(dict(sorted(tables.items(), key=lambda item: (len(item[0]), item[0]))), read)


def _ini(text: str) -> Iterator[Calibrated]:
    """Videre's form: `[image]`, its size, `[name]`, its matrices. A stereo pair repeats all."""
    for part in re.split(r"(?i)\[image\]", re.sub(r"[#;].*", "", text))[1:]:
        name = re.search(r"\[([^\[\]]*)\]", part)
        words = re.split(f"({'|'.join(INI_KEYS)})", re.sub(r"\[[^\[\]]*\]", "", part).lower())
        record = dict(zip(words[1::2], map(str.split, words[2::2]), strict=True))
        size = np.r_[numbers(record, "width", 1), numbers(record, "height", 1)]
        matrix, terms = numbers(record, "camera matrix", 9), numbers(record, "distortion")
        yield _camera([name and name[1]], size, matrix, "", terms)
