"""Starts nodes and spins them until Ctrl-C: one for `ros2 launch`, or all for `mdvpose run`."""

from __future__ import annotations

import gc
import importlib
import inspect
import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from mdvpose_ros.nodes.threads import limit_threads
from mdvpose_ros.rig import NAMESPACE, NodeSpec

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def create(executable: str, **options: Any) -> Any:
    """Each node's module is imported on its own, so that only the lifter loads torch."""
    module = importlib.import_module(f"mdvpose_ros.nodes.{executable}")
    return getattr(module, f"{executable.title()}Node")(**options)


def executor_for(nodes: Sequence[Any]) -> Any:
    """The events executor costs a fraction of the usual one, but queues an event per message.

    Behind a callback that is slower than its input, that queue would grow and starve the timers.
    """
    if all(node.brief for node in nodes):
        with suppress(ImportError):  # it came with rclpy 7.1.4
            from rclpy.experimental import EventsExecutor

            return EventsExecutor()
    return SingleThreadedExecutor()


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
        self.interrupted = 0  # the number of the first signal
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
        limit_threads()
        inspect.stack()  # rclpy does this to log, and the first time takes several ticks
        gc.freeze()  # a full collection would otherwise walk all of torch, and miss several ticks
        executor = executor_for(self.nodes)
        for node in self.nodes:
            executor.add_node(node)
        try:
            while not self.interrupted and not any(node.finished for node in self.nodes):
                executor.spin_once(timeout_sec=0.2)
        except Exception as error:  # as from CUDA, whose errors last as long as the process
            for node in self.nodes:
                node.fail(f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
            raise
        finally:
            executor.shutdown()

    def _interrupt(self, number: int, _: object) -> None:
        self.interrupted = self.interrupted or number
