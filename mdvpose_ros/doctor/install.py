"""Tries each part of an install."""

from __future__ import annotations

import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from mdvpose_ros.doctor.finding import Finding
from mdvpose_ros.errors import InputError

REINSTALL = "run: pip install -r requirements.txt"
ROS_PACKAGES = ("rclpy", "sensor_msgs", "tf2_msgs", "visualization_msgs", "diagnostic_msgs")


def check_install() -> Iterator[Finding]:
    yield Finding("ok", f"Python {platform.python_version()} at {sys.executable}")
    for part, check in (
        ("video", _video),  # first, since it quietens OpenCV
        ("lifter", _lifter),
        ("detector", _detector),
        ("bags", _bags),
    ):
        yield attempt(part, check, REINSTALL)


def check_ros() -> Finding:
    if not find_spec("rclpy"):
        return Finding("note", "ROS 2 is not sourced, so files can be processed but no nodes run")
    return attempt("ROS 2", _ros, "run rosdep and colcon build, then source install/setup.bash")


def attempt(part: str, check: Callable[[], Finding], remedy: str) -> Finding:
    try:
        verdict, text = check()
    except InputError as error:
        verdict, text = "FAULT", str(error)
    except Exception as error:  # a broken install can raise anything, and that is the news
        verdict, text = (
            "FAULT",
            f"{type(error).__name__}: {' '.join(str(error).split())[:200]}; {remedy}",
        )
    return Finding(verdict, f"{part}: {text}")


def _lifter() -> Finding:
    import numpy as np
    import torch

    from mdvpose_ros.lift.devices import choose_device
    from mdvpose_ros.pipeline import Pipeline
    from mdvpose_ros.settings import LiftSettings, SyncSettings
    from mdvpose_ros.sim import scenes
    from mdvpose_ros.sync.synchronizer import Synchronizer

    rng, pipeline = np.random.default_rng(0), Pipeline(LiftSettings())
    ticks = Synchronizer(SyncSettings()).replay(scenes.SCENES["arena"](1, rng).record(rng))
    if not any(pipeline.step(tick).people for tick in ticks):
        return Finding("FAULT", f"it found nobody in a simulated scene; {REINSTALL}")
    text = f"tracks a simulated person on {choose_device('auto')}"
    text += f" (torch {torch.__version__}, NumPy {np.__version__})"
    if Path("/dev/nvidia0").exists() and not torch.cuda.is_available():
        return Finding("note", f"{text}; there is an NVIDIA GPU, but this torch cannot use it")
    return Finding("ok", text)


def _detector() -> Finding:
    import numpy as np

    from mdvpose_ros.detect import models
    from mdvpose_ros.settings import DetectorSettings

    import_module("mdvpose_ros.detect.blazepose")
    folder = (paths := models.paths("blazepose"))[0].parent
    if not all(path.is_file() for path in paths):
        return Finding(
            "note", "blazepose is downloaded on first use, or by: mdvpose models blazepose"
        )
    settings = DetectorSettings(model_folder=str(folder))
    models.load_detector(settings, search=0.01)(np.zeros((128, 128, 3), np.uint8), 0)
    return Finding("ok", f"blazepose runs, from {folder}")


def _video() -> Finding:
    import numpy as np

    from mdvpose_ros.io.video import Video, cv2, write_video

    with tempfile.TemporaryDirectory() as folder:
        write_video(path := Path(folder, "a.mp4"), np.zeros((2, 64, 64, 3), np.uint8), 30)
        with Video(path):
            return Finding("ok", f"OpenCV {cv2.__version__} writes and reads MP4")


def _bags() -> Finding:
    from mdvpose_ros.messages.types import typestore
    from mdvpose_ros.recordings.survey import KEYPOINTS

    import_module("mdvpose_ros.recordings.bags")
    typestore().get_msgdef(KEYPOINTS)
    return Finding("ok", "rosbags has our messages")


def _ros() -> Finding:
    for package in (*ROS_PACKAGES, "mdvpose_ros.msg", "mdvpose_ros.nodes.surveying"):
        import_module(package)
    import_module("mdvpose_ros.nodes.images").ImageDecoder()
    return Finding("ok", "rclpy, cv_bridge and the messages load")
