"""`mdvpose detect`."""

from __future__ import annotations

import heapq
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.models import load_detector
from mdvpose_ros.detect.overlay import overlay
from mdvpose_ros.detect.watching import watch
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.io.streams import keypoint_line
from mdvpose_ros.io.video import Video, cv2, video_writer
from mdvpose_ros.settings import CameraNodeSettings


def main(arguments: Namespace) -> None:
    given = {
        key: value
        for key, value in vars(arguments).items()
        if key in CameraNodeSettings.model_fields
    }
    settings = CameraNodeSettings.parse(
        given | {"name": "video", "model_device": arguments.device}, ""
    )
    paths, names = arguments.videos, _names(arguments.videos)
    overlays = (
        [arguments.overlays / f"{name}.overlay.mp4" for name in names] if arguments.overlays else []
    )
    for output in (arguments.output, *overlays):
        if output.resolve() in [path.resolve() for path in paths]:
            raise InputError(f"{output} is an input; name another output")
    cv2.setNumThreads(1)
    with ExitStack() as stack:
        videos = [stack.enter_context(Video(path)) for path in paths]

        def frames(index: int) -> Iterator[Frame]:
            detector, video = (
                load_detector(settings, settings.max_people, settings.search),
                videos[index],
            )
            write = (
                stack.enter_context(video_writer(overlays[index], video.rate)) if overlays else None
            )
            for seconds, bgr in video:
                rgb: Array = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
                frame, rgb = watch(
                    detector, rgb, names[index], round(seconds * SECOND), settings.rotation
                )
                if write:
                    write(overlay(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), frame))
                yield frame

        merged = heapq.merge(*map(frames, range(len(videos))), key=lambda frame: frame.stamp)
        bar = tqdm(merged, total=sum(round(v.duration * v.rate) for v in videos), unit="frame")
        write_lines(arguments.output, (keypoint_line(frame, frame.stamp) for frame in bar))
    print(f"{arguments.output}: cameras {', '.join(names)}", file=sys.stderr)


def _names(paths: list[Path]) -> list[str]:
    """Each file's name, with a number where two share one."""
    stems = [path.stem[:56] for path in paths]
    return [
        stem if stems.count(stem) == 1 else f"{stem}#{index}" for index, stem in enumerate(stems, 1)
    ]
