"""`mdvpose process`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator

from threadpoolctl import threadpool_limits

from mdvpose_ros.frame import Frame
from mdvpose_ros.io.lines import line_writer
from mdvpose_ros.io.streams import keypoint_line
from mdvpose_ros.io.video import cv2
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.recordings.run import Run
from mdvpose_ros.results.files import result_writer
from mdvpose_ros.results.trc import companions

Arrivals = Iterable[tuple[Frame, int]]


def main(arguments: Namespace) -> None:
    request, outputs = Request.of_command(vars(arguments)), arguments.output
    request.protect([*outputs, *filter(None, [arguments.keypoints])])
    with Inputs(request) as inputs:
        enter, rate = inputs.enter_context, request.rig.rate
        writers = [enter(result_writer(path, rate)) for path in outputs]
        frames: Arrivals = inputs.frames()
        if arguments.keypoints:
            frames = _saved(frames, enter(line_writer(arguments.keypoints)))
        run = Run(request)
        # The matrices are small: a pool of threads for them only fights the other work.
        enter(threadpool_limits(1, "blas"))
        cv2.setNumThreads(1)
        for scene in run.scenes(frames):
            for write in writers:
                write(scene)
    lines = run.summary()
    for path in outputs:
        if path.suffix.lower() == ".trc" and (others := companions(path)):
            names = ", ".join(other.name for other in others[:8]) + ", ..." * (len(others) > 8)
            lines.append(f"{path} has the person who is seen best; the others are in {names}")
    print(f"{', '.join(map(str, outputs))}: " + "\n  ".join(lines), file=sys.stderr)


def _saved(arrivals: Arrivals, write: Callable[[str], object]) -> Iterator[tuple[Frame, int]]:
    for arrival in arrivals:
        write(keypoint_line(*arrival))
        yield arrival
