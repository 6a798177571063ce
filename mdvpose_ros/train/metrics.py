"""Pose errors as the literature reports them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from mdvpose_ros.errors import InputError
from mdvpose_ros.lift.weights import Network
from mdvpose_ros.train.batch import Batch
from mdvpose_ros.train.losses import align, length


def errors(pose: Tensor, truth: Tensor) -> dict[str, Tensor]:
    """Millimetres (...) between poses (..., 17, 3): as they are, scaled, and fully aligned."""
    pose, truth = pose - pose[..., :1, :], truth - truth[..., :1, :]
    scale = (pose * truth).sum((-1, -2), True) / (pose.square().sum((-1, -2), True) + 1e-12)
    forms = {"mpjpe_mm": pose, "n_mpjpe_mm": scale * pose, "p_mpjpe_mm": align(pose, truth)}
    return {name: 1000 * length(form - truth).mean(-1) for name, form in forms.items()}


@torch.no_grad()
def score(network: Network, batches: Iterable[Batch]) -> dict[str, float]:
    """Mean single-view errors over every valid query."""
    network.eval()
    found: dict[str, list[float]] = {}
    for batch in batches:
        if batch.shape is None:
            raise InputError("these data have no 3D labels to score against")
        pose = network(batch.sequences).shape.cpu()
        for name, error in errors(pose, torch.as_tensor(batch.shape).float()).items():
            found.setdefault(name, []).extend(error.numpy()[batch.valid].tolist())
    return {name: round(float(np.mean(values)), 2) for name, values in found.items()}
