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
        """Centre (B, Q, 3) and its sigma (B, Q, 2), from past `centres` (B, T, 3).

        `bias` (B, Q, FITS, T) weighs those, and each query leads them by `leads` (B, Q, 1, T).
        """
        spread, view_from_camera = view(features)
        seen = view_from_camera @ centres[:, None].mT
        apparent = (seen * seen).sum(-2, True).sqrt() * spread[..., None]
        path = torch.cat([seen[..., :2, :] / apparent, (apparent / self.SPREAD_M).log()], -2)
        path = (path - guess[..., None]).clamp(-8, 8).mT
        weights = bias.softmax(-1)
        mean_lead = (weights * leads).sum(-1, True)
        offsets = leads - mean_lead
        moments = weights * offsets
        slope = moments @ path / ((moments * offsets).sum(-1, True) + 1e-4)
        fits = weights @ path - slope * mean_lead
        evidence = torch.cat([5 * fits, 0.5 * slope], -1).asinh().flatten(-2)
        out = self.head(functional.silu(self.judge(torch.cat([controls, evidence], -1))))
        shift, doubt, trust = out.split([3, 2, 3 * self.FITS], -1)
        refined = guess + (trust.unflatten(-1, (self.FITS, 3)) * fits).sum(-2, False) + 0.1 * shift
        return place(refined, spread, view_from_camera), (doubt - 3).exp() + 1e-3


def view(features: Tensor) -> tuple[Tensor, Tensor]:
    """The spread (..., 1) and view_from_camera (..., 3, 3) of frames."""
    rotation = features[..., feature.ROTATION :].unflatten(-1, (3, 3))
    return features[..., feature.SPREAD, None], rotation


def place(coordinates: Tensor, spread: Tensor, view_from_camera: Tensor) -> Tensor:
    """Anchor coordinates (..., 3) to metres in the optical frame."""
    across, log_range = coordinates.split([2, 1], -1)
    across = across * spread
    length = ((across * across).sum(-1, True) + 1).sqrt()
    depth = Trajectory.SPREAD_M * log_range.exp() / (spread * length)
    return (torch.cat([across * depth, depth], -1)[..., None] * view_from_camera).sum(-2, False)
