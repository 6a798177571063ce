"""`mdvpose run`."""

from __future__ import annotations

from argparse import Namespace

from mdvpose_ros.cli.plan import plan
from mdvpose_ros.nodes import runner


def main(arguments: Namespace) -> None:
    specs = plan(arguments)
    with runner.Session() as session:
        session.nodes += map(runner.from_spec, specs)
        session.spin()
