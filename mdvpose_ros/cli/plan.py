"""`mdvpose plan`. The launch file calls it, since `ros2` itself runs outside the venv."""

from __future__ import annotations

import json
from argparse import Namespace

from mdvpose_ros.demo.footage import demo_rig
from mdvpose_ros.rig import NAMESPACE, NodeSpec, Rig, check


def plan(arguments: Namespace) -> list[NodeSpec]:
    rig = Rig.load(arguments.rig) if arguments.rig else demo_rig(loop=True)
    if arguments.device:
        rig = Rig.parse(rig.model_dump() | {"device": arguments.device}, "")
    check(rig, arguments.only or "")
    return rig.nodes(arguments.sim_time, arguments.only or "")


def main(arguments: Namespace) -> None:
    nodes = [{"namespace": NAMESPACE, **node._asdict()} for node in plan(arguments)]
    print(json.dumps(nodes, indent=1))
