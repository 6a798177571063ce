"""ROS 2's wire format, little-endian CDR, which rclpy publishes and bags store as it is.

A crowd's tf and markers are some ten thousand nested messages a tick. Making a Python object of
each, as rclpy and rosbags both need, would take longer than finding the people.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from mdvpose_ros.frame import SECOND

_COUNT = struct.Struct("<I").pack
_PADDING = [bytes(length) for length in range(8)]


class Cdr:
    """One message, written field by field. A nested message is just its fields."""

    def __init__(self) -> None:
        self.data = bytearray()

    def block(self, packed: bytes, alignment: int = 4) -> None:
        """Fields that are packed already. `alignment` is the size of the first."""
        self.data += _PADDING[-len(self.data) % alignment] + packed

    def count(self, length: int) -> None:
        """What a sequence starts with."""
        self.block(_COUNT(length))

    def text(self, value: str) -> None:
        encoded = value.encode()
        self.block(_COUNT(len(encoded) + 1) + encoded + b"\0")

    def texts(self, values: Sequence[str]) -> None:
        self.count(len(values))
        for value in values:
            self.text(value)

    def numbers(self, values: Any, dtype: str) -> None:
        """A sequence of NumPy type `dtype`, from an array of any shape."""
        if not len(values):
            self.count(0)
            return
        array = np.asarray(values, dtype)
        self.count(array.size)
        self.block(array.tobytes(), array.itemsize)

    def header(self, stamp: int, frame: str) -> None:
        self.block(time(stamp))
        self.text(frame)

    def finish(self) -> bytes:
        return b"\0\1\0\0" + self.data


def time(nanoseconds: int) -> bytes:
    """A `Time` or a `Duration`."""
    return struct.pack("<iI", *divmod(nanoseconds, SECOND))
