"""Where downloads, compiled kernels and exported networks are kept. All can be made again."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mdvpose"
    return Path(os.environ.get("MDVPOSE_CACHE") or usual).expanduser().absolute()
