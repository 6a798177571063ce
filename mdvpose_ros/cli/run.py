"""`mdvpose run`."""

from __future__ import annotations

from argparse import Namespace

from mdvpose_ros.cli.plan import plan
from mdvpose_ros.nodes import runner


def main(arguments: Namespace) -> None:
    specs = plan(arguments)
    with runner.session() as nodes:
        nodes += map(runner.from_spec, specs)
        runner.spin(nodes)
