"""Times the peers on the frames that `speed.py` hands over. It runs in the peers' environment.

    python benchmarks/peer_speed.py FRAMES.npz

Prints median milliseconds for a frame of one person, and each one's error against the truth.
"""

import json
import sys
import time

import cv2
import numpy as np
from aniposelib.cameras import Camera, CameraGroup
from Pose2Sim.triangulation import triangulation_from_best_cameras

LIMBS = [12, 14, 16, 11, 13, 15, 5, 7, 9, 6, 8, 10]
MIN_SCORE = 0.3  # Pose2Sim's default


def main():
    data = np.load(sys.argv[1])
    lenses, poses = data["K"], np.linalg.inv(data["world_from_camera"])
    frames = np.where(data["keypoints"][..., 2:] > MIN_SCORE, data["keypoints"], np.nan)
    projections = list(lenses @ poses[:, :3])
    group = CameraGroup(
        [
            Camera(lens, np.zeros(5), None, cv2.Rodrigues(pose[:3, :3])[0], pose[:3, 3])
            for lens, pose in zip(lenses, poses, strict=True)
        ]
    )

    def pose2sim(frame):
        joints = frame.transpose(1, 2, 0)
        return [triangulation_from_best_cameras({}, j, j, projections, {})[0] for j in joints]

    peers = {
        "Pose2Sim": pose2sim,
        "aniposelib": lambda frame: group.triangulate(frame[..., :2].copy()),
        "aniposelib RANSAC": lambda frame: group.triangulate_ransac(frame[..., :2].copy())[0],
    }
    found = {}
    for name, peer in peers.items():
        times, errors = [], []
        for frame, truth in zip(frames, data["truth"], strict=True):
            start = time.perf_counter()
            joints = np.array(peer(frame), float)
            times.append(time.perf_counter() - start)
            errors.append(np.linalg.norm(joints[LIMBS] - truth, axis=-1))
            if len(times) > 20 and sum(times) > 5:
                break
        found[name] = [1000 * np.median(times), 1000 * np.nanmean(errors)]
    print(json.dumps(found))


if __name__ == "__main__":
    main()
