"""`mdvpose evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mdvpose_ros.errors import InputError


def main(arguments: Namespace) -> None:
    if arguments.input.suffix.lower() == ".npz":
        raise InputError("name the skeleton stream first, and the truth file after --truth")
    if arguments.truth:
        print(json.dumps(_stream(arguments.input, arguments.truth)))
    elif ".jsonl" in arguments.input.name.lower():
        raise InputError("to score a skeleton stream, give its --truth")
    else:
        print(json.dumps(_lifter(arguments)))


def _stream(path: Path, truth_path: Path) -> dict[str, float]:
    from mdvpose_ros.io.streams import read_skeletons
    from mdvpose_ros.sim.scoring import score

    ticks = list(read_skeletons(path))
    try:
        return score(dict(np.load(truth_path)), ticks)
    except (LookupError, TypeError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{truth_path} is not a truth file for {path}: {error!r}") from None


def _lifter(arguments: Namespace) -> dict[str, Any]:
    from mdvpose_ros.lift import weights
    from mdvpose_ros.lift.devices import choose_device
    from mdvpose_ros.train import datasets, metrics
    from mdvpose_ros.train.config import TrainConfig

    config = TrainConfig.load(arguments.input).overridden(arguments.data, arguments.weights)
    network = weights.load(config.weights, config.convention)
    network.to(choose_device(arguments.device or "auto"))
    if not (items := datasets.read(config.data)[arguments.split]):
        raise InputError(f"{config.data.path} has no {arguments.split} split")
    datasets.check(config.sampling, network)
    figures = metrics.score(network, datasets.for_scoring(items, config.sampling))
    return {"weights": config.weights or "shipped", "split": arguments.split, **figures}
