"""How each camera is doing."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Health:
    camera: str
    state: str  # "ok", "silent", or a word for what ails it
