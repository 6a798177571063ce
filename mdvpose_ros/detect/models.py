"""The pose models: where their files come from, and detectors made of them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from mdvpose_ros.cache import cache_folder
from mdvpose_ros.errors import InputError
from mdvpose_ros.io import downloads
from mdvpose_ros.settings import DetectorSettings

if TYPE_CHECKING:
    from mdvpose_ros.detect.detector import Detector

# BlazePose, by Google, under Apache-2.0. Later wheels no longer hold the weights.
WHEEL = "mediapipe==0.10.21"
BLAZEPOSE = {
    "mediapipe/modules/pose_detection/pose_detection.tflite": (
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c"
    ),
    "mediapipe/modules/pose_landmark/pose_landmark_full.tflite": (
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
    ),
}
# YOLOX and RTMPose, by OpenMMLab, under Apache-2.0.
OPENMMLAB = "https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/onnx_sdk"
ZIPS = {
    "rtmpose-s": (
        "yolox_tiny_8xb8-300e_humanart-6f3252f9",
        "rtmpose-s_simcc-body7_pt-body7_420e-256x192-acd4a1ef_20230504",
    ),
    "rtmpose-m": (
        "yolox_m_8xb8-300e_humanart-c2c7a14a",
        "rtmpose-m_simcc-body7_pt-body7_420e-256x192-e48f03d0_20230504",
    ),
}
MODELS = ("blazepose", *ZIPS)


def paths(model: str, folder: str = "") -> list[Path]:
    """Where a model's finder and keypoint estimator are, or would be."""
    names = (
        [Path(member).name for member in BLAZEPOSE]
        if model == "blazepose"
        else ["yolox.onnx", "rtmpose.onnx"]
    )
    return [Path(folder or cache_folder() / model) / name for name in names]


def download(model: str, folder: str = "") -> list[Path]:
    """Fetch whichever of its files are not there."""
    wanted = paths(model, folder)
    if model == "blazepose":
        return downloads.from_wheel(WHEEL, BLAZEPOSE, wanted[0].parent)
    for name, path in zip(ZIPS[model], wanted, strict=True):
        if not path.exists():
            downloads.from_zip(f"{OPENMMLAB}/{name}.zip", "end2end.onnx", path)
    return wanted


def files(model: str, folder: str = "") -> list[Path]:
    """From the user's `folder`, which is never written to, or else downloaded once."""
    if not folder:
        return download(model)
    for path, sha256 in zip(paths(model, folder), BLAZEPOSE.values(), strict=True):
        if not path.is_file():
            raise InputError(f"model_folder: {path} is missing")
        if model == "blazepose" and not downloads.matches(path, sha256):
            raise InputError(f"model_folder: {path} is not the file of {WHEEL}")
    return paths(model, folder)


def load_detector(settings: DetectorSettings, max_people: int = 12, search: float = 1) -> Detector:
    from mdvpose_ros.detect.detector import Detector

    device = settings.model_device
    if settings.model == "blazepose":
        from mdvpose_ros.detect.blazepose import BlazeEstimator, BlazeFinder

        if device.startswith("cuda"):
            raise InputError(
                f"model_device {device} was asked for, but blazepose runs only on the CPU"
            )
        finder, estimator = files(settings.model, settings.model_folder)
        return Detector(BlazeFinder(finder), BlazeEstimator(estimator), max_people, search)
    from mdvpose_ros.detect.rtmpose import RtmEstimator, YoloxFinder

    finder, estimator = files(settings.model, settings.model_folder)
    return Detector(
        YoloxFinder(finder, device), RtmEstimator(estimator, device), max_people, search
    )
