"""Each camera's settings, from a rig file, calibration files and the command line."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from mdvpose_ros.calibration.sources import rpy_degrees
from mdvpose_ros.errors import InputError
from mdvpose_ros.messages.calibration import is_rectified
from mdvpose_ros.recordings.calibration_files import Calibrated, read_calibration
from mdvpose_ros.recordings.levelling import levelled
from mdvpose_ros.recordings.options import InputOptions
from mdvpose_ros.settings import CameraSettings

ON_RIG = (
    "Kalibr's poses are those on a rig that may move, so only its lenses are used; "
    "if the rig stood still, give --up cameras"
)


class Cameras:
    def __init__(
        self,
        options: InputOptions,
        rig: Mapping[str, CameraSettings],
        overrides: Mapping[str, Any],
        note: Callable[[str], object],
    ) -> None:
        self._rig, self._overrides, self._note = rig, overrides, note
        self._known = [camera for path in options.calibration for camera in read_calibration(path)]
        self._taken: dict[int, str] = {}
        if not options.up and any(c.on_rig and c.pose is not None for c in self._known):
            note(ON_RIG)
            self._known = [c._replace(pose=None) if c.on_rig else c for c in self._known]
        if posed := {i: c.pose for i, c in enumerate(self._known) if c.pose is not None}:
            poses = levelled(list(posed.values()), options.units, options.up)
            for index, pose in zip(posed, poses, strict=True):
                self._known[index] = self._known[index]._replace(pose=pose)

    def settings(self, name: str, topic: str = "") -> CameraSettings:
        values: dict[str, Any] = {}
        if name in self._rig:
            keys = set(CameraSettings.model_fields)
            values = self._rig[name].model_dump(include=keys, exclude_unset=True)
        if self._known:
            values |= _as_settings(camera := self._match(name, topic))
            if is_rectified(topic) and camera.lens.distortion.any():
                raise InputError(f"{topic} is rectified, but the calibration is for raw images")
        return CameraSettings.parse(values | dict(self._overrides), "")

    def _match(self, name: str, topic: str) -> Calibrated:
        index = self._find(name, topic)
        if index is None or self._taken.get(index, name) != name:
            names = ", ".join(self._label(camera) for camera in self._known)
            raise InputError(
                f"cannot tell which calibration is that of camera {name!r}; "
                f"give --cameras, with one of these for each input in turn: {names}"
            )
        camera = self._known[index]
        if index not in self._taken and _plain(name) != _plain(label := self._label(camera)):
            self._note(f"camera {name!r} has the calibration of {label!r}")
        self._taken[index] = name
        return camera

    def _find(self, name: str, topic: str) -> int | None:
        for key in (_plain, _number):
            for wanted in filter(None, map(key, (topic.removesuffix("/compressed"), name))):
                found = [i for i, c in enumerate(self._known) if wanted in map(key, c.names)]
                if len(found) == 1:
                    return found[0]
        return 0 if len(self._known) == 1 else None

    def _label(self, camera: Calibrated) -> str:
        """The first of its names that no other has."""
        others = {name for each in self._known if each is not camera for name in each.names}
        return next((name for name in camera.names if name not in others), camera.names[0])


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _number(name: str) -> str:
    """What `int_cam01_img`, `port_1` and `1` share, and what `trial-camA` and `A` do."""
    word = r"(?:cam(?:era)?|port|view)[-_ ]?"
    found = re.search(rf"{word}0*(\d+|[a-z](?![a-z]))|^0*(\d+|[a-z])$", name.lower())
    return found[1] or found[2] if found else ""


def _as_settings(camera: Calibrated) -> dict[str, Any]:
    lens = camera.lens
    values = {"size": camera.size, "K": lens.matrix.tolist(), "distortion_model": lens.model}
    values["distortion"] = lens.distortion.tolist()
    if camera.pose is not None:
        values["position"] = camera.pose[:3, 3].tolist()
        values["rpy_degrees"] = rpy_degrees(camera.pose[:3, :3])
    return values
