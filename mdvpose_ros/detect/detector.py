"""From one camera's images to keypoints: follow known people, and now and then look for more."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.blazepose import BlazePose, Crop
from mdvpose_ros.detect.models import blazepose_files

SEARCH_EVERY = 10  # images, while someone is being followed
SAME_PERSON = 0.15  # mean distance of two sets of keypoints, over the size of the body


class Detector:
    def __init__(self, model_folder: str = "", max_people: int = 8) -> None:
        self._model = BlazePose(*blazepose_files(model_folder))
        self.layout = self._model.layout
        self._max_people = max_people
        self._crops: list[Crop] = []
        self._images = 0

    def __call__(self, image: Array) -> Array:
        """Keypoints (people, joints, 3) in an RGB image of the same camera as the last."""
        found: list[tuple[Array, Crop]] = []
        for crop in self._crops:
            self._look(image, crop, found)
        if len(found) < max(len(self._crops), 1) or self._images % SEARCH_EVERY == 0:
            size = np.array(image.shape[1::-1])
            whole = Crop(size / 2, np.array([0, -size.max() / 2]))
            for crop in self._model.find(image, whole)[: self._max_people]:
                if all(_far(crop, known) for _, known in found):
                    self._look(image, crop, found, passes=2)  # the finder's crop is rough
        self._images += 1
        self._crops = [crop for _, crop in found]
        return np.array([keypoints for keypoints, _ in found]).reshape(-1, 33, 3)

    def _look(
        self, image: Array, crop: Crop, found: list[tuple[Array, Crop]], passes: int = 1
    ) -> None:
        if len(found) >= self._max_people:
            return
        for _ in range(passes):
            if not (result := self._model.landmarks(image, crop)):
                return
            keypoints, crop = result
        limit = SAME_PERSON * 2 * np.linalg.norm(crop.up)
        gaps = (np.linalg.norm((keypoints - other)[:, :2], axis=1).mean() for other, _ in found)
        if all(gap > limit for gap in gaps):
            found.append((keypoints, crop))


def _far(one: Crop, other: Crop) -> bool:
    return bool(np.linalg.norm(one.centre - other.centre) > 0.25 * np.linalg.norm(other.up))
