"""Where the weights are."""

from __future__ import annotations

from pathlib import Path

from mdvpose_ros.errors import InputError

SHIPPED = Path(__file__).with_name("streaming.safetensors")


def find_weights(path: str | Path) -> Path:
    """The file at `path`, or the shipped one if that is empty."""
    path = Path(path or SHIPPED).expanduser()
    if not path.is_file():
        raise InputError(f"weights not found: {path}")
    return path
