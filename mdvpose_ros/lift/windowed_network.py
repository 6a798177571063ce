"""The DSTformer behind the same interface as the streaming network."""

from __future__ import annotations

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from mdvpose_ros import skeleton
from mdvpose_ros.arrays import Array
from mdvpose_ros.lift import conventions
from mdvpose_ros.lift.dstformer import HEADS, MAX_FRAMES, DSTformer
from mdvpose_ros.lift.features import face_person
from mdvpose_ros.lift.sequences import Estimate, Sequences
from mdvpose_ros.schema import Schema

# The DSTformer states no uncertainty, so these stand in. Metres, and a share of the range.
SIGMA_ACROSS, SIGMA_ALONG, SIGMA_UNSEEN, SIGMA_CENTRE = 0.025, 0.07, 0.15, (0.05, 0.08)


class DSTformerConfig(Schema):
    """The defaults are the full size. The lite size has `width: 256`."""

    kind: Literal["dstformer"]
    width: int = Field(512, ge=HEADS, le=2048, multiple_of=HEADS)
    hidden: int = Field(1024, ge=8, le=8192)
    depth: int = Field(5, ge=1, le=32)
    representation: int = Field(512, ge=8, le=8192)
    convention: conventions.Name = "native"
    flip_test: bool = True
    rate: float = Field(30, gt=0, le=1000)  # of the window at run time, Hz
    window: int = Field(27, ge=1, le=MAX_FRAMES)


class WindowedNetwork(nn.Module):
    def __init__(self, config: DSTformerConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = DSTformer(config.width, config.hidden, config.depth, config.representation)

    def forward(self, sequences: Sequences) -> Estimate:
        """Lift evenly spaced frames. The queries must be those frames."""
        name, scores = self.config.convention, sequences.scores
        points, spread, camera_from_view = face_person(sequences.rays, scores)
        if name == "native":
            shape = self._run(conventions.motionbert_joints(points, scores))
        else:
            keypoints = sequences.h36m
            if keypoints is None:
                keypoints = conventions.motionbert_joints(sequences.pixels, scores)
            out = self._run(conventions.normalise(name, keypoints, sequences.size))
            shape = self._to_view(out, self._send(camera_from_view))
        shape = shape - shape.mean(-2, keepdim=True)
        weights = scores[..., skeleton.COCO_LIMBS]
        local = _place(
            shape.detach()[..., skeleton.LIMBS, :2],
            self._send((points * spread[..., None])[..., skeleton.COCO_LIMBS, :]),
            self._send(weights + 1e-6),
        )
        centre = (self._send(camera_from_view) * local[..., None, :]).sum(-1)
        sigma = np.tile([SIGMA_ACROSS, SIGMA_ALONG], (*scores.shape, 1))
        sigma[..., skeleton.LIMBS, :] += SIGMA_UNSEEN * (weights == 0)[..., None]
        centre_sigma = centre.new_tensor(SIGMA_CENTRE).expand(*centre.shape[:-1], 2)
        return Estimate(shape, self._send(sigma), centre, centre_sigma)

    def _run(self, keypoints: Array) -> Tensor:
        x = self._send(keypoints)
        if self.training or not self.config.flip_test:
            return self.backbone(x).float()
        plain, flipped = self.backbone(torch.cat([x, _flip(x)])).float().chunk(2)
        return (plain + _flip(flipped)) / 2

    def _to_view(self, out: Tensor, camera_from_view: Tensor) -> Tensor:
        """Another project's output as our joints, in metres, in the view frame."""
        with torch.autocast(out.device.type, enabled=False):
            joints = self._send(conventions.JOINTS_FROM_MOTIONBERT) @ out
            joints = joints - joints.mean(-2, keepdim=True)
            if self.config.convention == "mdvpose_ski":  # metres already, along the camera's axes
                return joints @ camera_from_view
            # x and y are image coordinates, so depth runs along the line of sight, not along z.
            sight = camera_from_view[..., None, :, 2]
            flat = torch.nn.functional.pad(joints[..., :2], (0, 1))
            joints = flat + joints[..., 2:] * sight / sight[..., 2:].clamp(min=0.2)
            bones = (joints - joints[..., skeleton.PARENTS, :]).square().sum(-1).add(1e-12).sqrt()
            height = bones @ self._send(skeleton.HEIGHT_FROM_BONES)
            return joints @ camera_from_view * (skeleton.STANDARD_HEIGHT / height)[..., None, None]

    def _send(self, array: Array) -> Tensor:
        like = self.backbone.pos_embed
        return torch.as_tensor(array, dtype=like.dtype, device=like.device)


def _flip(joints: Tensor) -> Tensor:
    return joints[..., skeleton.MIRROR, :] * joints.new_tensor([-1, 1, 1])


def _place(shape: Tensor, points: Tensor, weights: Tensor) -> Tensor:
    """The centre (..., 3) at which `shape` (..., J, 2) in metres looks like `points`."""
    weights = (weights / weights.sum(-1, keepdim=True))[..., None]
    shape_mean, points_mean = ((weights * x).sum(-2, keepdim=True) for x in (shape, points))
    metres, radians = (
        (weights * x.square()).sum((-1, -2)) + 1e-9
        for x in (shape - shape_mean, points - points_mean)
    )
    distance = (metres / radians).sqrt()[..., None]
    return torch.cat([points_mean[..., 0, :] * distance - shape_mean[..., 0, :], distance], -1)
