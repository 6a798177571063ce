"""The default lifter: a causal transformer that can be asked for the pose at any time.

It follows the ideas of MBTI (Huh et al., ICCV 2025); the details are this project's own. Each
frame is encoded once. A query blends a mask token with the token of its anchor frame, then
attends to remembered frames through a learned function of their distance in seconds.
"""

from __future__ import annotations

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from mdvpose_ros.lift import features as feature
from mdvpose_ros.lift.memory import attention, remembered
from mdvpose_ros.lift.sequences import MIN_KEYPOINTS, Estimate, Sequences
from mdvpose_ros.lift.trajectory import Trajectory, place
from mdvpose_ros.schema import Schema

HEADS = 4
MEMORY = 64  # channels kept per frame; they serve as key and value for every head and layer


class StreamingConfig(Schema):
    kind: Literal["streaming"] = "streaming"
    width: int = Field(256, ge=16, le=2048)
    hidden: int = Field(512, ge=16, le=8192)
    depth: int = Field(5, ge=1, le=32)
    attention_layers: int = Field(2, ge=1, le=32)
    # "index" pretends that frames come at 30 Hz. It exists to measure what real time is worth.
    positions: Literal["seconds", "index"] = "seconds"


class GatedLayer(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, 2 * hidden)
        self.reduce = nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.reduce.weight)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.expand(functional.layer_norm(x, x.shape[-1:])).chunk(2, -1)
        return x + self.reduce(functional.silu(gate) * value)


class Recall(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, HEADS * MEMORY, bias=False)
        self.reduce = nn.Linear(HEADS * MEMORY, width, bias=False)
        nn.init.zeros_(self.reduce.weight)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        """Queries (B, Q, C), memory (B, T, MEMORY) and attention bias (B, Q * HEADS, T)."""
        query = self.query(functional.layer_norm(x, x.shape[-1:])).view(x.shape[0], -1, MEMORY)
        with torch.autocast(x.device.type, enabled=False):  # tiny products are faster in float32
            logits = torch.baddbmm(bias, query.float(), memory.mT, alpha=MEMORY**-0.5)
            recalled = torch.bmm(logits.softmax(-1), memory)
        return x + self.reduce(recalled.view(*x.shape[:2], -1).to(x.dtype))


