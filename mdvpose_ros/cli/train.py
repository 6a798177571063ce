"""`mdvpose train`."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from pathlib import Path

from mdvpose_ros.lift.devices import choose_device
from mdvpose_ros.train.config import TrainConfig
from mdvpose_ros.train.trainer import train


def main(arguments: Namespace) -> None:
    config = TrainConfig.load(arguments.config).overridden(arguments.data, arguments.weights)
    output = arguments.output or Path("runs") / arguments.config.stem
    rows = train(config, output, choose_device(arguments.device or "auto"))
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps({"weights": str(output / "weights.safetensors"), **rows[-1]}))
