"""Weights files: ours, and the checkpoints of MotionBERT and MDVPose."""

from __future__ import annotations

import json
import pickle
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.torch
import torch
from pydantic import Field

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing
from mdvpose_ros.lift.shipped import find_weights
from mdvpose_ros.lift.streaming_network import StreamingConfig, StreamingNetwork
from mdvpose_ros.lift.windowed_network import DSTformerConfig, WindowedNetwork
from mdvpose_ros.schema import Schema
from mdvpose_ros.settings import Convention

FORMAT_VERSION = 1

Network = StreamingNetwork | WindowedNetwork
NetworkConfig = Annotated[StreamingConfig | DSTformerConfig, Field(discriminator="kind")]


class _Header(Schema):
    config: NetworkConfig


def build(config: StreamingConfig | DSTformerConfig) -> Network:
    if isinstance(config, StreamingConfig):
        return StreamingNetwork(config)
    return WindowedNetwork(config)


def save(network: Network, path: Path, recipe: dict[str, Any]) -> None:
    """Write safetensors, with large tensors in half precision."""
    tensors = {
        name: (tensor.half() if tensor.numel() > 4096 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "config": network.config.model_dump_json(),
        "recipe": json.dumps(recipe),
    }
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, metadata))


def load(path: str | Path = "", convention: Convention = "native") -> Network:
    """Read our weights (the shipped ones by default), or a checkpoint of the named convention."""
    path = find_weights(path)
    config, tensors = _read_ours(path) if convention == "native" else _read_theirs(path, convention)
    network = build(config)
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: tensors do not fit the network: {cause}") from None
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise InputError(f"{path}: some weights are not finite")
    return network.eval()


def _read_ours(path: Path) -> tuple[StreamingConfig | DSTformerConfig, dict[str, torch.Tensor]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        version, config = metadata["format_version"], json.loads(metadata["config"])
    except (safetensors.SafetensorError, KeyError, ValueError):
        raise InputError(
            f"{path}: not mdvpose weights; for a MotionBERT or MDVPose checkpoint, set `convention`"
        ) from None
    if version != str(FORMAT_VERSION):
        raise InputError(f"{path}: weights format {version} needs a newer mdvpose_ros")
    return _Header.parse({"config": config}, str(path)).config, safetensors.torch.load_file(path)


def _read_theirs(
    path: Path, convention: Convention
) -> tuple[DSTformerConfig, dict[str, torch.Tensor]]:
    # Training leaves a NumPy scalar in these files. NumPy 1 and 2 spell its maker differently.
    scalar = np.float64(0).__reduce__()[0]
    allowed: list[Any] = [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    allowed += [np.dtype, *(type(np.dtype(kind)) for kind in ("f4", "f8", "i8"))]
    try:
        with torch.serialization.safe_globals(allowed):
            state = torch.load(path, map_location="cpu", weights_only=True)["model_pos"]
        tensors = {f"backbone.{k.removeprefix('module.')}": v for k, v in state.items()}
        sizes = {
            "width": len(tensors["backbone.norm.bias"]),
            "hidden": len(tensors["backbone.blocks_st.0.mlp_s.fc1.bias"]),
            "depth": sum(name.startswith("backbone.ts_attn.") for name in tensors) // 2,
            "representation": len(tensors["backbone.pre_logits.fc.bias"]),
        }
    except pickle.UnpicklingError:
        raise InputError(f"{path}: refused: it is not a checkpoint of plain tensors") from None
    except (LookupError, TypeError, AttributeError, RuntimeError, EOFError, OSError):
        raise InputError(f"{path}: not a DSTformer checkpoint with `model_pos`") from None
    known = {"kind": "dstformer", "convention": convention, "rate": 50}  # as Human3.6M
    return DSTformerConfig.parse(known | sizes, str(path)), tensors
