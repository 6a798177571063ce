"""The paper's backbone (section 3.2): the dual-stream transformer of MotionBERT.

Parameter names are those of MotionBERT's checkpoints.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

MAX_FRAMES = 243
HEADS = 8


def _norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=1e-6)


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        """Attend along N of (B, M, N, C)."""
        rows = x.to(self.qkv.weight.dtype, memory_format=torch.contiguous_format).flatten(0, 1)
        q, k, v = self.qkv(rows).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v)
        return self.proj(mixed.transpose(1, 2).reshape(x.shape))


class _Perceptron(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(functional.gelu(self.fc1(x.to(self.fc1.weight.dtype))))


class _Block(nn.Module):
    """Attention across joints (equation 2) and across frames (equation 3), in either order."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm1_s, self.norm2_s, self.norm1_t, self.norm2_t = (_norm(width) for _ in range(4))
        self.attn_s, self.attn_t = _Attention(width), _Attention(width)
        self.mlp_s, self.mlp_t = _Perceptron(width, hidden), _Perceptron(width, hidden)

    def forward(self, x: Tensor, order: str) -> Tensor:
        for axis in order:
            if axis == "s":
                x = x + self.attn_s(self.norm1_s(x))
                x = x + self.mlp_s(self.norm2_s(x))
            else:
                x = x + self.attn_t(self.norm1_t(x).transpose(1, 2)).transpose(1, 2)
                x = x + self.mlp_t(self.norm2_t(x))
        return x


class DSTformer(nn.Module):
    def __init__(self, width: int, hidden: int, depth: int, representation: int) -> None:
        super().__init__()
        self.joints_embed = nn.Linear(3, width)
        self.pos_embed = nn.Parameter(torch.empty(1, 17, width))
        self.temp_embed = nn.Parameter(torch.empty(1, MAX_FRAMES, 1, width))
        self.blocks_st = nn.ModuleList(_Block(width, hidden) for _ in range(depth))
        self.blocks_ts = nn.ModuleList(_Block(width, hidden) for _ in range(depth))
        self.ts_attn = nn.ModuleList(nn.Linear(2 * width, 2) for _ in range(depth))
        self.norm = _norm(width)
        self.pre_logits = nn.ModuleDict({"fc": nn.Linear(width, representation)})
        self.head = nn.Linear(representation, 3)
        for name, parameter in self.named_parameters():
            if name.startswith("ts_attn"):  # both streams start with equal say
                nn.init.constant_(parameter, 0.5 if name.endswith("bias") else 0)
            elif parameter.ndim > 1:
                nn.init.trunc_normal_(parameter, std=0.02)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)

    def halve(self) -> None:
        """Keep the blocks' products in float16. Their sums and norms stay float32."""
        for module in self.modules():
            if isinstance(module, _Attention | _Perceptron):
                module.half()

    def forward(self, keypoints: Tensor) -> Tensor:
        """(B, T, 17, 3) of x, y and confidence to (B, T, 17, 3). Every frame sees every other."""
        x = self.joints_embed(keypoints) + self.pos_embed + self.temp_embed[:, : keypoints.shape[1]]
        for st, ts, judge in zip(self.blocks_st, self.blocks_ts, self.ts_attn, strict=True):
            first, second = st(x, "st"), ts(x, "ts")
            share = judge(torch.cat([first, second], -1)).softmax(-1)  # equation 1
            x = share[..., :1] * first + share[..., 1:] * second
        return self.head(self.pre_logits["fc"](self.norm(x)).tanh())
