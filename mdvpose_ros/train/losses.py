"""The losses. Equation numbers are those of the MDVPose paper; its sums are means here."""

from __future__ import annotations

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.lift.estimate import Estimate
from mdvpose_ros.lift.features import face_person
from mdvpose_ros.schema import Schema
from mdvpose_ros.skeleton import COCO_LIMBS, LIMBS, STANDARD_HEIGHT, height
from mdvpose_ros.train.batch import Batch


class LossWeights(Schema):
    position: float = Field(1, ge=0)  # equation 5
    velocity: float = Field(0, ge=0)  # equation 5
    consistency: float = Field(0, ge=0)  # equations 8 to 10
    consensus: float = Field(0, ge=0)  # consistency with the starting weights' fused pose
    reprojection: float = Field(0, ge=0)
    aligned: float = Field(0, ge=0)  # position after a Procrustes alignment
    image_plane: float = Field(0, ge=0)  # position across the line of sight, which fusion trusts
    trajectory: float = Field(0, ge=0)
    uncertainty: float = Field(0, ge=0)
    single_view: float = Field(0.5, ge=0, le=1)  # P1 of the view gate, equation 7


def length(vectors: Tensor) -> Tensor:
    """The norm over the last axis, with a finite gradient at zero."""
    return (vectors.square().sum(-1) + 1e-10).sqrt()


def align(source: Tensor, target: Tensor) -> Tensor:
    """Move `source` (..., J, 3) on to `target` by a similarity without reflection (equation 8).

    The rotation is held constant: the gradient of an SVD is infinite where two singular values
    meet, and at the optimum the squared error does not change with the rotation anyway.
    """
    middle = target.mean(-2, keepdim=True)
    source, target = source - source.mean(-2, keepdim=True), target - middle
    with torch.no_grad():
        u, _, vt = torch.linalg.svd(source.mT @ target)
        u[..., 2] *= torch.linalg.det(u @ vt).sign()[..., None]
    turned = source @ (u @ vt)
    scale = (turned * target).sum((-1, -2), True) / (source.square().sum((-1, -2), True) + 1e-9)
    return scale * turned + middle


def view_gate(present: Array, single_view: float, rng: np.random.Generator) -> Array:
    """Equations 6 and 7: keep one of the `present` (G, V) views, or else any count up to all."""
    most = present.sum(1)
    count = np.where(rng.random(len(most)) < single_view, 1, rng.integers(2, most.clip(2) + 1))
    rank = (rng.random(present.shape) + ~present).argsort(1).argsort(1)
    return present & (rank < count[:, None])


def consistency(shapes: Tensor, valid: Tensor) -> Tensor:
    """Equations 9 and 10 on (G, V, Q, 17, 3). The reference is each moment's first valid view."""
    first = valid.int().argmax(1, keepdim=True)
    reference = shapes.take_along_dim(first[..., None, None], 1)
    others = valid & (torch.arange(valid.shape[1], device=valid.device)[:, None] != first)
    # Shrinking every pose would lower the plain distance, so the reference's size is held.
    size = length(reference.flatten(-2))[..., None]
    distance = length(align(shapes, reference.expand_as(shapes)) - reference)
    return _mean(distance * size.detach() / size, others)


def consensus(shapes: Tensor, taught: Tensor, sigma: Tensor, valid: Tensor) -> Tensor:
    """Consistency with the fusion of the starting weights' poses, in place of the first view.

    Without labels, equation 10 is cheapest to meet by making every pose alike, and a reference
    that learns drifts in depth. Fusion takes each coordinate from the views that saw it, so it is
    a better pose than any one of them.
    """
    parts = [x.transpose(1, 2).flatten(0, 1) for x in (shapes, taught, sigma)]
    valid, order = valid.transpose(1, 2).flatten(0, 1).sort(dim=1, descending=True, stable=True)
    shapes, taught, sigma = (x.take_along_dim(order[..., None, None], 1) for x in parts)
    lifted, spread, present = (x.cpu().numpy() for x in (taught.double(), sigma.double(), valid))
    present = present | (np.arange(present.shape[1]) == 0)
    covariance = spread[..., [0, 0, 1], None] ** 2 * np.eye(3)  # across and along each view's z
    unturned, no = np.tile(np.eye(3), (*present.shape, 1, 1)), np.zeros_like(present)
    fused = procrustes.fuse(procrustes.Views(lifted, covariance, present, unturned, no, no))
    target = fused.shape * (STANDARD_HEIGHT / height(fused.shape).clip(0.1))[:, None, None]
    error = shapes - shapes.new_tensor(target[:, None] @ fused.rotation)
    return _mean(length(error), valid & (valid.sum(1, keepdim=True) > 1))


