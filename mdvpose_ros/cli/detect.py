"""`mdvpose detect`."""

from __future__ import annotations

import sys
from argparse import Namespace

from mdvpose_ros.arrays import Array
from mdvpose_ros.detect.overlay import overlay
from mdvpose_ros.frame import Frame
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.io.streams import keypoint_line
from mdvpose_ros.io.video import cv2, video_writer
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request


def main(arguments: Namespace) -> None:
    request = Request.of_command(vars(arguments) | {"model_device": arguments.device})
    cv2.setNumThreads(1)
    with Inputs(request) as inputs:
        folder, rates = arguments.overlays, inputs.rates
        paths = {n: folder / f"{n.replace('/', '_')}.overlay.mp4" for n in rates if folder}
        request.protect([arguments.output, *paths.values()])
        writers = {n: inputs.enter_context(video_writer(p, rates[n])) for n, p in paths.items()}

        def show(frame: Frame, rgb: Array) -> None:
            writers[frame.camera](overlay(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), frame))

        frames = inputs.frames(show if writers else None)
        write_lines(arguments.output, (keypoint_line(*arrival) for arrival in frames))
    title = f"{arguments.output}: cameras {', '.join(rates)}" if rates else str(arguments.output)
    print("\n  ".join([title, *request.remarks()]), file=sys.stderr)
