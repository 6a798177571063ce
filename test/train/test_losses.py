import numpy as np
import pytest
import torch
from support import walks

from mdvpose_ros.geometry.rotations import from_rotation_vector
from mdvpose_ros.lift.estimate import Estimate
from mdvpose_ros.train import losses
from mdvpose_ros.train.filming import Filming, Sampling
from mdvpose_ros.train.metrics import errors
from mdvpose_ros.train.motion import Motion


@pytest.fixture
def pose(rng):
    return torch.tensor(rng.normal(0, 0.3, (17, 3)))


def moved(pose, rng):
    return rng.uniform(0.5, 2) * pose @ torch.tensor(from_rotation_vector(rng.normal(size=3))) + 1


@pytest.mark.parametrize("views", [1, 2, 7])
def test_views_of_one_pose_are_consistent(pose, rng, views):
    shapes = torch.stack([moved(pose, rng) for _ in range(views)])[None, :, None]
    assert losses.consistency(shapes, torch.ones(1, views, 1, dtype=torch.bool)) < 1e-4


def test_a_mirror_image_is_not_consistent_unless_gated_out(pose):
    shapes = torch.stack([pose * torch.tensor([1, 1, -1]), pose, pose])[None, :, None]
    assert losses.consistency(shapes, torch.tensor([[[True], [True], [True]]])) > 0.1
    assert losses.consistency(shapes, torch.tensor([[[False], [True], [True]]])) < 1e-4


@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_gradients_are_stable_on_equal_and_flat_poses(pose, scale):
    shapes = (pose * torch.tensor(scale)).repeat(1, 3, 2, 1, 1).requires_grad_()
    losses.consistency(shapes, torch.ones(1, 3, 2, dtype=torch.bool)).backward()
    assert shapes.grad.abs().max() < 1


def test_consistency_gains_nothing_by_shrinking(rng):
    shapes, scale = (
        torch.tensor(rng.normal(size=(2, 3, 4, 17, 3))),
        torch.ones(1, requires_grad=True),
    )
    losses.consistency(scale * shapes, torch.ones(2, 3, 4, dtype=torch.bool)).backward()
    assert abs(scale.grad) < 1e-5


def test_holding_the_rotation_leaves_the_squared_error_gradient_exact(pose, rng):
    source = (pose + torch.tensor(rng.normal(0, 0.05, (17, 3)))).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: (losses.align(x, pose) - pose).square().sum(), source)


def test_the_view_gate_follows_equation_7(rng):
    gate = losses.view_gate(np.ones((20_000, 6), bool), 0.5, rng)
    assert np.allclose(np.bincount(gate.sum(1)) / 20_000, [0, 0.5] + [0.1] * 5, atol=0.012)
    assert np.ptp(gate.mean(0)) < 0.02
    present = rng.random((200, 4)) < 0.5
    gate = losses.view_gate(present, 0.5, rng)
    assert not (gate & ~present).any() and (gate.any(1) == present.any(1)).all()


def test_each_term_on_a_known_error(rng):
    batch = Filming(Motion(walks(2, rng)), Sampling(frames=6, views=3, exact=1)).sample(4, rng)
    batch.valid &= batch.sequences.calibrated[:, None]
    shape, centre = torch.tensor(batch.shape), torch.tensor(batch.centre)
    weights = losses.LossWeights(
        position=1, velocity=20, consistency=1, reprojection=1, single_view=0
    )

    def terms(guess):
        estimate = Estimate(guess, torch.ones(12, 6, 17, 2), centre, torch.ones(12, 6, 2))
        return losses.total_loss(estimate, batch, weights, rng)

    assert max(terms(shape)[1].values()) < 0.003
    total, found = terms(shape + 0.01 * torch.arange(6)[:, None, None] * torch.tensor([0, 0, 1]))
    assert found["position"] == pytest.approx(0.025, abs=0.002)
    assert found["velocity"] == pytest.approx(0.01, abs=1e-4)
    assert total.item() == pytest.approx(sum(getattr(weights, k) * v for k, v in found.items()))
    assert (
        terms(1.2 * shape)[1]["reprojection"]
        < 0.003
        < terms(shape.flip(-1))[1]["reprojection"] / 20
    )


def test_metrics_forgive_what_they_should(pose, rng):
    scaled, turned = errors(2 * pose + 1, pose), errors(moved(pose, rng), pose)
    assert scaled["mpjpe_mm"] == pytest.approx(
        1000 * (pose - pose[0]).norm(dim=1).mean().item(), abs=0.01
    )
    assert scaled["n_mpjpe_mm"] < 0.1 and turned["p_mpjpe_mm"] < 0.1 < turned["n_mpjpe_mm"]
