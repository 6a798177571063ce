"""`mdvpose demo`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from mdvpose_ros.demo import footage, movie
from mdvpose_ros.errors import InputError
from mdvpose_ros.io.video import write_video
from mdvpose_ros.nodes import runner
from mdvpose_ros.rig import NodeSpec, check


def main(arguments: Namespace) -> None:
    # It publishes /clock and /tf, which must not reach a robot, nor another run of the demo.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"], os.environ["ROS_STATIC_PEERS"] = "LOCALHOST", ""
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(215 + os.getpid() % 17)
    calibrated = not arguments.uncalibrated
    rig = footage.demo_rig(calibrated, speed=arguments.speed, device=arguments.device)
    check(rig)
    with runner.Session() as session:
        session.nodes += map(runner.from_spec, [NodeSpec("recorder", "recorder", {}), *rig.nodes()])
        recording, player = session.nodes[0].recording, session.nodes[-1]
        print(f"Playing four cameras at {rig.speed:g} times real speed", flush=True)
        session.spin()
    if session.interrupted:
        return
    print(recording.summary())
    if not recording.drawings:
        raise InputError("the demo gave no skeleton; if this computer is busy, lower --speed")
    output = arguments.output or Path("demo.mp4" if calibrated else "demo-uncalibrated.mp4")
    videos = {name: camera.video for name, camera in rig.cameras.items()}
    title = "Calibrated" if calibrated else "No calibration"
    write_video(output, movie.pictures(recording, videos, player.start, title), rig.rate)
    print(f"Wrote {output}")
