import numpy as np
import pytest
from support import aligned, distance

from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import from_rotation_vector


def views_of(shape, count, rng, across=0.002, along=0.06):
    """Views of one shape that are sharp in the image plane and vague in depth."""
    rotation = from_rotation_vector(rng.normal(size=(1, count, 3)))
    seen = shape @ rotation * rng.uniform(0.95, 1.05, (1, count, 1, 1))
    seen += rng.normal(size=seen.shape) * [across, across, along]
    covariance = np.tile(np.diag([across, across, along]) ** 2, (1, count, 17, 1, 1))
    yes = np.ones((1, count), bool)
    return procrustes.Views(seen, covariance, yes, rotation, ~yes, yes)


@pytest.fixture
def shape(rng):
    points = rng.normal(0, 0.3, (17, 3))
    return points - points.mean(0)


@pytest.mark.parametrize("seed", range(5))
def test_weighting_beats_the_plain_mean(shape, seed):
    views = views_of(shape, 5, np.random.default_rng(seed))
    plain = np.mean([aligned(view, shape) for view in views.shape[0]], 0)
    fused = procrustes.fuse(views).shape[0]
    assert distance(aligned(fused, shape), shape) < min(0.005, distance(plain, shape) / 4)


def test_one_view_is_returned_as_it_is(shape, rng):
    views = views_of(shape, 1, rng)
    assert np.allclose(procrustes.fuse(views).shape[0], views.shape[0, 0] @ views.rotation[0, 0].T)


def test_absent_views_have_no_effect(shape, rng):
    views = views_of(shape, 4, rng)
    padded = views._replace(present=np.array([[True, True, False, False]]))
    two = procrustes.Views(*(part[:, :2] for part in views))
    assert np.allclose(procrustes.fuse(padded).shape, procrustes.fuse(two).shape)


def test_a_wild_point_is_outvoted_and_named(shape, rng):
    views = views_of(shape, 5, rng, across=0.01)
    views.shape[0, 2, 6, 0] += 0.4
    fused = procrustes.fuse(views)
    assert np.linalg.norm(aligned(fused.shape[0], shape)[6] - shape[6]) < 0.04
    assert np.unravel_index(fused.surprise.argmax(), (5, 17)) == (2, 6)


def test_a_body_of_no_size_stays_finite(rng):
    fused = procrustes.fuse(
        views_of(np.zeros((17, 3)), 3, rng)._replace(shape=np.zeros((1, 3, 17, 3)))
    )
    assert all(np.isfinite(part).all() for part in fused)


def test_views_that_are_not_finite_are_refused(shape, rng):
    views = views_of(shape, 3, rng)
    views.covariance[0, 1, 4] = np.nan
    with pytest.raises(np.linalg.LinAlgError):
        procrustes.fuse(views)
