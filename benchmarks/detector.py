"""The built-in detector: who it finds on a street, and how well four cameras agree on a body.

    python benchmarks/detector.py street VIDEO PEOPLE_JSON
    python benchmarks/detector.py residual

PEOPLE_JSON maps frame numbers to boxes. A detection is right if its middle is in a box of its size.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from mdvpose_ros.calibration.sources import from_settings
from mdvpose_ros.demo.footage import demo_rig
from mdvpose_ros.detect.models import load_detector
from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.video import Video
from mdvpose_ros.settings import DetectorSettings
from mdvpose_ros.skeleton import to_coco

TALL = 60  # pixels


def detections(path):
    detector = load_detector(DetectorSettings())
    with Video(path) as video:
        for seconds, image in video:
            found = detector(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), round(seconds * SECOND))
            yield to_coco(found, detector.layout)


def street(video, labels):
    labels, tall, found, reported, right = json.loads(Path(labels).read_text()), 0, 0, 0, 0
    for index, people in enumerate(detections(video)):
        if str(index) not in labels:
            continue
        boxes = np.reshape(labels[str(index)], (-1, 2, 2))
        heights, fits = np.ptp(boxes[..., 1], axis=1), np.zeros((len(people), len(boxes)), bool)
        for row, person in enumerate(people):
            points = person[person[:, 2] > 0, :2]
            middle, ratio = np.median(points, 0), np.ptp(points[:, 1]) / heights
            fits[row] = (
                ((middle > boxes[:, 0]) & (middle < boxes[:, 1])).all(1)
                & (ratio > 0.4)
                & (ratio < 1.5)
            )
        pairs = [
            pair
            for pair in zip(*linear_sum_assignment(fits, maximize=True), strict=True)
            if fits[pair]
        ]
        tall, found = (
            tall + (heights >= TALL).sum(),
            found + sum(heights[box] >= TALL for _, box in pairs),
        )
        reported, right = reported + len(people), right + len(pairs)
        print(
            f"frame {index}: {len(pairs)} of {len(boxes)} found, {len(people) - len(pairs)} false"
        )
    print(f"{found} of {tall} people found; {reported - right} of {reported} detections false")


def residual():
    """Each limb keypoint's ray from the least-squares point of all four, at full size."""
    crossings, origins = [], []
    for name, camera in demo_rig().cameras.items():
        lens, pose = from_settings(camera, "map")
        people = detections(Path(camera.video).with_name(f"{name}.mp4"))
        pixels = np.array(
            [
                max(frame, key=lambda p: np.ptp(p[p[:, 2] > 0, 1]), default=np.zeros((17, 3)))[5:]
                for frame in people
            ]
        )
        rays = lens.rays(pixels[..., :2]) @ pose.world_from_camera[:3, :3].T
        crossings.append(
            (np.eye(3) - rays[..., None] * rays[..., None, :])
            * (pixels[..., 2] > 0)[..., None, None]
        )
        origins.append(pose.world_from_camera[None, None, :3, 3:])
    crossings, origins = np.array(crossings), np.array(origins)
    joints = np.linalg.solve(crossings.sum(0), (crossings @ origins).sum(0))
    misses = (
        1000
        * np.linalg.norm(crossings @ (joints - origins), axis=(-1, -2))[crossings.any((-1, -2))]
    )
    print("median {:.1f} mm, 90th percentile {:.1f} mm".format(*np.percentile(misses, [50, 90])))


if __name__ == "__main__":
    {"street": street, "residual": residual}[sys.argv[1]](*sys.argv[2:])
