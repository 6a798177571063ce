"""One node in a process of its own: what `ros2 run` and `ros2 launch` start."""

from __future__ import annotations

import signal
import sys
from argparse import Namespace

from mdvpose_ros.cli.main import guarded
from mdvpose_ros.nodes.threads import limit_threads

BAD_SETTINGS = 78  # sysexits' EX_CONFIG: starting it again would not help


def main(arguments: Namespace) -> None:
    limit_threads()  # before NumPy loads, so that its pool is never started
    from mdvpose_ros.nodes import runner

    with runner.Session(arguments.ros_arguments) as session:
        if guarded(lambda: session.nodes.append(runner.create(arguments.executable))):
            sys.exit(BAD_SETTINGS)
        session.spin()
    if session.interrupted == signal.SIGTERM:  # killed, which differs from having finished
        sys.exit(128 + signal.SIGTERM)
