"""From settings to a running lifter. A CPU that has run these weights before needs no torch."""

from __future__ import annotations

import ctypes

from mdvpose_ros.errors import InputError
from mdvpose_ros.lift.lifter import Lifter
from mdvpose_ros.lift.onnx_cache import GraphCache
from mdvpose_ros.lift.onnx_engine import OnnxEngine, export_graphs, has_byte_products
from mdvpose_ros.lift.shipped import find_weights
from mdvpose_ros.lift.streaming import StreamingLifter
from mdvpose_ros.settings import LiftSettings


def load_lifter(settings: LiftSettings) -> Lifter:
    in_bytes = has_byte_products()
    cache = GraphCache(find_weights(settings.weights), in_bytes)
    if settings.convention == "native" and _on_cpu(settings.device) and (graphs := cache.read()):
        return StreamingLifter(OnnxEngine(graphs, settings.threads))

    import torch

    from mdvpose_ros.lift import weights
    from mdvpose_ros.lift.devices import choose_device
    from mdvpose_ros.lift.torch_engine import TorchEngine
    from mdvpose_ros.lift.windowed import WindowedLifter
    from mdvpose_ros.lift.windowed_network import WindowedNetwork

    device = choose_device(settings.device)
    network = weights.load(settings.weights, settings.convention)
    if device.type == "cuda":
        network.halve()
    if isinstance(network, WindowedNetwork):
        torch.set_num_threads(settings.threads)
        return WindowedLifter(network, device)
    if network.config.positions != "seconds":
        raise InputError("weights with frame-index positions are for `mdvpose evaluate` only")
    if device.type == "cuda":
        return StreamingLifter(TorchEngine(network, device))
    graphs = export_graphs(network, in_bytes)
    cache.write(graphs)
    return StreamingLifter(OnnxEngine(graphs, settings.threads))


def _on_cpu(device: str) -> bool:
    """Whether that is certain without asking torch: no driver, no GPU."""
    if device != "auto":
        return device == "cpu"
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return True
    return False
