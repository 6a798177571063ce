"""Each node's parameters. The rig file, the ROS parameters and the docs all follow these."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mdvpose_ros.frame import MAX_PIXELS
from mdvpose_ros.schema import FilePath, Schema

MAX_CAMERAS = 128


def _matching(pattern: str, meaning: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text[:70]!r} is not {meaning}")
        return text

    return AfterValidator(check)


def _flat(rows: Any) -> Any:
    nested = isinstance(rows, list) and all(isinstance(row, list) for row in rows)
    return [value for row in rows for value in row] if nested else rows


LOWER = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
_PLAIN = _matching(
    r"[^\x00-\x1f\ud800-\udfff]*", "plain text"
)  # a ROS parameter would end at a NUL
_WORD = r"[A-Za-z](_?[A-Za-z0-9])*"
CameraName = Annotated[
    str, Field(max_length=48), _matching(_WORD, "a name of letters, digits and _, letter first")
]
Topic = Annotated[
    str,
    Field(max_length=200),
    _matching(r"(?a)(?!.*__)(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", "a topic name"),
]
FrameName = Annotated[
    str, _matching(r"(?!/)[^\s\x00-\x1f\ud800-\udfff]{1,64}", "a tf frame name (no leading /)")
]
Device = Annotated[str, LOWER, _matching(r"auto|cpu|cuda(:\d{1,2})?", "auto, cpu, cuda or cuda:N")]
Convention = Literal[
    "native", "motionbert_h36m", "motionbert_box", "motionbert_pixel", "mdvpose_ski", "mdvpose_h36m"
]
Output = Literal["autoware_detected", "autoware_tracked", "vision_msgs", "hri"]
Text = Annotated[str, _PLAIN]
File = Annotated[FilePath, _PLAIN]
Numbers = Annotated[tuple[float, ...], BeforeValidator(_flat)]


class SyncSettings(Schema):
    rate: float = Field(30.0, ge=0.1, le=1000)
    max_wait: float = Field(0.05, ge=0, le=1)


class SyncNodeSettings(SyncSettings):
    expected: tuple[CameraName, ...] = Field((), max_length=MAX_CAMERAS)


class LiftSettings(Schema):
    device: Device = "auto"
    weights: File = ""
    convention: Annotated[Convention, LOWER] = "native"
    world_frame: FrameName = "map"
    fusion: Annotated[Literal["weighted", "mean"], LOWER] = "weighted"
    threads: int = Field(1, ge=1, le=256)
    outputs: tuple[Annotated[Output, LOWER], ...] = ()


class DetectorSettings(Schema):
    model: Annotated[Literal["blazepose", "rtmpose-s", "rtmpose-m"], LOWER] = "blazepose"
    model_folder: File = ""
    model_device: Device = "auto"


class CameraSettings(Schema):
    """What a camera has in the rig file and in its node alike."""

    topic: Topic = ""
    camera_info: Topic = ""
    max_people: int = Field(12, ge=1, le=64)
    search: float = Field(1.0, gt=0, le=100)
    rotation: Annotated[int, Field(multiple_of=90, ge=-270, le=270)] = 0
    K: Numbers = ()
    size: tuple[int, ...] = ()
    distortion_model: Annotated[Text, LOWER] = "plumb_bob"
    distortion: Numbers = ()
    position: Numbers = ()
    rpy_degrees: Numbers = ()
    pose_sigma: Numbers = ()

    @model_validator(mode="after")
    def _whole_calibration(self) -> CameraSettings:
        for key, count in {"K": 9, "size": 2, "position": 3, "rpy_degrees": 3}.items():
            if len(getattr(self, key)) not in (0, count):
                raise ValueError(f"{key} needs {count} numbers, not {len(getattr(self, key))}")
        if len(self.pose_sigma) not in (0, 2) or not all(0 <= s < 1e3 for s in self.pose_sigma):
            raise ValueError("pose_sigma needs 2 numbers from 0 to 1000: metres and radians")
        needs = {"K": "size", "distortion": "K", "position": "rpy_degrees"}
        for key, other in (*needs.items(), ("size", "K"), ("rpy_degrees", "position")):
            if getattr(self, key) and not getattr(self, other):
                raise ValueError(f"{key} needs {other} too")
        if not all(0 < side <= MAX_PIXELS for side in self.size):
            raise ValueError("size must be the width and height that K was measured at")
        return self


class CameraNodeSettings(CameraSettings, DetectorSettings):
    name: CameraName
    world_frame: FrameName = "map"


class Playback(Schema):
    loop: bool = False
    speed: float = Field(1.0, gt=0, le=100)


class PlayerSettings(Playback):
    """One entry for each video, and two in `outages`."""

    videos: tuple[File, ...]
    topics: tuple[Topic, ...]
    outages: Numbers
    exit_at_end: bool = False

    @model_validator(mode="after")
    def _aligned(self) -> PlayerSettings:
        if not 2 * len(self.videos) == 2 * len(self.topics) == len(self.outages):
            raise ValueError("each video needs one topic and two numbers in outages")
        return self


class WebcamSettings(Schema):
    webcam: Text
    topic: Topic = "image"
