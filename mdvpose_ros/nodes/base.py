"""What every node shares: typed parameters, and counting what it drops."""

from __future__ import annotations

import time
from collections import Counter
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from mdvpose_ros.schema import Schema

S = TypeVar("S", bound=Schema)

# Best effort: it hears reliable publishers too, and a poor link never holds a camera up.
KEYPOINTS_QOS = QoSProfile(depth=256, reliability=ReliabilityPolicy.BEST_EFFORT)
WARN_EVERY_S = 10
MAX_REASONS = 256


class BaseNode(Node):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.dropped: Counter[str] = Counter()
        self.finished = False  # ends the process
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # runs while sim time pauses
        self._warned: dict[str, float] = {}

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
        if reason not in self.dropped and len(self.dropped) >= MAX_REASONS:
            reason = "input was dropped for further reasons"
        self.dropped[reason] += count
        if time.monotonic() - self._warned.get(reason, -WARN_EVERY_S) >= WARN_EVERY_S:
            self._warned[reason] = time.monotonic()
            self.get_logger().warning(f"{reason} ({self.dropped[reason]} so far)")
