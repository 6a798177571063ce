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
from mdvpose_ros.lift.estimate import Estimate
from mdvpose_ros.lift.memory import SLOTS, attention
from mdvpose_ros.lift.sequences import Sequences, present
from mdvpose_ros.lift.trajectory import Trajectory, place, view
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
        normal = _norm(x)
        halves = zip(self.expand.weight.chunk(2), self.expand.bias.chunk(2), strict=True)
        gate, value = (functional.linear(normal, *half) for half in halves)  # spares a copy
        return x + self.reduce(functional.silu(gate) * value)


class Recall(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, HEADS * MEMORY, bias=False)
        self.reduce = nn.Linear(HEADS * MEMORY, width, bias=False)
        nn.init.zeros_(self.reduce.weight)

    def forward(self, x: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """Queries (B, Q, C), keys (B, T, MEMORY) and attention bias (B, Q * HEADS, T)."""
        query = self.query(_norm(x)).reshape(len(x), -1, MEMORY)
        with torch.autocast(x.device.type, enabled=False):  # tiny products are faster in float32
            logits = torch.baddbmm(bias, query.float(), keys.mT, alpha=MEMORY**-0.5)
            recalled = logits.softmax(-1) @ keys
        return x + self.reduce(recalled.reshape(*x.shape[:2], -1).to(x.dtype))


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
        """Keep the wide layers in float16, in which they are stored. Geometry stays float32."""
        for part in (self.embed, self.encoder, self.memorize, self.recalls, self.decoder):
            part.half()

    def encode(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Frames (..., WIDTH) to their tokens, keys (..., MEMORY) and centres (..., 3)."""
        learned = features[..., : feature.LEARNED].to(self.embed.weight.dtype)
        token = self.encoder(self.embed(learned))
        keys, centre = self.memorize(_norm(token)).float().split([MEMORY, 3], -1)
        return token, keys, place(0.1 * centre, *view(features))

    def decode(
        self,
        token: Tensor,
        features: Tensor,
        lead: Tensor,
        keys: Tensor,
        centres: Tensor,
        leads: Tensor,
        mask: Tensor,
    ) -> Estimate:
        """Answer (B, Q) queries.

        `token` and `features` belong to each query's anchor, which it leads by `lead` (B, Q, 1)
        seconds. `leads` and `mask` (B, Q, T) relate each query to the (B, T) keys and centres.
        """
        with torch.autocast(token.device.type, enabled=False):
            clock = self._tell_time(torch.cat([lead, leads], -1))
            when = self.time_token(clock[..., 0, :]).to(token.dtype)
            fading = torch.where(mask, -2 * leads.abs(), -1e4)[..., None, :]
            bias = 3 * self.time_bias(clock[..., 1:, :]).mT + fading
        *heads, fits = bias.split([HEADS] * len(self.recalls) + [Trajectory.FITS], -2)
        blend = (when[..., :1] + 2).sigmoid()
        x = torch.lerp(self.mask_token.to(token.dtype), token, blend) + when[..., 1:]
        for index, layer in enumerate(self.decoder):
            if index < len(self.recalls):
                x = self.recalls[index](x, keys, heads[index].flatten(1, 2))
            x = layer(x)
        with torch.autocast(token.device.type, enabled=False):
            out = self.head(_norm(x.float()))
            shape, sigma, guess = _pose(out, features, lead)
            centre, centre_sigma = self.trajectory(
                guess, out[..., 104:], features, centres, leads[..., None, :], fits
            )
        return Estimate(shape, sigma, centre, centre_sigma)

    def _tell_time(self, seconds: Tensor) -> Tensor:
        """The implicit position encoding: (...) seconds to (..., 16)."""
        scales = 0.5 * (seconds * 40).asinh(), (seconds * 20).tanh()
        return self.clock(torch.cat([scale[..., None] for scale in scales], -1)).sin()

    def forward(self, sequences: Sequences) -> Estimate:
        """Lift whole sequences at once. `StreamingLifter` gives the same, frame by frame."""
        there = present(sequences.scores)
        rows = np.arange(len(there))[:, None]
        order = np.argsort(~there, axis=1, kind="stable")
        newest = np.maximum(there.cumsum(1)[rows, sequences.newest] - 1, 0)
        times, queries = sequences.times[rows, order], sequences.queries
        if self.config.positions == "index":
            times = np.broadcast_to(np.arange(times.shape[1]) / 30, times.shape)
            queries = newest / 30
        rays, scores, up = (
            a[rows, order] for a in (sequences.rays, sequences.scores, sequences.up)
        )
        described = feature.describe_sequences(rays, scores, sequences.calibrated, up, times)
        leads = (queries[..., None] - times[:, None]).astype(np.float32)
        mask, anchor = attention(times, queries, newest)
        arrays = (described, leads, mask, anchor)
        return self.lift(*(torch.as_tensor(a, device=self.mask_token.device) for a in arrays))

    def lift(self, features: Tensor, leads: Tensor, mask: Tensor, anchor: Tensor) -> Estimate:
        """The part of `forward` that runs on the device."""
        token, keys, centres = self.encode(features)
        anchor = anchor[..., None]
        token, features = (x.take_along_dim(anchor, 1) for x in (token, features))
        return self.decode(token, features, leads.gather(2, anchor), keys, centres, leads, mask)

    def answer(
        self, queries: Tensor, frames: Tensor, tokens: Tensor, keys: Tensor, centres: Tensor
    ) -> Tensor:
        """The second half of `Engine.step`, from tables of frames and what `encode` gave."""
        places, leads, mask = queries.split([SLOTS] * 3, -1)
        places, leads, mask = places.long(), leads[:, None], mask[:, None] > 0
        anchor = places[:, :1]
        past = keys[places], centres[places], leads, mask
        estimate = self.decode(tokens[anchor], frames[anchor], leads[..., :1], *past)
        return estimate.packed().flatten(1)


def _norm(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def _pose(out: Tensor, features: Tensor, lead: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Shape, sigma and a first guess at the centre. The head corrects the observed points."""
    # Joints go along the last axis, where sums and products vectorise.
    shift, depth, slide, doubt = out[..., :102].unflatten(-1, (17, 6)).mT.split([2, 1, 1, 2], -2)
    seen = features[..., feature.JOINTS : feature.SECONDS].unflatten(-1, (4, 17))
    points, step = seen.split([2, 2], -2)
    between = (lead / features[..., feature.SECONDS, None]).clamp(-1, 0)[..., None]
    points = points + (between + slide) * step + 0.3 * shift
    middle = points.mean(-1, True)
    log_size, calibrated = 0.3 * out[..., 102:103], features[..., feature.CALIBRATED, None] > 0
    guessed = 0.4 * (out[..., 103:104] - 1.5).sigmoid()
    perspective = torch.where(calibrated, features[..., feature.SPREAD, None], guessed)[..., None]
    shape = torch.cat([(points - middle) * (1 + perspective * depth), depth], -2)
    shape = Trajectory.SPREAD_M * log_size.exp()[..., None] * (shape - shape.mean(-1, True))
    sigma = (doubt - 2.8).exp() + 3e-4
    return shape.mT, sigma.mT, torch.cat([middle.flatten(-2), log_size], -1)
