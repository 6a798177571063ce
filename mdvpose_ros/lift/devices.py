"""Choosing where networks run."""

from __future__ import annotations

import torch

from mdvpose_ros.errors import InputError
from mdvpose_ros.settings import LiftSettings


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA where there is one. Asking for CUDA never falls back to the CPU."""
    name = LiftSettings.parse({"device": name}, "").device
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        found = f"finds {torch.cuda.device_count()} GPUs" if torch.version.cuda else "has no CUDA"
        raise InputError(
            f"device {name} was asked for, but torch {torch.__version__} {found}; use auto or cpu"
        )
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware does bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
