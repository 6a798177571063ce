"""The detector's rate and delay at 1080p, beside MediaPipe's own pipeline if that is installed.

    taskset -c 0 python benchmarks/detector_speed.py

The demo footage is pasted side by side on an empty 30 Hz stream, half a second after it starts. The
delay is the stream time until everyone is found. The rate is measured from then on.
"""

import importlib.util
import time
from pathlib import Path

import cv2
import numpy as np

from mdvpose_ros.demo.footage import demo_rig
from mdvpose_ros.detect.models import load_detector
from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.video import Video
from mdvpose_ros.settings import DetectorSettings

RATE, EMPTY, FRAMES = 30, 15, 200


def stream(count):
    with Video(Path(demo_rig().cameras["cam03"].video).with_name("cam03.mp4")) as video:
        clip = [cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for _, image in video][::2]
    clip = (clip + clip[::-1]) * 3  # at 30 Hz, forward and back; this camera sees no bystander
    rows, columns = (1, count) if count <= 4 else (2, count // 2)
    width = min(1920 // columns, 608 // rows)
    height = width * 1080 // 608
    for index in range(-EMPTY, FRAMES):
        canvas = np.full((1080, 1920, 3), 110, np.uint8)
        for person in range(count if index >= 0 else 0):
            x, y = (
                1920 * (2 * (person % columns) + 1) // (2 * columns) - width // 2,
                person // columns * height,
            )
            canvas[y : y + height, x : x + width] = cv2.resize(
                clip[index + 9 * person], (width, height)
            )
        yield index, canvas


def ours(**options):
    detector = load_detector(DetectorSettings(), **options)
    return lambda image, index: len(detector(image, (index + EMPTY) * SECOND // RATE))


def theirs():
    import mediapipe

    pose = mediapipe.solutions.pose.Pose(model_complexity=1)
    return lambda image, _: int(pose.process(image).pose_landmarks is not None)


def main():
    cv2.setNumThreads(1)
    makers = {"mdvpose": ours, "mdvpose, max_people 1": lambda: ours(max_people=1)}
    if importlib.util.find_spec("mediapipe"):
        makers["MediaPipe"] = theirs
    for count in (1, 4, 8):
        for name, make in makers.items():
            detect, rows = make(), []
            for index, image in stream(count):
                start = time.perf_counter()
                rows.append((detect(image, index), time.perf_counter() - start))
            found, seconds = np.array(rows[EMPTY:]).T
            first, everyone = (
                f"{(found >= n).argmax() / RATE:.2f} s" if found.max() >= n else "never"
                for n in (1, count)
            )
            rate = 1 / seconds[found.argmax() :].mean()
            print(
                f"{count} people, {name}: {rate:.1f} images/s, {found[-60:].mean():.1f} found, "
                f"first {first}, all {everyone}"
            )


if __name__ == "__main__":
    main()