def reprojection(estimate: Estimate, batch: Batch, valid: Tensor) -> Tensor:
    """Metres between the limb joints and their keypoints' rays. Queries must be the frames."""
    points, spread, _ = face_person(batch.sequences.rays, batch.sequences.scores)
    seen, weights, calibrated = (
        torch.as_tensor(array, device=valid.device).float()
        for array in (
            (points * spread[..., None])[..., COCO_LIMBS, :],
            batch.sequences.scores[..., COCO_LIMBS],
            batch.sequences.calibrated[:, None, None, None],
        )
    )
    shape, distance = estimate.shape[..., LIMBS, :], length(estimate.centre)[..., None, None]
    seen = seen * (1 + calibrated * shape[..., 2:] / distance).detach()
    weights = (weights / (weights.sum(-1, keepdim=True) + 1e-9))[..., None]
    flat, seen = (x - (weights * x).sum(-2, keepdim=True) for x in (shape[..., :2], seen))
    # Keypoints say nothing of size, so both are brought to one that carries no gradient.
    metres, radians = (
        length((weights.sqrt() * x).flatten(-2))[..., None, None] for x in (flat, seen)
    )
    offset = (flat / metres - seen / radians) * metres.detach()
    return _mean((weights[..., 0] * length(offset)).sum(-1, keepdim=True), valid)


def total_loss(
    estimate: Estimate,
    batch: Batch,
    weights: LossWeights,
    rng: np.random.Generator,
    teacher: Estimate | None = None,
) -> tuple[Tensor, dict[str, float]]:
    """Equation 11 with this project's further terms, and the value of each term in use."""
    device, groups = estimate.shape.device, (-1, batch.views)
    gate = view_gate(np.reshape(batch.valid.any(1), groups), weights.single_view, rng)
    valid = torch.as_tensor(batch.valid & gate.reshape(-1, 1), device=device)
    terms = {}
    if weights.consistency:
        shapes = estimate.shape.unflatten(0, groups)
        terms["consistency"] = consistency(shapes, valid.unflatten(0, groups))
    if teacher:
        terms["consensus"] = consensus(
            *(x.unflatten(0, groups) for x in (estimate.shape, teacher.shape, teacher.sigma, valid))
        )
    if weights.reprojection:
        terms["reprojection"] = reprojection(estimate, batch, valid)
    if batch.shape is not None:
        shape, centre = (
            torch.as_tensor(a, device=device).float() for a in (batch.shape, batch.centre)
        )
        error = estimate.shape - shape
        terms["position"] = _mean(length(error), valid)
        terms["velocity"] = _mean(length(error.diff(dim=1)), valid[:, 1:] & valid[:, :-1])
        terms["image_plane"] = _mean(length(error[..., :2]), valid)
        if weights.aligned:
            terms["aligned"] = _mean(length(align(estimate.shape, shape) - shape), valid)
        # Range errors count in proportion, and sideways ones in metres at the true range.
        ratio = (length(estimate.centre) / length(centre))[..., None]
        aside = length(estimate.centre / ratio - centre)
        miss = torch.stack([aside, ratio[..., 0].log().abs()], -1)
        terms["trajectory"] = _mean(miss, valid)
        spread = torch.stack([length(error[..., :2]) / 2**0.5, error[..., 2].abs()], -1)
        terms["uncertainty"] = _mean(_surprise(spread, estimate.sigma).flatten(-2), valid)
        terms["uncertainty"] += 0.2 * _mean(_surprise(miss, estimate.centre_sigma), valid)
    terms = {name: value for name, value in terms.items() if getattr(weights, name)}
    total = torch.stack([getattr(weights, name) * value for name, value in terms.items()]).sum()
    return total, {name: value.item() for name, value in terms.items()}


def _surprise(error: Tensor, sigma: Tensor) -> Tensor:
    """Gaussian negative log-likelihood, softened past 3 sigma. It trains only `sigma`."""
    return torch.nn.functional.huber_loss(
        error.detach() / sigma, torch.zeros_like(sigma), reduction="none", delta=3.0
    ) + torch.log(sigma)


def _mean(values: Tensor, valid: Tensor) -> Tensor:
    """The mean of (..., N) over the places (...) that are valid; zero if there are none."""
    return (values.mean(-1) * valid).sum() / valid.sum().clamp(min=1)
