"""Range from one view, on real detections of KITTI pedestrians.

    python benchmarks/kitti.py kitti_pedestrians.npz

Each person is shown alone, for half a second, to a new level camera 1.65 m up.
"""

import sys

import numpy as np

from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL, rigid, unit
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sync.synchronizer import Tick


def measure(path):
    """Each person's relative error in horizontal distance, and that error in sigmas."""
    data, pose = np.load(path), CameraPose(rigid(BODY_FROM_OPTICAL, np.array([0, 0, 1.65])))
    errors = []
    for keypoints, matrix, location in zip(
        data["keypoints"], data["K"], data["location"], strict=True
    ):
        lens, pipeline = Intrinsics(matrix.astype(float)), Pipeline(LiftSettings())
        # Not through the synchronizer, which would take one repeated image for a frozen camera.
        for stamp in range(SECOND, 3 * SECOND // 2, SECOND // 30):
            frame = Frame("car", stamp, (1242, 375), "coco17", keypoints[None], lens, pose)
            people = pipeline.step(Tick(stamp, (frame,), ("car",))).people
        if not people:
            errors.append((np.inf, np.inf))
            continue
        true, place = np.hypot(location[0], location[2]), people[0].position[:2]
        error, sigma = (
            np.linalg.norm(place) - true,
            np.sqrt(unit(place) @ people[0].covariance[0, :2, :2] @ unit(place)),
        )
        errors.append((error / true, error / sigma))
    return np.array(errors).T


if __name__ == "__main__":
    shares, sigmas = measure(sys.argv[1])
    print(f"{np.isfinite(shares).sum()} of {len(shares)} people reported")
    print(f"median error {np.median(np.abs(shares)):.1%}, signed {np.median(shares):+.1%}")
    print(f"truth inside the 95% interval for {np.mean(np.abs(sigmas) < 1.96):.0%}")
