"""`mdvpose models`."""

from __future__ import annotations

from argparse import Namespace

from mdvpose_ros.detect import models
from mdvpose_ros.errors import InputError
from mdvpose_ros.settings import DetectorSettings


def main(arguments: Namespace) -> None:
    names: list[str] = [
        DetectorSettings.parse({"model": name}, "").model for name in arguments.names
    ]
    if arguments.folder and len(names) != 1:
        raise InputError("--folder holds one model; name it")
    for name in names:
        models.download(name, arguments.folder or "")
    for name in names or models.MODELS:
        paths = models.paths(name, arguments.folder or "")
        state = "ready" if all(path.is_file() for path in paths) else "not downloaded"
        print(f"{name:10} {state:15} {paths[0].parent}")
