"""The streaming network on a CPU, in ONNX Runtime, whose small steps cost far less than torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import llvmlite.binding
import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.lift import features as feature
from mdvpose_ros.lift.memory import SLOTS
from mdvpose_ros.lift.streaming import PLACES
from mdvpose_ros.numerics.quiet_onnx import onnxruntime

if TYPE_CHECKING:
    from mdvpose_ros.lift.streaming_network import StreamingNetwork

CHUNK = 256  # rows at once, which bounds memory
_TABLES = ("tokens", "keys", "centres")


class Graphs(NamedTuple):
    """The streaming network's methods of these names, in ONNX."""

    encode: bytes
    answer: bytes


class OnnxEngine:
    def __init__(self, graphs: Graphs, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # rest between ticks
        self._encode, self._answer = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            for graph in graphs
        )
        self._tables = {
            name: np.zeros((PLACES, output.shape[1]), np.float32)
            for name, output in zip(_TABLES, self._encode.get_outputs(), strict=True)
        }

    def step(self, frames: Array, new: Array, queries: Array) -> Array:
        for start in range(0, len(new), CHUNK):
            places = new[start : start + CHUNK]
            encoded = self._encode.run(None, {"frames": frames.take(places, 0)})
            for table, part in zip(self._tables.values(), encoded, strict=True):
                table[places] = part
        tables = {"frames": frames, **self._tables}
        chunks = (queries[start : start + CHUNK] for start in range(0, len(queries), CHUNK))
        return np.concatenate([self._answer.run(None, {"queries": q, **tables})[0] for q in chunks])


def has_byte_products() -> bool:
    """Whether this CPU sums products of bytes in 32 bits. Older ones clip them at 16."""
    features = llvmlite.binding.get_host_cpu_features()
    return bool(features.get("avx512vnni") or features.get("avxvnni"))


def export_graphs(network: StreamingNetwork, in_bytes: bool) -> Graphs:
    """With `in_bytes`, the decoder's wide products are in 8 bits."""
    import torch

    from mdvpose_ros.lift.onnx_export import export

    # No later layer makes up for the rounding of the last, which would double the whole error.
    wide = [*network.recalls.parameters(), *network.decoder.parameters()][:-1]
    frames = {"frames": torch.ones(2, feature.WIDTH)}
    tables = dict(zip(_TABLES, network.encode(frames["frames"]), strict=True))
    asked = {"queries": torch.ones(2, 3 * SLOTS)} | frames | tables
    return Graphs(export(network.encode, frames), export(network.answer, asked, wide * in_bytes))
