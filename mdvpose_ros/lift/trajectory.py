"""The streaming network's last stage: it refines the body's path in the camera's frame."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from mdvpose_ros.lift import features as feature


class Trajectory(nn.Module):
    """Fits lines through the remembered centres, and learns how far to trust each of them.

    It works in anchor coordinates: x and y in the units of the anchor frame's points, and the
    logarithm of the range over the one that the anchor's apparent size suggests.
    """

    FITS = 2  # the clock learns a weighting in time for each
    CONTROLS = 16  # channels that the decoder passes on
    SPREAD_M = 0.5  # usual spread of a person's keypoints

    def __init__(self) -> None:
        super().__init__()
        self.judge = nn.Linear(self.CONTROLS + 6 * self.FITS, 48)
        self.head = nn.Linear(48, 3 * self.FITS + 5)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(
        self,
        guess: Tensor,
        controls: Tensor,
        features: Tensor,
        centres: Tensor,
        leads: Tensor,
        bias: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Centre (B, Q, 3) and its sigma (B, Q, 2), from past `centres` (B, T, 3)."""
        spread = features[..., None, feature.SPREAD]
        seen = centres[:, None] @ features[..., feature.ROTATION].unflatten(-1, (3, 3))
        distance = torch.linalg.vector_norm(seen, dim=-1, keepdim=True)
        across = seen[..., :2] / (distance * spread)
        path = torch.cat([across, (distance * spread / self.SPREAD_M).log()], -1)
        path = (path - guess[..., None, :]).clamp(-8, 8)
        weights = bias[:, :, -self.FITS :].softmax(-1)
        mean_lead = weights @ leads[..., None]
        offsets = leads[..., None, :] - mean_lead
        moments = weights * offsets
        slope = moments @ path / ((moments * offsets).sum(-1, keepdim=True) + 1e-4)
        fits = weights @ path - slope * mean_lead
        evidence = torch.asinh(torch.cat([5 * fits, 0.5 * slope], -1)).flatten(-2)
        out = self.head(functional.silu(self.judge(torch.cat([controls, evidence], -1))))
        trust = out[..., 5:].unflatten(-1, (self.FITS, 3))
        refined = guess + (trust * fits).sum(-2) + 0.1 * out[..., :3]
        return place(refined, features), (out[..., 3:5] - 3).exp() + 1e-3


def place(coordinates: Tensor, features: Tensor) -> Tensor:
    """Anchor coordinates (..., 3) to metres in the optical frame."""
    spread = features[..., feature.SPREAD]
    direction = functional.pad(coordinates[..., :2] * spread, (0, 1), value=1.0)
    distance = Trajectory.SPREAD_M * coordinates[..., 2:].exp() / spread
    local = direction * (distance / torch.linalg.vector_norm(direction, dim=-1, keepdim=True))
    return (features[..., feature.ROTATION].unflatten(-1, (3, 3)) * local[..., None, :]).sum(-1)
