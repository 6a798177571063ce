"""From a data description to batches, split for training, validation and test."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mdvpose_ros.errors import InputError
from mdvpose_ros.lift.dstformer import MAX_FRAMES
from mdvpose_ros.lift.weights import Network
from mdvpose_ros.lift.windowed_network import WindowedNetwork
from mdvpose_ros.train.batch import Batch, Source
from mdvpose_ros.train.config import Data, TrainConfig
from mdvpose_ros.train.filming import Filming, Sampling
from mdvpose_ros.train.motion import Clip, Motion
from mdvpose_ros.train.takes import Takes

SPLITS = ("train", "validation", "test")


def read(data: Data) -> dict[str, list[Any]]:
    """Each split's clips of motion, or its takes of recorded views."""
    if not data.path:
        raise InputError("no data: set `data.path`, or pass --data")
    if not Path(data.path).exists():
        raise InputError(f"data not found: {data.path}")
    reader = importlib.import_module(f"mdvpose_ros.train.readers.{data.format}")
    try:
        items = list(reader.read(data))
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, OSError, EOFError, BadZipFile) as error:
        raise InputError(f"{data.path} is not laid out as {data.format} data: {error!r}") from None
    for pattern in data.validation + data.test:
        if not any(fnmatch(item.name, pattern) for item in items):
            raise InputError(f"no clip's name matches {pattern!r}, so nothing would be held out")
    splits: dict[str, list[Any]] = {split: [] for split in SPLITS}
    for item in items:
        if item.split not in SPLITS:
            raise InputError(f"{item.name}: split {item.split!r} is not one of {SPLITS}")
        held = [s for s in SPLITS[1:] if any(fnmatch(item.name, p) for p in getattr(data, s))]
        splits[held[-1] if held and item.split != "test" else item.split].append(item)
    return splits


def check(sampling: Sampling, network: Network) -> None:
    if isinstance(network, WindowedNetwork) and (sampling.queries or sampling.frames > MAX_FRAMES):
        raise InputError(
            f"the DSTformer needs `sampling.queries: 0` and at most {MAX_FRAMES} frames"
        )


def for_training(config: TrainConfig, network: Network) -> tuple[Source, list[Batch]]:
    """The source of training batches, and fixed validation batches if there are any."""
    sampling, splits = config.sampling, read(config.data)
    check(sampling, network)
    if not (items := splits["train"]):
        raise InputError(f"{config.data.path} holds no {config.data.format} data to train on")
    validation = splits["validation"]
    if isinstance(items[0], Clip):
        return Filming(Motion(items), sampling), list(for_scoring(validation, sampling, 4))
    if items[0].joints is None:
        if not (config.loss.consensus or config.loss.consistency):
            raise InputError(
                "without 3D labels, set `loss.consensus`, as config/train/adapt.yaml does"
            )
        validation = []
    if sampling.queries:
        raise InputError("recorded takes are learned frame by frame; set `sampling.queries: 0`")
    return Takes(items, sampling), list(for_scoring(validation, sampling))


def for_scoring(items: list[Any], sampling: Sampling, batches: int = 32) -> Iterable[Batch]:
    """All of recorded takes. Motion is filmed, always alike, in `batches` of 64 sequences."""
    if not items or not isinstance(items[0], Clip):
        return Takes(items, sampling).whole()
    plain = sampling.model_copy(update={"augment": False, "views": 1, "frame_masking": 0})
    filming, rng = Filming(Motion(items), plain), np.random.default_rng(0)
    return (filming.sample(64, rng) for _ in range(batches))
