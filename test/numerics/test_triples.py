import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mdvpose_ros.numerics import cholesky
from mdvpose_ros.numerics import triples as t


@pytest.mark.parametrize("seed", range(10))
def test_the_algebra_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    (a, b), (u, v) = rng.normal(size=(2, 3, 3)), rng.normal(size=(2, 3))
    symmetric, turn = a @ a.T + 0.01 * np.eye(3), Rotation.from_rotvec(v).as_matrix()
    assert np.allclose(t.product(t.matrix(a), t.matrix(b)), a @ b)
    assert np.allclose(t.apply(t.crossing(u), v), np.cross(u, v))
    assert np.allclose(t.inverted(t.matrix(symmetric)), np.linalg.inv(symmetric))
    assert np.allclose(t.rotated(symmetric, t.turning(v)), turn @ symmetric @ turn.T)
    spread = t.along_ray(t.normalised(u), 0.1, 2)
    assert np.allclose(np.linalg.eigvalsh(spread), [0.01, 0.01, 4])
    assert np.allclose(spread @ u, 4 * u)


@pytest.mark.parametrize("size", [1, 2, 8, 20])
def test_cholesky_solves(rng, size):
    root, wanted = rng.normal(size=(size, size)), rng.normal(size=size)
    matrix = root @ root.T + np.eye(size)
    found = matrix @ wanted
    cholesky.factor(matrix)
    cholesky.forward(matrix, found)
    cholesky.backward(matrix, found)
    assert np.allclose(found, wanted)
