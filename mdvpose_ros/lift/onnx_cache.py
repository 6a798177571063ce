"""Keeps the graphs that were exported from a weights file, so that later starts skip that."""

from __future__ import annotations

import contextlib
import hashlib
import zipfile
from pathlib import Path

from mdvpose_ros.cache import cache_folder
from mdvpose_ros.io.atomic import replacing
from mdvpose_ros.lift.onnx_engine import Graphs


class GraphCache:
    """It only saves time: a damaged file is a miss, and a folder that is read-only stays empty."""

    def __init__(self, weights: Path, in_bytes: bool) -> None:
        self._weights, self._in_bytes = weights, in_bytes
        self._path = self._locate()

    def read(self) -> Graphs | None:
        try:
            with zipfile.ZipFile(self._path) as archive:  # which checks each member's sum
                return Graphs(*map(archive.read, Graphs._fields))
        except (OSError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def write(self, graphs: Graphs) -> None:
        if self._locate() != self._path:  # a training run has replaced the weights meanwhile
            return
        with (
            contextlib.suppress(OSError),
            replacing(self._path) as temporary,
            zipfile.ZipFile(temporary, "w") as archive,
        ):
            for name, graph in graphs._asdict().items():
                archive.writestr(name, graph)

    def _locate(self) -> Path:
        digest = hashlib.sha256(bytes([self._in_bytes]))
        for path in (self._weights, *sorted(Path(__file__).parent.glob("*.py"))):
            digest.update(path.read_bytes())
        return cache_folder() / "lifters" / f"{digest.hexdigest()[:32]}.zip"
