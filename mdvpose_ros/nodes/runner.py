"""Starts nodes and spins them until Ctrl-C: one for `ros2 launch`, or all for `mdvpose run`."""

from __future__ import annotations

import importlib
import signal
from collections.abc import Sequence
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from mdvpose_ros.rig import NAMESPACE, NodeSpec

SIGNALS = (signal.SIGINT, signal.SIGTERM)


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


class Session:
    """ROS, and the nodes put in `nodes`, for as long as a `with` block lasts.

    A signal only sets a flag. Under `ros2 launch` Ctrl-C can come twice, and the second would
    otherwise break off the clean-up.
    """

    def __init__(self, ros_arguments: Sequence[str] = ()) -> None:
        self.nodes: list[Any] = []
        self.interrupted = False
        self._arguments = ["mdvpose", *ros_arguments]

    def __enter__(self) -> Session:
        self._handlers = {number: signal.signal(number, self._interrupt) for number in SIGNALS}
        rclpy.init(args=self._arguments, signal_handler_options=SignalHandlerOptions.NO)
        return self

    def __exit__(self, *_: object) -> None:
        for node in reversed(self.nodes):
            node.destroy_node()
        rclpy.shutdown()
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_IGN if self.interrupted else handler)

    def spin(self) -> None:
        """Run until a signal, or until a node says that its work is done."""
        executor = SingleThreadedExecutor()
        for node in self.nodes:
            executor.add_node(node)
        try:
            while not self.interrupted and not any(node.finished for node in self.nodes):
                executor.spin_once(timeout_sec=0.2)
        finally:
            executor.shutdown()

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True
