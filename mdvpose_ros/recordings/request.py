"""The files that a command was given, and what was said about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from mdvpose_ros.errors import InputError
from mdvpose_ros.recordings.cameras import Cameras
from mdvpose_ros.recordings.kinds import Kind, file_names, kind_of
from mdvpose_ros.recordings.options import InputOptions
from mdvpose_ros.recordings.survey import Survey, absolute, camera_names
from mdvpose_ros.rig import Rig
from mdvpose_ros.settings import CameraSettings

PER_CAMERA = ("max_people", "search", "rotation")
OPTIONS = (*InputOptions.model_fields, *PER_CAMERA, *Rig.model_fields)
MAX_NOTES = 256


class Request:
    """`options` are among `OPTIONS`, and override a rig file among the `paths`."""

    def __init__(self, paths: Sequence[Path], options: Mapping[str, Any]) -> None:
        self.notes: Counter[str] = Counter()  # of what was left out or assumed
        self.paths = {kind: list[Path]() for kind in Kind}
        for path in paths:
            others = self.paths[kind_of(path)]
            if any(map(path.samefile, others)):
                raise InputError(f"{path} is given twice")
            others.append(path)
        for kind in (Kind.RIG, Kind.BAG):
            if len(self.paths[kind]) > 1:
                raise InputError(f"give one {kind.value} at a time")
        given = {key: value for key, value in options.items() if value is not None}
        own = {key: given.pop(key) for key in InputOptions.model_fields if key in given}
        overrides = {key: given.pop(key) for key in PER_CAMERA if key in given}
        self.options = InputOptions.parse(own, "")
        rig = Rig.load(self.paths[Kind.RIG][0]) if self.paths[Kind.RIG] else Rig(cameras={})
        self.rig = Rig.parse(rig.model_dump(exclude_unset=True) | given, "")
        self.cameras = Cameras(self.options, rig.cameras, overrides, self.note)
        if list(paths) == self.paths[Kind.RIG]:
            self.paths[Kind.VIDEO] = [Path(c.video) for c in rig.cameras.values() if c.video]
        self._named = [p for p in paths if p in self.paths[Kind.VIDEO] + self.paths[Kind.KEYPOINTS]]
        self._named = self._named or self.paths[Kind.VIDEO]

    @classmethod
    def of_command(cls, arguments: Mapping[str, Any]) -> Request:
        return cls(arguments["inputs"], {key: arguments.get(key) for key in OPTIONS})

    def note(self, text: str) -> None:
        known = text in self.notes or len(self.notes) < MAX_NOTES
        self.notes[text if known else "input was dropped for further reasons"] += 1

    def remarks(self) -> list[str]:
        return [text + f" ({count} times)" * (count > 1) for text, count in self.notes.items()]

    def protect(self, outputs: Sequence[Path], *others: Path) -> None:
        """Refuse outputs that would replace an input, or each other."""
        inputs = [*others, *self.options.calibration, *chain(*self.paths.values())]
        inputs += [each for bag in self.paths[Kind.BAG] if bag.is_dir() for each in bag.iterdir()]
        for index, output in enumerate(outputs):
            if output.exists() and any(p.exists() and output.samefile(p) for p in inputs):
                raise InputError(f"{output} is an input; name another output")
            if output.resolve() in [other.resolve() for other in outputs[:index]]:
                raise InputError(f"{output} is named twice")

    def files(self) -> dict[str, Path]:
        """The inputs that are one camera each, by its name."""
        rig = {Path(c.video).resolve(): name for name, c in self.rig.cameras.items() if c.video}
        paths = self._named
        names = [rig.get(p.resolve(), n) for p, n in zip(paths, file_names(paths), strict=True)]
        return dict(zip(self._renamed(names), paths, strict=True))

    def topics(self, survey: Survey, images: bool) -> dict[str, CameraSettings]:
        """The cameras that the options or the rig name, or else all if `images` are wanted."""
        found, left = survey.image_topics()
        rig = {absolute(c.topic): name for name, c in self.rig.cameras.items() if c.topic}
        for topic in (topics := [absolute(topic) for topic in self.options.topics]):
            if topic not in (*found, *left):
                raise InputError(f"{topic} is not among the image topics {[*found, *left]}")
        if not topics and rig:
            topics = [topic for topic in rig if topic in (*found, *left)]
            for topic in sorted(set(rig) - set(topics)):
                self.note(f"the rig's {topic} is not there")
        elif not topics and images:
            topics = found
            for topic, cause in left.items():
                self.note(f"{topic} is left out: {cause}")
        names = [rig.get(t, name) for t, name in zip(topics, camera_names(topics), strict=True)]
        cameras = {}
        for name, topic in zip(self._renamed(names), topics, strict=True):
            camera = self.cameras.settings(name, topic)
            info = absolute(camera.camera_info) if camera.camera_info else survey.camera_info(topic)
            cameras[name] = camera.model_copy(update={"topic": topic, "camera_info": info})
        return cameras

    def world(self, survey: Survey, cameras: Mapping[str, CameraSettings]) -> str:
        """The world that was named, or else the one that tf has."""
        named = "world_frame" in self.rig.model_fields_set
        return self.rig.world_frame if named else survey.world([c.topic for c in cameras.values()])

    def _renamed(self, names: Sequence[str]) -> Sequence[str]:
        given = self.options.cameras if names else ()
        if len(set(given or names)) != len(names) or len(given or names) != len(names):
            raise InputError(f"give --cameras, with a different name for each of {list(names)}")
        return given or names
