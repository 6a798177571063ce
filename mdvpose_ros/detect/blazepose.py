"""BlazePose's two networks: one finds people, and one finds the landmarks in an upright crop."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from mdvpose_ros.arrays import Array

FINDER_SIDE, LANDMARK_SIDE = 224, 256
MARGIN = 1.25  # of a crop around the body
THRESHOLD = 0.5
BEST_SCORE = 0.85  # visibility saturates at one, which would claim an exact keypoint

_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) / cells, each, 0)
        for cells, each in ((28, 2), (14, 2), (7, 6))
    ]
)


class Crop(NamedTuple):
    """A turned square in the image."""

    centre: Array  # (2,) pixels
    up: Array  # (2,) from the centre to the middle of the top edge

    def image_from_crop(self, side: int) -> Array:
        """(2, 3), from a `side` x `side` picture of the square to the image."""
        x, y = self.up * 2 / side
        linear = np.array([[-y, -x], [x, -y]])
        return np.column_stack([linear, self.centre - linear @ [side / 2, side / 2]])


class _Model:
    def __init__(self, path: Path, side: int) -> None:
        self._interpreter = Interpreter(model_path=str(path), num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = {
            int(np.prod(output["shape"])): output["index"]
            for output in self._interpreter.get_output_details()
        }
        self._side = side

    def __call__(self, image: Array, crop: Crop, low: float, *sizes: int) -> list[Array]:
        """Run on a crop scaled from `low` to 1. Outputs are picked by their number of values."""
        matrix, flags = crop.image_from_crop(self._side), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(image, matrix, (self._side, self._side), flags=flags)
        tensor = picture[None].astype(np.float32) * np.float32((1 - low) / 255) + np.float32(low)
        self._interpreter.set_tensor(self._input, tensor)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(self._outputs[size]).ravel() for size in sizes]


class BlazePose:
    layout = "blazepose33"

    def __init__(self, finder: Path, landmarks: Path) -> None:
        self._finder = _Model(finder, FINDER_SIDE)
        self._landmarks = _Model(landmarks, LANDMARK_SIDE)

    def find(self, image: Array, region: Crop) -> list[Crop]:
        """Crops around the people in a region of an RGB image, surest first."""
        boxes, logits = self._finder(image, region, -1, len(_ANCHORS) * 12, len(_ANCHORS))
        order = np.argsort(-logits)[: (expit(logits) > THRESHOLD).sum()]
        # The first two keypoints are the middle of the hips and a point above the head.
        points = boxes.reshape(-1, 6, 2)[order, 2:4] + FINDER_SIDE * _ANCHORS[order, None]
        matrix = region.image_from_crop(FINDER_SIDE)
        points = points @ matrix[:, :2].T + matrix[:, 2]
        crops = []
        while len(points):
            reach = np.linalg.norm(points[0, 1] - points[0, 0])
            same = np.linalg.norm(points[:, 0] - points[0, 0], axis=1) <= 0.4 * reach
            crops.append(_around(*points[same].mean(0)))
            points = points[~same]
        return crops

    def landmarks(self, image: Array, crop: Crop) -> tuple[Array, Crop] | None:
        """Keypoints (33, 3) and the crop for the next image, or None if nobody is there."""
        values, person = self._landmarks(image, crop, 0, 39 * 5, 1)
        if not person[0] > THRESHOLD:
            return None
        values, matrix = values.reshape(39, 5), crop.image_from_crop(LANDMARK_SIDE)
        points = values[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        visible, present = expit(values[:, 3:].T)
        inside = ((points >= 0) & (points < image.shape[1::-1])).all(1)
        scores = BEST_SCORE * visible * (inside & (present > THRESHOLD))
        return np.column_stack([points, scores])[:33], _around(points[33], points[34])


def _around(hips: Array, top: Array) -> Crop:
    return Crop(hips, MARGIN * (top - hips))
