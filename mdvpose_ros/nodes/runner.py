"""Starts nodes and spins them until Ctrl-C: one for `ros2 launch`, or all for `mdvpose run`."""

from __future__ import annotations

import importlib
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from mdvpose_ros.rig import NAMESPACE, NodeSpec


def create(executable: str, **options: Any) -> Any:
    """Each node's module is imported on its own, so that only the lifter loads torch."""
    module = importlib.import_module(f"mdvpose_ros.nodes.{executable}")
    return getattr(module, f"{executable.title()}Node")(**options)


def from_spec(spec: NodeSpec) -> Any:
    return create(
        spec.executable,
        namespace=NAMESPACE,
        cli_args=["--ros-args", "-r", f"__node:={spec.name}"],
        parameter_overrides=[Parameter(k, value=v) for k, v in spec.parameters.items()],
    )


@contextmanager
def session(ros_arguments: Sequence[str] = ()) -> Iterator[list[Any]]:
    """ROS, for as long as the block lasts. Nodes put in the list are destroyed at its end."""
    rclpy.init(args=["mdvpose", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    nodes: list[Any] = []
    try:
        yield nodes
    finally:
        for node in reversed(nodes):
            node.destroy_node()
        rclpy.shutdown()


def spin(nodes: Sequence[Any]) -> bool:
    """Run until a signal (False), or until a node says that its work is done (True).

    A signal only sets a flag. Under `ros2 launch` Ctrl-C can come twice, and the second would
    otherwise break off the clean-up.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: signals.append(caught))
    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
    try:
        while not signals and not any(node.finished for node in nodes):
            executor.spin_once(timeout_sec=0.2)
    finally:
        executor.shutdown()
    return not signals
