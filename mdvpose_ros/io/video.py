"""Video files and webcams, through OpenCV."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# OpenCV and FFmpeg would add their own lines to each of our errors.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

import cv2

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing

SEEK_S = 1.0  # further ahead than this, seeking is quicker than decoding


class Video:
    """Reads forward in time, converting only the frames that are asked for."""

    def __init__(self, path: str | Path) -> None:
        if not Path(path).is_file():
            raise InputError(f"video not found: {path}")
        self._capture = cv2.VideoCapture(str(path))
        self._period = 1 / max(self._capture.get(cv2.CAP_PROP_FPS), 1e-9)
        found, image = self._capture.read()
        if not found or self._period > 1e6:
            raise InputError(f"not a video that OpenCV can read: {path}")
        self.size = (image.shape[1], image.shape[0])
        self.rate = 1 / self._period
        self.duration = self._capture.get(cv2.CAP_PROP_FRAME_COUNT) * self._period
        self._next: float | None = None  # the time of the frame that is grabbed but not yet read
        self.rewind()

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def __iter__(self) -> Iterator[tuple[float, Array]]:
        """Every frame from here on."""
        while self._next is not None:
            yield self._next, self._capture.retrieve()[1]
            self._next = self._grab(self._next)

    def rewind(self) -> None:
        self._capture.set(cv2.CAP_PROP_POS_FRAMES, 0)
        self._next = self._grab(-self._period)

    @property
    def ended(self) -> bool:
        return self._next is None

    def newest(self, seconds: float) -> tuple[float, Array] | None:
        """The last unread frame up to `seconds`, as its own time and a BGR image."""
        if self._next is not None and self._next + SEEK_S < seconds < self.duration:
            self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (seconds - self._period))
            self._next = self._grab(self._next)
        result = None
        while self._next is not None and self._next <= seconds + 1e-6:
            if self._next + self._period > seconds + 1e-6:
                result = self._next, self._capture.retrieve()[1]
            self._next = self._grab(self._next)
        return result

    def _grab(self, previous: float) -> float | None:
        if not self._capture.grab():
            return None
        stated = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # right for a variable rate too
        return stated if stated > previous else previous + self._period


def open_webcam(webcam: str) -> Any:
    """A `cv2.VideoCapture` of a device number or path."""
    capture = cv2.VideoCapture(int(webcam) if webcam.isdecimal() and len(webcam) < 4 else webcam)
    if not capture.isOpened():
        raise InputError(f"webcam {webcam} cannot be opened: it is absent, busy or not permitted")
    return capture


@contextmanager
def video_writer(path: Path, rate: float) -> Iterator[Callable[[Array], None]]:
    """A function that adds a BGR image. The file appears when the block succeeds."""
    if path.suffix.lower() not in (".mp4", ".mov", ".mkv", ".avi"):
        raise InputError(f"cannot write {path}; name an .mp4")
    writer = cv2.VideoWriter()

    def write(image: Array) -> None:
        codec, size = cv2.VideoWriter_fourcc(*"mp4v"), image.shape[1::-1]
        if not writer.isOpened() and not writer.open(str(temporary), codec, rate, size):
            raise InputError(f"cannot write {path}; name an .mp4 in a writable folder")
        writer.write(image)

    with replacing(path) as temporary:
        try:
            yield write
            if not writer.isOpened():
                raise InputError(f"nothing to write to {path}")
        finally:
            writer.release()


def write_video(path: Path, images: Iterable[Array], rate: float) -> None:
    with video_writer(path, rate) as write:
        for image in images:
            write(image)
