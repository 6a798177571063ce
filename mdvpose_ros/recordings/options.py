"""What can be said about a recording, on the command line or from Python."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from mdvpose_ros.frame import MAX_PIXELS
from mdvpose_ros.schema import Schema
from mdvpose_ros.settings import LOWER


def _split(pattern: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        if isinstance(value, str):
            return [part.strip() for part in re.split(pattern, value) if part.strip()]
        return value

    return BeforeValidator(split)


_LISTED = BeforeValidator(lambda paths: [paths] if isinstance(paths, str | Path) else paths)
Side = Annotated[int, Field(ge=1, le=MAX_PIXELS)]
Units = Literal["", "m", "cm", "mm"]
Up = Literal["", "x", "y", "z", "-x", "-y", "-z", "cameras"]


class InputOptions(Schema):
    calibration: Annotated[tuple[Path, ...], _LISTED] = ()
    units: Annotated[Units, LOWER] = ""
    up: Annotated[Up, LOWER] = ""
    cameras: Annotated[tuple[str, ...], _split(",")] = ()
    topics: Annotated[tuple[str, ...], _split(",")] = ()
    fps: float | None = Field(None, ge=0.1, le=1000)
    size: Annotated[tuple[Side, Side] | None, _split("[xX, ]")] = None
    layout: str = ""
