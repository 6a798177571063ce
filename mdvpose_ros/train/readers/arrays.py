"""Plain arrays of joint positions: `.npy` and `.npz` files, with or without an `index.csv`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mdvpose_ros import skeleton
from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.io.tables import read_table
from mdvpose_ros.sim.bodies import POINTS, add_face
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.motion import Clip, z_up
from mdvpose_ros.train.readers.files import named_files


def read(data: Data) -> Iterator[Clip]:
    root = Path(data.path)
    index = _index(root / "index.csv")
    for file, path in named_files(root, "*.np[yz]").items():
        content = np.load(path)
        for clip, joints in [("", content)] if isinstance(content, np.ndarray) else content.items():
            name = f"{file}:{clip}".rstrip(":")
            if index is not None and (file, clip) not in index:  # its split is unknown
                raise InputError(f"{name} has no row in {root / 'index.csv'}")
            row = index[file, clip] if index is not None else {}
            rate = float(row.get("fps") or data.rate)
            if not rate > 0:
                raise InputError(f"{name}: no frame rate; set `data.rate`, or `fps` in index.csv")
            yield Clip(
                name, row.get("split", "").lower() or "train", _points(joints, name, data), rate
            )


def _index(path: Path) -> dict[tuple[str, str], dict[str, str]] | None:
    if not path.is_file():
        return None
    rows = read_table(path, "file")
    return {(row["file"], row.get("clip", "")): row for row in rows}


def _points(joints: Array, name: str, data: Data) -> Array:
    if joints.ndim != 3 or joints.shape[2] != 3 or joints.shape[1] not in (17, 22, 24):
        raise InputError(f"{name}: expected (frames, 17, 22 or 24, 3), not {joints.shape}")
    if not np.isfinite(joints).all():
        raise InputError(f"{name}: some joints are not finite")
    points = joints[:, :POINTS].astype(np.float32) * np.float32(data.unit)
    points = z_up(points) if data.up == "y" else points
    if len(points) and not 0.5 < (height := skeleton.height(points[0, :17])) < 2.5:
        raise InputError(f"{name}: the body is {height:.3g} m tall; set `data.unit`")
    return add_face(points) if points.shape[1] == 17 else points
