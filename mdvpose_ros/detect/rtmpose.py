"""YOLOX finds people and RTMPose their keypoints (OpenMMLab), through ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.stages import CLEAR, Crop, Found, inside
from mdvpose_ros.errors import InputError
from mdvpose_ros.numerics.quiet_onnx import onnxruntime

FINDER_THRESHOLD, MARGIN = 0.3, 1.25
MEAN, DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
# RTMPose's peaks are no probabilities: about this high for a clear joint, and this low for nobody.
CLEAR_PEAK, EMPTY_PEAK = 0.8, 0.15
HEAD_AND_FEET = 1.15  # a person's box over that of their keypoints
WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def _session(path: Path, device: str) -> Any:
    cuda = "CUDAExecutionProvider"
    wanted = device != "cpu" and cuda in onnxruntime.get_available_providers()
    providers = [(cuda, {"device_id": int(device.partition(":")[2] or 0)})] * wanted
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    try:
        session = onnxruntime.InferenceSession(
            str(path), options, [*providers, "CPUExecutionProvider"]
        )
    except Exception as error:  # ONNX Runtime's own share no base class
        raise InputError(f"{path} cannot be loaded: {' '.join(str(error).split())}") from None
    # ONNX Runtime falls back to the CPU with only a warning, at the start or later.
    session.disable_fallback()
    if device.startswith("cuda") and cuda not in session.get_providers():
        raise InputError(
            f"device {device} was asked for, but ONNX Runtime has no working CUDA; "
            "install onnxruntime-gpu"
        )
    return session


class YoloxFinder:
    def __init__(self, path: Path, device: str) -> None:
        self._session = _session(path, device)
        self._input = self._session.get_inputs()[0]
        self.tile = self._input.shape[-1]

    def find(self, image: Array, region: Crop) -> list[tuple[Crop, float]]:
        corner = np.maximum(region.centre - region.reach, 0).round().astype(int)
        side = round(2 * region.reach)
        part = image[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
        ratio, picture = (
            self.tile / max(part.shape[:2]),
            np.full((self.tile, self.tile, 3), 114, np.float32),
        )
        width, height = (max(int(length * ratio), 1) for length in part.shape[1::-1])
        picture[:height, :width] = cv2.resize(part, (width, height))[..., ::-1]  # trained on BGR
        boxes = self._session.run(
            None, {self._input.name: picture.transpose(2, 0, 1)[None].copy()}
        )[0][0]
        boxes = boxes[np.argsort(-boxes[:, 4])]
        return [
            (_around(box[:4].reshape(2, 2) / ratio + corner), float(box[4]))
            for box in boxes
            if box[4] > FINDER_THRESHOLD
        ]


class RtmEstimator:
    layout = "coco17"

    def __init__(self, path: Path, device: str) -> None:
        self._session = _session(path, device)
        self._input = self._session.get_inputs()[0]

    def estimate(self, image: Array, crops: Sequence[Crop]) -> list[Found]:
        if not crops:
            return []
        batch, _, height, width = self._input.shape
        matrices = np.array([crop.image_from_crop(width, height) for crop in crops])
        pictures = np.array(
            [cv2.warpAffine(image, m, (width, height), flags=WARP) for m in matrices]
        )
        tensor = np.ascontiguousarray(((pictures - MEAN) / DEVIATION).transpose(0, 3, 1, 2))
        parts = tensor[:, None] if batch == 1 else [tensor]
        outputs = [self._session.run(None, {self._input.name: part})[:2] for part in parts]
        x, y = (np.concatenate(axis) for axis in zip(*outputs, strict=True))
        points = np.stack(
            [x.argmax(-1) * width / x.shape[-1], y.argmax(-1) * height / y.shape[-1]], -1
        )
        points = points @ matrices[..., :2].swapaxes(1, 2) + matrices[:, None, :, 2]
        sure = (((x.max(-1) + y.max(-1)) / 2 - EMPTY_PEAK) / (CLEAR_PEAK - EMPTY_PEAK)).clip(0, 1)
        found = []
        for own, scores in zip(points, CLEAR * sure * inside(points, image), strict=True):
            middle, half = (own.max(0) + own.min(0)) / 2, HEAD_AND_FEET * np.ptp(own, axis=0) / 2
            presence = min(1.0, 1.5 * float(np.sort(scores)[-8:].mean()) / CLEAR)
            found.append(
                Found(np.column_stack([own, scores]), _around(middle + [-half, half]), presence)
            )
        return found


def _around(corners: Array) -> Crop:
    """An upright crop of three to four, around a box (2, 2)."""
    width, height = corners[1] - corners[0]
    return Crop(corners.mean(0), np.array([0, -MARGIN * max(height, width * 4 / 3, 1) / 2]))
