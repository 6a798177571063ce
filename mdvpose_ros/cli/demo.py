"""`mdvpose demo`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

import numpy as np

from mdvpose_ros.demo import footage, movie
from mdvpose_ros.errors import InputError
from mdvpose_ros.io.video import write_video
from mdvpose_ros.nodes import runner
from mdvpose_ros.rig import NAMESPACE, NodeSpec, Rig, check
from mdvpose_ros.sim import scenes

STREET_SECONDS = 15


def main(arguments: Namespace) -> None:
    # It publishes /clock and /tf, which must not reach a robot, nor another run of the demo.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"], os.environ["ROS_STATIC_PEERS"] = "LOCALHOST", ""
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(215 + os.getpid() % 17)
    street, calibrated = arguments.scene == "street", not arguments.uncalibrated
    settings = {"speed": arguments.speed or (1 if street else 0.4), "device": arguments.device}
    rig = (
        Rig.parse({"cameras": {}, **settings}, "")
        if street
        else footage.demo_rig(calibrated, **settings)
    )
    check(rig)
    with runner.Session() as session:
        nodes = session.nodes
        nodes += map(
            runner.from_spec, [NodeSpec("recorder", "recorder", {}), *rig.nodes(sim_time=street)]
        )
        if street:
            rng = np.random.default_rng(0)
            stage = scenes.calibrate(
                scenes.street(STREET_SECONDS, rng), "pose" if calibrated else "nothing"
            )
            nodes.append(
                runner.create(
                    "simulator", arrivals=stage.record(rng), speed=rig.speed, namespace=NAMESPACE
                )
            )
        print(f"Playing four cameras at {rig.speed:g} times real speed", flush=True)
        session.spin()
    if session.interrupted:
        return
    recording, start = nodes[0].recording, nodes[-1].start
    print(recording.summary())
    if not recording.drawings:
        raise InputError("the demo gave no skeleton; if this computer is busy, lower --speed")
    output = arguments.output or Path(
        f"demo{'-street' * street}{'' if calibrated else '-uncalibrated'}.mp4"
    )
    videos = {name: camera.video for name, camera in rig.cameras.items()}
    title = "Calibrated" if calibrated else "No calibration"
    write_video(output, movie.pictures(recording, videos, start, title), rig.rate)
    print(f"Wrote {output}")
