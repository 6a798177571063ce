"""The DSTformer behind the same interface as the streaming network."""

from __future__ import annotations

from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import Field
from torch import Tensor, nn

from mdvpose_ros import skeleton
from mdvpose_ros.arrays import Array
from mdvpose_ros.lift import conventions
from mdvpose_ros.lift.dstformer import HEADS, MAX_FRAMES, DSTformer
from mdvpose_ros.lift.estimate import Estimate
from mdvpose_ros.lift.features import face_person
from mdvpose_ros.lift.sequences import Sequences
from mdvpose_ros.schema import Schema
from mdvpose_ros.settings import Convention

# The DSTformer states no uncertainty, so these stand in. They are as in `Estimate`.
SIGMA, SIGMA_UNSEEN, SIGMA_CENTRE = (0.025, 0.07), 0.15, (0.05, 0.08)
# Of a described frame: keypoints, camera_from_view, the limbs' points and weights, unseen joints.
COLUMNS = (17 * 3, 3 * 3, 12 * 2, 12, 17)


class DSTformerConfig(Schema):
    """The defaults are the full size. The lite size has `width: 256`."""

    kind: Literal["dstformer"]
    width: int = Field(512, ge=HEADS, le=2048, multiple_of=HEADS)
    hidden: int = Field(1024, ge=8, le=8192)
    depth: int = Field(5, ge=1, le=32)
    representation: int = Field(512, ge=8, le=8192)
    convention: Convention = "native"
    flip_test: bool = True
    rate: float = Field(30, gt=0, le=1000)  # of the window at run time, Hz
    window: int = Field(27, ge=1, le=MAX_FRAMES)


class WindowedNetwork(nn.Module):
    def __init__(self, config: DSTformerConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = DSTformer(config.width, config.hidden, config.depth, config.representation)
        self._mirror, self._parents = _constant(skeleton.MIRROR), _constant(skeleton.PARENTS)
        self._limbs, self._signs = _constant(skeleton.LIMBS), _constant([-1.0, 1.0, 1.0])
        self._from_motionbert = _constant(conventions.JOINTS_FROM_MOTIONBERT)
        self._height_from_bones = _constant(skeleton.HEIGHT_FROM_BONES.astype(np.float32))
        self._sigma, self._centre_sigma = _constant(SIGMA), _constant(SIGMA_CENTRE)

    def halve(self) -> None:
        self.backbone.halve()

    def forward(self, sequences: Sequences) -> Estimate:
        """Lift evenly spaced frames. The queries must be those frames."""
        return self.lift(torch.as_tensor(self.describe(sequences), device=self._signs.device))

    def describe(self, sequences: Sequences) -> Array:
        """The part of `forward` that runs on the host. It gives (B, T, sum(COLUMNS))."""
        name, scores = self.config.convention, sequences.scores
        points, spread, camera_from_view = face_person(sequences.rays, scores)
        if name == "native":
            keypoints = conventions.motionbert_joints(points, scores)
        else:
            pixels = sequences.h36m
            if pixels is None:
                pixels = conventions.motionbert_joints(sequences.pixels, scores)
            keypoints = conventions.normalise(name, pixels, sequences.size)
        limbs = (points * spread[..., None])[..., skeleton.COCO_LIMBS, :]
        weights, unseen = scores[..., skeleton.COCO_LIMBS], np.zeros_like(scores)
        unseen[..., skeleton.LIMBS] = weights == 0
        parts = keypoints, camera_from_view, limbs, weights + 1e-6, unseen
        return np.concatenate([p.reshape(*scores.shape[:2], -1) for p in parts], -1, dtype="f4")

    def lift(self, described: Tensor) -> Estimate:
        """The part of `forward` that runs on the device."""
        keypoints, rotation, limbs, weights, unseen = described.split(COLUMNS, -1)
        camera_from_view = rotation.unflatten(-1, (3, 3))
        shape = self._run(keypoints.unflatten(-1, (17, 3)))
        if self.config.convention != "native":
            shape = self._to_view(shape, camera_from_view)
        shape = shape - shape.mean(-2, keepdim=True)
        flat = shape.detach().index_select(-2, self._limbs)[..., :2]
        local = _place(flat, limbs.unflatten(-1, (-1, 2)), weights)
        centre = (camera_from_view * local[..., None, :]).sum(-1)
        sigma = self._sigma + SIGMA_UNSEEN * unseen[..., None]
        return Estimate(shape, sigma, centre, self._centre_sigma.expand(*centre.shape[:-1], 2))

    def _run(self, keypoints: Tensor) -> Tensor:
        if self.training or not self.config.flip_test:
            return self.backbone(keypoints).float()
        both = self.backbone(torch.cat([keypoints, self._flip(keypoints)]))
        plain, flipped = both.float().chunk(2)
        return (plain + self._flip(flipped)) / 2

    def _flip(self, joints: Tensor) -> Tensor:
        return joints.index_select(-2, self._mirror) * self._signs

    def _to_view(self, out: Tensor, camera_from_view: Tensor) -> Tensor:
        """Another project's output as our joints, in metres, in the view frame."""
        with torch.autocast(out.device.type, enabled=False):
            joints = self._from_motionbert @ out
            joints = joints - joints.mean(-2, keepdim=True)
            if self.config.convention == "mdvpose_ski":  # metres already, along the camera's axes
                return joints @ camera_from_view
            # x and y are image coordinates, so depth runs along the line of sight, not along z.
            sight = camera_from_view[..., None, :, 2]
            flat = torch.nn.functional.pad(joints[..., :2], (0, 1))
            joints = flat + joints[..., 2:] * sight / sight[..., 2:].clamp(min=0.2)
            bones = joints - joints.index_select(-2, self._parents)
            height = bones.square().sum(-1).add(1e-12).sqrt() @ self._height_from_bones
            return joints @ camera_from_view * (skeleton.STANDARD_HEIGHT / height)[..., None, None]


def _constant(values: ArrayLike) -> Tensor:
    """It moves to the device with the network, since a CUDA graph cannot copy it there."""
    return nn.Buffer(torch.tensor(values), persistent=False)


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
