"""`mdvpose simulate`."""

from __future__ import annotations

from argparse import Namespace

import numpy as np

from mdvpose_ros.errors import InputError
from mdvpose_ros.io import streams
from mdvpose_ros.io.atomic import replacing
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.sim import scenes

MAX_SECONDS = 600


def main(arguments: Namespace) -> None:
    if not 1 <= arguments.seconds <= MAX_SECONDS or arguments.seed < 0:
        raise InputError(f"--seconds must be from 1 to {MAX_SECONDS}, and --seed at least 0")
    rng = np.random.default_rng(arguments.seed)
    stage = scenes.SCENES[arguments.scene](arguments.seconds, rng)
    if arguments.calibration:
        scenes.calibrate(stage, arguments.calibration)
    output = arguments.output
    write_lines(output, (streams.keypoint_line(*pair) for pair in stage.record(rng)))
    truth = output.with_name(output.name.removesuffix(".gz").removesuffix(".jsonl") + ".truth.npz")
    with replacing(truth) as temporary:
        np.savez_compressed(temporary, **stage.truth())  # type: ignore[arg-type]
    print(f"Wrote {output} and {truth}")
