"""`mdvpose evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace

from mdvpose_ros.errors import InputError
from mdvpose_ros.lift import weights
from mdvpose_ros.lift.devices import choose_device
from mdvpose_ros.train import datasets, metrics
from mdvpose_ros.train.config import TrainConfig


def main(arguments: Namespace) -> None:
    config = TrainConfig.load(arguments.input).overridden(arguments.data, arguments.weights)
    network = weights.load(config.weights, config.convention)
    network.to(choose_device(arguments.device or "auto"))
    if not (items := datasets.read(config.data)[arguments.split]):
        raise InputError(f"{config.data.path} has no {arguments.split} split")
    datasets.check(config.sampling, network)
    figures = metrics.score(network, datasets.for_scoring(items, config.sampling))
    print(json.dumps({"weights": config.weights or "shipped", "split": arguments.split, **figures}))
