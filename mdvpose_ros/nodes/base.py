"""What every node shares: typed parameters, diagnostics, and counting what it drops."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from mdvpose_ros.nodes.diagnostics import ERROR, OK, WARN, Status, from_status
from mdvpose_ros.nodes.drops import Drops, Throttle
from mdvpose_ros.schema import Schema

S = TypeVar("S", bound=Schema)

# Best effort: it hears reliable publishers too, and a poor link never holds a camera up.
KEYPOINTS_QOS = QoSProfile(depth=256, reliability=ReliabilityPolicy.BEST_EFFORT)
REPORT_EVERY_S = 1.0


class BaseNode(Node):
    brief = False  # whether its callbacks keep up with any input: see `runner.executor_for`

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self._drops = Drops()
        self._warnings, self._news = Throttle(), Throttle()
        self.dropped = self._drops.counts
        self.finished = False  # ends the process
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # runs while sim time pauses
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(REPORT_EVERY_S, self._report, clock=self.steady_clock)

    def read_settings(self, kind: type[S]) -> S:
        """Check the parameters that were given, and declare them all, read-only."""
        given = {name: p.value for name, p in self.get_parameters_by_prefix("").items()}
        for name in list(given):
            if name in ("use_sim_time", "start_type_description_service") or "." in name:
                del given[name]
        settings = kind.parse(given, self.get_name())
        for name, value in settings.model_dump(mode="json").items():
            if name in given:
                self.undeclare_parameter(name)
            fixed = ParameterDescriptor(read_only=True, dynamic_typing=True)
            self.declare_parameter(name, None if value == [] else value, fixed, True)
        return settings

    def now(self) -> int:
        return self.get_clock().now().nanoseconds

    def drop(self, reason: str, count: int = 1) -> None:
        """Count input that was not used, and say so now and then."""
        total = self._drops.add(reason, count)
        if self._warnings.allows(reason):
            self.get_logger().warning(f"{reason} ({total} so far)")

    def warn(self, text: str) -> None:
        """Say this, unless it was said a moment ago."""
        if self._warnings.allows(text):
            self.get_logger().warning(text)

    def inform(self, text: str) -> None:
        if self._news.allows(text):
            self.get_logger().info(text)

    def status(self) -> Status:
        """How the node is doing, drops aside."""
        return Status(OK, "running")

    def camera_statuses(self) -> Iterator[tuple[str, Status]]:
        """By camera, for a node that serves many."""
        return iter(())

    def fail(self, cause: str) -> None:
        """Report why the node ends."""
        text = f"{cause}; the node ends, and must be started again"
        self.get_logger().fatal(text)
        self._send(Status(ERROR, text))

    def _report(self) -> None:
        if self._diagnostics.get_subscription_count():
            own = self.status()
            if own.level == OK and (reason := self._drops.lately()):
                own = own._replace(level=WARN, text=f"{own.text}; {reason}")
            self._send(own, *self.camera_statuses())

    def _send(self, own: Status, *cameras: tuple[str, Status]) -> None:
        name, message = self.get_fully_qualified_name(), DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        own = own._replace(values=(*own.values, *self._drops.table()))
        message.status = [
            from_status(own, f"{name}: node", name),
            *(from_status(each, f"{name}: camera {camera}", camera) for camera, each in cameras),
        ]
        self._diagnostics.publish(message)
