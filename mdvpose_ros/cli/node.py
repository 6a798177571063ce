"""One node in a process of its own: what `ros2 run` and `ros2 launch` start."""

from __future__ import annotations

from argparse import Namespace

from mdvpose_ros.nodes import runner


def main(arguments: Namespace) -> None:
    with runner.session(arguments.ros_arguments) as nodes:
        nodes.append(runner.create(arguments.executable))
        runner.spin(nodes)
