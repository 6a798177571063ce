import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from mdvpose_ros.calibration.transform_tree import NotYet, TransformTree
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND

STILL = (0, 0, 0, 1)


@given(st.integers(0, 1000), st.integers(0, 100))
def test_interpolates_like_slerp(seed, stamp):
    ends = Rotation.from_rotvec(np.random.default_rng(seed).normal(size=(2, 3)))
    tree = TransformTree()
    tree.add("map", "car", 100, (10, 0, 0, *-ends[1].as_quat()))
    tree.add("map", "car", 0, (0, 0, 0, *ends[0].as_quat()))
    matrix = tree.lookup("map", "car", stamp)
    assert np.allclose(matrix[:3, :3], Slerp([0, 100], ends)(stamp).as_matrix())
    assert np.allclose(matrix[:3, 3], [stamp / 10, 0, 0])


def test_looks_across_branches():
    tree = TransformTree()
    tree.add("earth", "map", 0, (1, 0, 0, 0, 0, 0.5**0.5, 0.5**0.5), static=True)
    tree.add("earth", "/car", 5, (1, 2, 0, *STILL))
    assert np.allclose(tree.lookup("map", "car", 5)[:3, 3], [2, 0, 0])


def test_never_extrapolates_and_forgets_the_old():
    tree = TransformTree()
    for second in range(30):
        tree.add("map", "car", second * SECOND, (0, 0, 0, *STILL))
    with pytest.raises(NotYet):
        tree.lookup("map", "car", 29 * SECOND + 1)
    with pytest.raises(InputError, match="newer than the image"):
        tree.lookup("map", "car", 10 * SECOND)
    tree.add("map", "car", 0, (7, 0, 0, *STILL))  # a bag loops
    assert tree.lookup("map", "car", 0)[0, 3] == 7


def test_refuses_what_tf2_refuses():
    tree = TransformTree()
    for parent, value in [("", STILL), ("a", STILL), ("b", (0, 0, 0, 0)), ("b", (np.nan, 0, 0, 1))]:
        with pytest.raises(InputError):
            tree.add(parent, "a", 0, (0, 0, 0, *value))
    with pytest.raises(InputError, match="does not connect"):
        tree.lookup("map", "a", 0)
    tree.add("a", "b", 0, (0, 0, 0, *STILL))
    tree.add("b", "a", 0, (0, 0, 0, *STILL))
    with pytest.raises(InputError, match="loop"):
        tree.lookup("map", "a", 0)