class StreamingNetwork(nn.Module):
    def __init__(self, config: StreamingConfig) -> None:
        super().__init__()
        self.config = config
        width, layers = config.width, min(config.attention_layers, config.depth)
        self.embed = nn.Linear(feature.LEARNED, width)
        self.encoder = GatedLayer(width, width)
        self.memorize = nn.Linear(width, MEMORY + 3)
        self.clock = nn.Linear(2, 16)
        self.time_bias = nn.Linear(16, layers * HEADS + Trajectory.FITS)
        self.time_token = nn.Linear(16, width + 1)
        self.mask_token = nn.Parameter(torch.zeros(width))
        self.recalls = nn.ModuleList(Recall(width) for _ in range(layers))
        self.decoder = nn.ModuleList(GatedLayer(width, config.hidden) for _ in range(config.depth))
        self.head = nn.Linear(width, 17 * 6 + 2 + Trajectory.CONTROLS)
        self.trajectory = Trajectory()
        with torch.no_grad():
            self.clock.weight.normal_(0, 1.5)
            self.clock.bias.uniform_(-3, 3)
            self.head.weight.mul_(0.1)
            self.head.bias.zero_()

    def halve(self) -> None:
        """Keep the wide layers in bfloat16, in which they are trained. Geometry stays float32."""
        for part in (self.embed, self.encoder, self.memorize, self.recalls, self.decoder):
            part.bfloat16()

    def encode(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Frames (..., WIDTH) to their tokens and their memories (..., MEMORY + 3)."""
        token = self.encoder(
            self.embed(features[..., : feature.LEARNED].to(self.embed.weight.dtype))
        )
        memory = self.memorize(functional.layer_norm(token, token.shape[-1:])).float()
        centre = place(0.1 * memory[..., MEMORY:], features)
        return token, torch.cat([memory[..., :MEMORY], centre], -1)

    def decode(
        self,
        token: Tensor,
        features: Tensor,
        lead: Tensor,
        memory: Tensor,
        leads: Tensor,
        mask: Tensor,
    ) -> Estimate:
        """Answer (B, Q) queries.

        `token` and `features` belong to each query's anchor, which it leads by `lead` (B, Q)
        seconds. `leads` and `mask` (B, Q, T) relate each query to `memory` (B, T, MEMORY + 3).
        """
        with torch.autocast(token.device.type, enabled=False):
            when = self.time_token(self._tell_time(lead)).to(token.dtype)
            bias = 3 * self.time_bias(self._tell_time(leads)) - 2 * leads.abs()[..., None]
            bias = bias.masked_fill(~mask[..., None], -1e4).mT
        blend = (when[..., :1] + 2).sigmoid()
        x = torch.lerp(self.mask_token.to(token.dtype), token, blend) + when[..., 1:]
        keys = memory[..., :MEMORY]
        for index, layer in enumerate(self.decoder):
            if index < len(self.recalls):
                heads = bias[:, :, index * HEADS : (index + 1) * HEADS]
                x = self.recalls[index](x, keys, heads.flatten(1, 2))
            x = layer(x)
        with torch.autocast(token.device.type, enabled=False):
            out = self.head(functional.layer_norm(x.float(), x.shape[-1:]))
            shape, sigma, guess = _pose(out, features, lead)
            centre, centre_sigma = self.trajectory(
                guess, out[..., 104:], features, memory[..., MEMORY:], leads, bias
            )
        return Estimate(shape, sigma, centre, centre_sigma)

    def _tell_time(self, seconds: Tensor) -> Tensor:
        """The implicit position encoding: (...) seconds to (..., 16)."""
        scales = torch.stack([0.5 * torch.asinh(seconds * 40), torch.tanh(seconds * 20)], -1)
        return self.clock(scales).sin()

    def forward(self, sequences: Sequences) -> Estimate:
        """Lift whole sequences at once. `StreamingLifter` gives the same, frame by frame."""
        present = (sequences.scores > 0).sum(-1) >= MIN_KEYPOINTS
        rows = np.arange(len(present))[:, None]
        order = np.argsort(~present, axis=1, kind="stable")
        newest = np.maximum(present.cumsum(1)[rows, sequences.newest] - 1, 0)
        times, queries = sequences.times[rows, order], sequences.queries
        if self.config.positions == "index":
            times = np.broadcast_to(np.arange(times.shape[1]) / 30, times.shape)
            queries = newest / 30
        described = feature.describe(
            sequences.rays, sequences.scores, sequences.calibrated[:, None], sequences.up
        )[rows, order]
        seconds = np.diff(times, prepend=times[:, :1] - feature.NO_PREVIOUS_S)
        feature.add_motion(described, np.roll(described, 1, axis=1), seconds)
        leads = (queries[..., None] - times[:, None]).astype(np.float32)
        mask, anchor = attention(leads, remembered(times, newest))
        arrays = (described, leads, mask, anchor)
        return self.lift(*(torch.as_tensor(a, device=self.mask_token.device) for a in arrays))

    def lift(self, features: Tensor, leads: Tensor, mask: Tensor, anchor: Tensor) -> Estimate:
        """The part of `forward` that runs on the device."""
        token, memory = self.encode(features)
        anchor = anchor[..., None]
        token, features = (x.take_along_dim(anchor, 1) for x in (token, features))
        return self.decode(token, features, leads.gather(2, anchor)[..., 0], memory, leads, mask)


def _pose(out: Tensor, features: Tensor, lead: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Shape, sigma and a first guess at the centre. The head corrects the observed points."""
    joint = out[..., :102].unflatten(-1, (17, 6))
    points, step = (features[..., s].unflatten(-1, (17, 2)) for s in (feature.JOINTS, feature.STEP))
    between = (lead[..., None] / features[..., feature.SECONDS]).clamp(-1, 0)[..., None]
    points = points + (between + joint[..., 3:4]) * step + 0.3 * joint[..., :2]
    middle = points.mean(-2, keepdim=True)
    depth = joint[..., 2:3]
    log_size, calibrated = 0.3 * out[..., 102:103], features[..., feature.LENS][..., :1] > 0
    guessed = 0.4 * (out[..., 103:104] - 1.5).sigmoid()
    perspective = torch.where(calibrated, features[..., feature.SPREAD], guessed)[..., None]
    shape = torch.cat([(points - middle) * (1 + perspective * depth), depth], -1)
    shape = Trajectory.SPREAD_M * log_size.exp()[..., None] * (shape - shape.mean(-2, True))
    sigma = (joint[..., 4:] - 2.8).exp() + 3e-4
    return shape, sigma, torch.cat([middle[..., 0, :], log_size], -1)
