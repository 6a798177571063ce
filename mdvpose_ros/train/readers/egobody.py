"""EgoBody's Kinect views, from joints that the user exported: see docs/training.md."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.io.tables import read_table
from mdvpose_ros.sim.bodies import COCO, add_face
from mdvpose_ros.skeleton import to_coco
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.takes import Take

RATE, SIZE = 30, (1920, 1080)
KINECTS = {"master": 12, "sub_1": 11, "sub_2": 13, "sub_3": 14, "sub_4": 15}
SPLITS = {"train": "train", "val": "validation", "test": "test"}


def read(data: Data) -> Iterator[Take]:
    root = Path(data.path)
    rows = read_table(root / "data_splits.csv", *SPLITS)
    splits = {row[column]: split for row in rows for column, split in SPLITS.items()}
    for path in sorted(root.glob("joints/*/*.npz")):
        recording, exported = path.parent.name, dict(np.load(path))
        if recording not in splits:
            raise InputError(f"{recording} is not in {root / 'data_splits.csv'}")
        time = exported["frames"] - exported["frames"].min()
        if exported["joints"].shape != (len(time), 17, 3):
            raise InputError(f"{path}: joints must be (frames, 17, 3)")
        in_master = np.full((time.max() + 1, 22, 3), np.nan)
        in_master[time] = add_face(exported["joints"])
        views = []
        for view, master_from_view in _cameras(root / "calibrations" / recording).items():
            points = (in_master - master_from_view[:3, 3]) @ master_from_view[:3, :3]
            lens = json.loads((root / f"kinect_cam_params/kinect_{view}/Color.json").read_bytes())
            keypoints: Array = np.ones((len(points), 17, 3))
            keypoints[..., :2] = points[:, COCO, :2] / points[:, COCO, 2:] * lens["f"] + lens["c"]
            inside = ((keypoints[..., :2] >= 0) & (keypoints[..., :2] < SIZE)).all(-1)
            keypoints[..., 2] = inside & (points[:, COCO, 2] > 0)
            if f"keypoints_{view}" in exported:
                keypoints[time] = exported[f"keypoints_{view}"]
            views.append((to_coco(keypoints, "coco17"), points[:, :17]))
        keypoints, joints = (np.array(part, np.float32) for part in zip(*views, strict=True))
        rays = Intrinsics.guess(SIZE).rays(keypoints[..., :2]).astype(np.float32)
        size, calibrated = np.tile(SIZE, (len(views), 1)), np.zeros(len(views), bool)
        name = f"{recording}/{path.stem}"
        yield Take(name, splits[recording], RATE, keypoints, rays, size, calibrated, joints)


def _cameras(folder: Path) -> dict[str, Array]:
    cameras = {"master": np.eye(4)}
    for view, number in KINECTS.items():
        for path in folder.rglob(f"kinect_{number}to12_color.json"):
            cameras[view] = np.array(json.loads(path.read_bytes())["trans"], float)
    return cameras
