"""The rig file, and the nodes that it stands for."""

from __future__ import annotations

from typing import Any, NamedTuple

from pydantic import Field, model_validator

from mdvpose_ros import settings
from mdvpose_ros.calibration import sources
from mdvpose_ros.errors import InputError
from mdvpose_ros.lift.shipped import find_weights
from mdvpose_ros.messages.packages import require
from mdvpose_ros.schema import Schema
from mdvpose_ros.settings import MAX_CAMERAS, CameraName, CameraSettings

NAMESPACE = "mdvpose"
FUSION = "fusion"  # among the parts of a rig: the synchronizer and the lifter


class NodeSpec(NamedTuple):
    executable: str
    name: str
    parameters: dict[str, Any]


class RigCamera(CameraSettings):
    video: settings.File = ""
    webcam: settings.Text = ""
    outage: tuple[float, float] = (0.0, 0.0)

    @model_validator(mode="after")
    def _one_source(self) -> RigCamera:
        if sum(map(bool, (self.topic, self.video, self.webcam))) != 1:
            raise ValueError("give exactly one of topic, video and webcam")
        if any(self.outage) and not self.video:
            raise ValueError("outage applies only to a video")
        sources.from_settings(self, "map")
        return self


class Rig(
    settings.Playback, settings.DetectorSettings, settings.LiftSettings, settings.SyncSettings
):
    cameras: dict[CameraName, RigCamera] = Field(max_length=MAX_CAMERAS)

    @model_validator(mode="after")
    def _one_clock(self) -> Rig:
        if self.speed != 1 and not all(camera.video for camera in self.cameras.values()):
            raise ValueError("speed must be 1 unless every camera is a video")
        return self

    def parts(self, only: str = "") -> list[str]:
        """What a host runs: `only` has camera names and FUSION, or is empty for all."""
        known = [FUSION, *self.cameras]
        if not (asked := only.replace(",", " ").split()):
            return known
        if FUSION in self.cameras:
            raise InputError(f"only: a camera is named {FUSION!r} too; rename it")
        for name in asked:
            if name not in known:
                raise InputError(f"only: the rig has no {name[:70]!r}; use {', '.join(known)}")
        if self.speed != 1 and 0 < len(self.cameras.keys() & asked) < len(self.cameras):
            raise InputError("only: at another speed, one host must play all the videos")
        return [name for name in known if name in asked]

    def nodes(self, sim_time: bool = False, only: str = "") -> list[NodeSpec]:
        nodes, parts = [], self.parts(only)
        if FUSION in parts:
            expected = {"expected": list(self.cameras)} if self.cameras else {}
            timing = _part(self, settings.SyncSettings) | expected
            nodes.append(NodeSpec("synchronizer", "synchronizer", timing))
            nodes.append(NodeSpec("lifter", "lifter", _part(self, settings.LiftSettings)))
        player: dict[str, Any] = {"videos": [], "topics": [], "outages": []}
        cameras = {name: camera for name, camera in self.cameras.items() if name in parts}
        for name, camera in cameras.items():
            own = _part(self, settings.CameraNodeSettings) | _part(camera, CameraSettings)
            # Nodes live in our namespace, but a topic in the rig file is meant as it is written.
            own |= {k: "/" + own[k].lstrip("/") for k in ("topic", "camera_info") if k in own}
            topic = own.setdefault("topic", f"{name}/image")
            nodes.append(NodeSpec("camera", f"camera_{name}", own | {"name": name}))
            if camera.webcam:
                source = {"webcam": camera.webcam, "topic": topic}
                nodes.append(NodeSpec("webcam", f"webcam_{name}", source))
            if camera.video:
                player["videos"].append(camera.video)
                player["topics"].append(topic)
                player["outages"] += camera.outage
        if player["videos"]:
            needed = self.cameras if FUSION in parts else cameras  # whom this host serves
            player["exit_at_end"] = len(player["videos"]) == len(needed)
            nodes.append(NodeSpec("player", "player", player | _part(self, settings.Playback)))
        for node in nodes:  # at another speed, the player keeps the time for all the others
            node.parameters["use_sim_time"] = (
                node.executable != "player" if self.speed != 1 else sim_time
            )
        return nodes


def _part(source: Schema, kind: type[Schema]) -> dict[str, Any]:
    """The fields that `kind` has too, less the empty ones, whose type ROS cannot tell."""
    values = source.model_dump(mode="json", include=set(kind.model_fields))
    return {key: value for key, value in values.items() if value not in ("", [])}


def check(rig: Rig, only: str = "") -> None:
    """Find what would stop one of this host's nodes, and fetch the pose model, beforehand."""
    from mdvpose_ros.detect.models import files, load_detector
    from mdvpose_ros.io.video import Video, open_webcam

    parts = rig.parts(only)
    if FUSION in parts:
        _check_lifter(rig)
    cameras = {name: camera for name, camera in rig.cameras.items() if name in parts}
    for name, camera in cameras.items():
        try:
            if camera.video:
                with Video(camera.video) as video:
                    if intrinsics := sources.from_settings(camera, "map")[0]:
                        intrinsics.resized(camera.size, video.size)
            if camera.webcam:
                open_webcam(camera.webcam).release()
        except InputError as error:
            raise InputError(f"camera {name}: {error}") from None
    if cameras:
        files(rig.model, rig.model_folder)
        if rig.model != "blazepose" or rig.model_device.startswith("cuda"):
            load_detector(rig)


def _check_lifter(rig: Rig) -> None:
    require(rig.outputs)
    find_weights(rig.weights)
    if rig.device.startswith("cuda"):
        from mdvpose_ros.lift.devices import choose_device

        choose_device(rig.device)
