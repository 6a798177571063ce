"""One node in a process of its own: what `ros2 run` and `ros2 launch` start."""

from __future__ import annotations

from argparse import Namespace

from mdvpose_ros.nodes import runner


def main(arguments: Namespace) -> None:
    with runner.Session(arguments.ros_arguments) as session:
        session.nodes.append(runner.create(arguments.executable))
        session.spin()
