"""aniposelib's triangulation on the fixed-camera scenes, given the true association.

    pip install aniposelib   # in an environment of its own
    python benchmarks/peer_triangulation.py SCENES_FOLDER NAME...

Each tick uses each camera's nearest frame that arrived within 50 ms of it, as our pipeline would.
"""

import gzip
import json
import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
from aniposelib.cameras import Camera, CameraGroup

LIMBS = [1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16]
KEYPOINTS = {
    "coco17": [12, 14, 16, 11, 13, 15, 5, 7, 9, 6, 8, 10],
    "body25": [9, 10, 11, 12, 13, 14, 5, 6, 7, 2, 3, 4],
}
MIN_SCORE = 0.3


def camera_of(frame):
    matrix = np.linalg.inv(frame["world_from_camera"])
    return Camera(
        np.array(frame["K"]),
        np.zeros(5),
        frame["size"],
        cv2.Rodrigues(matrix[:3, :3])[0],
        matrix[:3, 3],
    )


def detection_of(body, frame, camera):
    """The detection nearest to a true body's image, if it is near."""
    expected, found = camera.project(body)[:, 0], np.full((12, 2), np.nan)
    if frame["people"] and (np.linalg.inv(frame["world_from_camera"]) @ [*body[0], 1])[2] > 0:
        people = np.array(frame["people"])[:, KEYPOINTS[frame["layout"]]]
        apart = np.where(
            people[..., 2] > 0, np.linalg.norm(people[..., :2] - expected, axis=-1), np.inf
        )
        apart = np.sort(apart)[:, 4]
        if apart.min() < 0.08 * np.ptp(expected, axis=0).max():
            best = people[apart.argmin()]
            found = np.where(best[:, 2:] > MIN_SCORE, best[:, :2], np.nan)
    return found


def triangulate(folder, name):
    truth, frames = dict(np.load(folder / f"{name}.truth.npz")), {}
    with gzip.open(folder / f"{name}.jsonl.gz") as file:
        for frame in map(json.loads, file):
            frames.setdefault(frame["camera"], []).append(frame)
    if any(
        f["world_from_camera"] != own[0]["world_from_camera"]
        for own in frames.values()
        for f in own
    ):
        raise SystemExit(f"{name} has cameras that move, which aniposelib does not model")
    cameras = [camera_of(own[0]) for own in frames.values()]
    ticks, points = [], []
    for stamp, bodies in zip(truth["stamps"], truth["joints"], strict=True):
        ticks.append({"stamp": stamp, "people": []})
        nearest = [
            min(own, key=lambda f: abs(f["stamp"] - stamp) + (f["arrival"] > stamp + 0.05))
            for own in frames.values()
        ]
        for actor in np.flatnonzero(np.isfinite(bodies).all((1, 2))):
            seen = np.array(
                [detection_of(bodies[actor], *pair) for pair in zip(nearest, cameras, strict=True)]
            )
            if np.isfinite(seen[..., 0]).sum(0).min() >= 2:
                points.append(seen)
                ticks[-1]["people"].append({"id": actor, "joints": np.zeros((17, 3))})
    joints = CameraGroup(cameras).triangulate(np.concatenate(points, 1)).reshape(-1, 12, 3)
    for person, found in zip((p for tick in ticks for p in tick["people"]), joints, strict=True):
        person["joints"][LIMBS] = found
    return runpy.run_path(str(folder / "score.py"))["score"](truth, ticks)


if __name__ == "__main__":
    for scene in sys.argv[2:]:
        print(scene, json.dumps(triangulate(Path(sys.argv[1]), scene)), flush=True)
