"""`mdvpose doctor`."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from mdvpose_ros.doctor.finding import Finding
from mdvpose_ros.doctor.install import REINSTALL, attempt, check_install, check_ros
from mdvpose_ros.errors import InputError

MAX_SECONDS = 600


def main(arguments: Namespace) -> None:
    if not 0 <= arguments.seconds <= MAX_SECONDS:
        raise InputError(f"--seconds must be from 0 to {MAX_SECONDS}")
    faults = 0
    for verdict, text in _findings(arguments.rig, arguments.seconds):
        print(f"{verdict:6}{text}", flush=True)
        faults += verdict == "FAULT"
    if faults:
        raise InputError(f"{faults} fault{'s' * (faults > 1)} found")


def _findings(path: Path | None, seconds: float) -> Iterator[Finding]:
    yield from check_install()
    yield (ros := check_ros())

    from mdvpose_ros.doctor.graph import check_cameras, check_graph
    from mdvpose_ros.recordings.survey import absolute
    from mdvpose_ros.rig import Rig, check

    rig, running = Rig.load(path) if path else Rig(cameras={}), False
    if ros.verdict == "ok":
        from mdvpose_ros.nodes.surveying import observe

        seen = observe(seconds, [absolute(c.topic) for c in rig.cameras.values()])
        yield from check_cameras(rig, seen.survey)
        if running := bool(seen.ours()):
            yield from check_graph(seen)
        else:
            domain = os.environ.get("ROS_DOMAIN_ID", "0")
            yield Finding("note", f"none of our nodes is running in ROS domain {domain}")

    def try_rig() -> Finding:
        check(rig)
        return Finding("ok", "its files and devices are there")

    if path and not running:  # a running graph holds its webcams
        yield attempt(str(path), try_rig, REINSTALL)
