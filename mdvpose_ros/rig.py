"""The rig file, and the nodes that it stands for."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, model_validator

from mdvpose_ros import settings
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry import calibration
from mdvpose_ros.messages.packages import require
from mdvpose_ros.schema import FilePath, Schema
from mdvpose_ros.settings import CameraName, CameraSettings
from mdvpose_ros.sync.synchronizer import MAX_CAMERAS

NAMESPACE = "mdvpose"


class NodeSpec(NamedTuple):
    executable: str
    name: str
    parameters: dict[str, Any]


class RigCamera(CameraSettings):
    video: FilePath = ""
    webcam: str = ""
    outage: tuple[float, float] = (0.0, 0.0)

    @model_validator(mode="after")
    def _one_source(self) -> RigCamera:
        if sum(map(bool, (self.topic, self.video, self.webcam))) != 1:
            raise ValueError("give exactly one of topic, video and webcam")
        if any(self.outage) and not self.video:
            raise ValueError("outage applies only to a video")
        calibration.from_settings(self, "map")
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

    def nodes(self, sim_time: bool = False) -> list[NodeSpec]:
        nodes = [
            NodeSpec("synchronizer", "synchronizer", _part(self, settings.SyncSettings)),
            NodeSpec("lifter", "lifter", _part(self, settings.LiftSettings)),
        ]
        player: dict[str, Any] = {"videos": [], "topics": [], "outages": []}
        for name, camera in self.cameras.items():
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
            player["exit_at_end"] = len(player["videos"]) == len(self.cameras)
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


def check(rig: Rig) -> None:
    """Find what would stop a node, and fetch the pose model, before any node starts."""
    from mdvpose_ros.detect.models import files, load_detector
    from mdvpose_ros.io.video import Video, open_webcam

    require(rig.outputs)
    for name, camera in rig.cameras.items():
        try:
            if camera.video:
                with Video(camera.video) as video:
                    if intrinsics := calibration.from_settings(camera, "map")[0]:
                        intrinsics.resized(camera.size, video.size)
            if camera.webcam:
                open_webcam(camera.webcam).release()
        except InputError as error:
            raise InputError(f"camera {name}: {error}") from None
    if rig.weights and not Path(rig.weights).is_file():
        raise InputError(f"weights not found: {rig.weights}")
    if rig.device.startswith("cuda"):
        from mdvpose_ros.lift.devices import choose_device

        choose_device(rig.device)
    if rig.cameras:
        files(rig.model, rig.model_folder)
        if rig.model != "blazepose" or rig.model_device.startswith("cuda"):
            load_detector(rig)
