import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mdvpose_ros.geometry import rotations

vectors = st.tuples(*[st.floats(-4, 4)] * 3).map(np.array)


@given(vectors)
def test_conversions_agree_with_scipy(vector):
    reference = Rotation.from_rotvec(vector)
    matrix = rotations.from_rotation_vector(vector)
    assert np.allclose(matrix, reference.as_matrix())
    assert np.isclose(abs(rotations.to_quaternion(matrix) @ reference.as_quat()), 1)
    assert np.allclose(rotations.from_quaternion(reference.as_quat()), matrix)


def test_half_turns_have_quaternions():
    halves = rotations.from_rotation_vector(np.pi * np.eye(3))
    assert np.allclose(np.abs(rotations.to_quaternion(halves)), np.eye(4)[:3])


@given(vectors.filter(lambda v: np.linalg.norm(v) > 1e-3))
def test_look_at_faces_the_direction_without_roll(direction):
    matrix = rotations.look_at(direction)
    assert np.allclose(matrix @ matrix.T, np.eye(3)) and np.linalg.det(matrix) > 0
    assert np.allclose(matrix[:, 2], rotations.unit(direction))
    assert matrix[1, 0] == 0


def test_best_rotation_never_reflects(rng):
    points = rng.normal(size=(20, 17, 3))
    assert np.allclose(np.linalg.det(rotations.best_rotation(points, points * [1, 1, -1])), 1)
