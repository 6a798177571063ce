"""From settings to a running lifter."""

from __future__ import annotations

import torch

from mdvpose_ros.lift import weights
from mdvpose_ros.lift.devices import choose_device, has_bfloat16
from mdvpose_ros.lift.lifter import Lifter
from mdvpose_ros.lift.streaming import StreamingLifter
from mdvpose_ros.lift.streaming_network import StreamingNetwork
from mdvpose_ros.lift.windowed import WindowedLifter
from mdvpose_ros.settings import LiftSettings


def load_lifter(settings: LiftSettings) -> Lifter:
    device = choose_device(settings.device)
    torch.set_num_threads(settings.threads)
    network = weights.load(settings.weights, settings.convention)
    if isinstance(network, StreamingNetwork):
        if device.type == "cpu" and has_bfloat16(device):
            network.halve()
        return StreamingLifter(network, device)
    return WindowedLifter(network, device)
