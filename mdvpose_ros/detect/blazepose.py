"""BlazePose's two networks: one finds people, and one finds the landmarks in an upright crop."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.stages import CLEAR, Crop, Found, inside

MARGIN = 1.15  # of a crop around the body
FINDER_THRESHOLD = 0.3  # low, since the landmark model checks what it finds
CANDIDATES = 4
SURE = 0.5  # of a heat map's peak

_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) / cells, each, 0)
        for cells, each in ((28, 2), (14, 2), (7, 6))
    ]
)
_WINDOW = np.mgrid[-3:4, -3:4][::-1].reshape(2, -1).T


class _Model:
    def __init__(self, path: Path, side: int, low: float) -> None:
        """It takes `side` x `side` pixels, scaled from `low` to 1."""
        self._interpreter = Interpreter(model_path=str(path), num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = {
            int(np.prod(output["shape"])): output["index"]
            for output in self._interpreter.get_output_details()
        }
        self._side, self._low = side, low

    def run(self, image: Array, crop: Crop, *sizes: int) -> list[Array]:
        """`image_from_crop`, then the outputs with these numbers of values."""
        side, flags = self._side, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix = crop.image_from_crop(side, side)
        picture = cv2.warpAffine(image, matrix, (side, side), flags=flags)
        tensor = picture[None].astype(np.float32) * ((1 - self._low) / 255) + self._low
        self._interpreter.set_tensor(self._input, tensor)
        self._interpreter.invoke()
        return [matrix, *(self._interpreter.get_tensor(self._outputs[n]).ravel() for n in sizes)]


class BlazeFinder(_Model):
    tile = 200

    def __init__(self, path: Path) -> None:
        super().__init__(path, 224, -1)

    def find(self, image: Array, region: Crop) -> list[tuple[Crop, float]]:
        matrix, boxes, logits = self.run(image, region, len(_ANCHORS) * 12, len(_ANCHORS))
        order = np.argsort(-logits)[: (expit(logits) > FINDER_THRESHOLD).sum()]
        # The first two keypoints are the middle of the hips and a point above the head.
        points = boxes.reshape(-1, 6, 2)[order, 2:4] + self._side * _ANCHORS[order, None]
        points = points @ matrix[:, :2].T + matrix[:, 2]
        crops: list[tuple[Crop, float]] = []
        while len(points) and len(crops) < CANDIDATES:
            reach = np.linalg.norm(points[0, 1] - points[0, 0])
            same = np.linalg.norm(points[:, 0] - points[0, 0], axis=1) <= 0.4 * reach
            crops.append((_around(*points[same].mean(0)), float(expit(logits[order[0]]))))
            points, order = points[~same], order[~same]
        return crops


class BlazeEstimator(_Model):
    layout = "blazepose33"

    def __init__(self, path: Path) -> None:
        super().__init__(path, 256, 0)

    def estimate(self, image: Array, crops: Sequence[Crop]) -> list[Found]:
        return [self._one(image, crop) for crop in crops]  # the model takes no batch

    def _one(self, image: Array, crop: Crop) -> Found:
        matrix, values, person, heat = self.run(image, crop, 39 * 5, 1, 64 * 64 * 39)
        values = values.reshape(39, 5)
        points = _refined(values[:, :2], heat.reshape(64, 64, 39)) @ matrix[:, :2].T + matrix[:, 2]
        visible, present = expit(values[:, 3:].T)
        scores = CLEAR * visible * (inside(points, image) & (present > 0.5))
        keypoints = np.column_stack([points, scores])[:33]
        return Found(keypoints, _around(points[33], points[34]), float(person[0]))


def _refined(points: Array, heat: Array) -> Array:
    """Move each regressed point to the mean of its heat map nearby, where that is sure."""
    cells = ((points // 4).clip(-9, 99).astype(int)[:, None] + _WINDOW).clip(0, 63)
    weights = expit(heat[cells[..., 1], cells[..., 0], np.arange(39)[:, None]])
    means = (weights[..., None] * cells).sum(1) / (weights.sum(1, keepdims=True) + 1e-9)
    return np.where(weights.max(1, keepdims=True) > SURE, 4 * means, points)


def _around(hips: Array, top: Array) -> Crop:
    return Crop(hips, MARGIN * (top - hips))
