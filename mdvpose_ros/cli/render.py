"""`mdvpose render`."""

from __future__ import annotations

import sys
from argparse import Namespace
from itertools import chain

from tqdm import tqdm

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.video import write_video
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.render import movie
from mdvpose_ros.render.wall import Wall
from mdvpose_ros.results.files import read_result


def main(arguments: Namespace) -> None:
    result, output = arguments.result, arguments.output
    moments, request = read_result(result), Request.of_command(vars(arguments))
    request.protect([output], result)
    if not (first := next(moments, None)):
        raise InputError(f"{result} holds no skeletons")
    with Inputs(request, shown=True) as inputs:
        wall = Wall(movie.camera_sizes(inputs.sources))
    with Inputs(request, shown=True) as inputs:
        pictures = movie.pictures(chain([first], moments), inputs.sources, wall)
        write_video(output, tqdm(pictures, unit=" pictures", leave=False, disable=None), movie.RATE)
    print(f"Wrote {output}", file=sys.stderr)
