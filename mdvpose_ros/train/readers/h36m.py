"""Human3.6M as MotionBERT has it: one pickle, `h36m_sh_conf_cam_source_final.pkl`."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mdvpose_ros import skeleton
from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.lift.conventions import JOINTS_FROM_MOTIONBERT
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.takes import Take

RATE, FOCAL = 50, 1147.0  # the four cameras' focal lengths are all about this many pixels
TALL_CAMERAS = ("54138969", "60457274")
FAULTY = ("s_09_act_05_subact_02", "s_09_act_10_subact_02", "s_09_act_13_subact_01")


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        makers = ("ndarray", "dtype", "_reconstruct", "scalar", "_frombuffer")
        if module.split(".")[0] != "numpy" or name not in makers:
            raise InputError(f"refused: the pickle asks for {module}.{name}, not plain arrays")
        allowed = {
            "_reconstruct": np.zeros(1).__reduce__()[0],
            "scalar": np.float64(0).__reduce__()[0],
            "_frombuffer": np.zeros(1).__reduce_ex__(5)[0],
        }
        return allowed.get(name) or getattr(np, name)


def read(data: Data) -> Iterator[Take]:
    path = Path(data.path)
    with (path / "h36m_sh_conf_cam_source_final.pkl" if path.is_dir() else path).open("rb") as file:
        try:
            content = _ArraysOnly(file).load()
        except pickle.UnpicklingError as error:
            raise InputError(f"{path}: not a pickle: {error}") from None
    for split in ("train", "test"):
        part = content[split]
        takes: dict[str, dict[str, list[int]]] = {}
        for row, source in enumerate(part["source"]):
            takes.setdefault(source[:-6], {}).setdefault(source, []).append(row)
        for name, views in takes.items():
            if name not in FAULTY:
                length = min(map(len, views.values()))
                yield _take(name, split, part, np.array([rows[:length] for rows in views.values()]))


def _take(name: str, split: str, part: dict[str, Any], rows: Array) -> Take:
    pixels = part["joint_2d"][rows][..., :2]
    keypoints = np.concatenate([pixels, np.ones_like(pixels[..., :1])], -1)
    if "confidence" in part:
        keypoints[..., 2] = part["confidence"][rows].reshape(*rows.shape, 17)
    cameras = (str(part["camera_name"][row]) for row in rows[:, 0])
    size = np.array([(1000, 1002 if camera in TALL_CAMERAS else 1000) for camera in cameras])
    # Labels are pixels, and depth behind the root in pixels at the root's distance.
    labels = part["joint3d_image"][rows]
    depth = FOCAL + labels[..., 2:]
    joints = np.concatenate(
        [(labels[..., :2] - size[:, None, None] / 2) * depth / FOCAL, depth], -1
    )
    if "2.5d_factor" in part:
        metres = np.asarray(part["2.5d_factor"])[rows] / 1000
    else:
        metres = skeleton.STANDARD_HEIGHT / skeleton.height(JOINTS_FROM_MOTIONBERT @ joints)
    return Take.from_h36m(name, split, RATE, keypoints, size, joints * metres[..., None, None])
