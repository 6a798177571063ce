"""What a path holds, and what its camera is called."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from mdvpose_ros.errors import InputError
from mdvpose_ros.recordings.keypoint_files import json_files

BAG_SUFFIXES = (".mcap", ".db3")


class Kind(Enum):
    BAG = "bag"
    RIG = "rig file"
    STREAM = "keypoint stream"
    KEYPOINTS = "keypoint files"
    VIDEO = "video"


def kind_of(path: Path) -> Kind:
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"input not found: {path}")
    if path.is_dir():
        if (path / "metadata.yaml").exists() or any(
            each.suffix in BAG_SUFFIXES for each in path.iterdir()
        ):
            return Kind.BAG
        if json_files(path):
            return Kind.KEYPOINTS
        raise InputError(
            f"{path} is no bag, and has no JSON files; name the videos or folders in it"
        )
    if suffix == ".bag":
        raise InputError(f"{path} is a ROS 1 bag; run: rosbags-convert --src FILE --dst FOLDER")
    if suffix in (".toml", ".ini"):
        raise InputError(f"{path} is a calibration; put --calibration before it")
    if suffix in (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"):
        raise InputError(f"{path} is a still image; people are followed over time, so give a video")
    start = _start(path)
    stream = b'"layout"' in start
    if suffix in (".csv", ".trc") or b'"root_from"' in start:
        raise InputError(f"{path} looks like a result, not an input; see `mdvpose render`")
    if suffix in BAG_SUFFIXES:
        return Kind.BAG
    if suffix in (".yaml", ".yml"):
        return Kind.RIG
    if suffix == ".json" and not stream:
        return Kind.KEYPOINTS
    streams = (".jsonl", ".ndjson", ".json", ".gz", ".txt")
    return Kind.STREAM if suffix in streams or not path.is_file() or stream else Kind.VIDEO


def _start(path: Path) -> bytes:
    """Of a file of JSON objects. Empty for any other, and for a pipe, which is read just once."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        start = file.read(1 << 16).lstrip(b"\xef\xbb\xbf \t\r\n")
    return start.lower() if start.startswith(b"{") else b""


def file_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with a number where two share one."""
    stems = [(path.resolve().name if path.is_dir() else path.stem)[:56] for path in paths]
    return [
        stem if stems.count(stem) == 1 else f"{stem}#{index}" for index, stem in enumerate(stems, 1)
    ]
