import numpy as np
import pytest

from mdvpose_ros.geometry.links import LINK_JOINTS, LINKS, link_rotations
from mdvpose_ros.geometry.rotations import from_rotation_vector, unit
from mdvpose_ros.sim.gait import Gait

NAMES = list(LINKS)


def standing():
    joints = np.zeros((17, 3))
    joints[:, 2] = [1, 1, 0.5, 0.1, 1, 0.5, 0.1, 1.25, 1.5, 1.6, 1.8, 1.5, 1.2, 0.9, 1.5, 1.2, 0.9]
    joints[1:4, 1], joints[4:7, 1], joints[11:14, 1], joints[14:, 1] = -0.1, 0.1, 0.2, -0.2
    return joints


def test_at_rest_every_link_has_x_forward_and_z_up(rng):
    turn = from_rotation_vector(rng.normal(size=3))
    assert np.allclose(link_rotations((standing() @ turn.T)[None]), turn, atol=1e-5)


def test_limbs_run_along_minus_z_and_turn_smoothly():
    joints = Gait().pose(np.arange(0, 3, 0.01))[:, :17]
    rotations = link_rotations(joints)
    for child, parent in LINKS.items():
        if child.endswith(("knee", "ankle", "elbow", "wrist")):
            bone = (
                joints[:, LINK_JOINTS[NAMES.index(child)]]
                - joints[:, LINK_JOINTS[NAMES.index(parent)]]
            )
            assert np.allclose(rotations[:, NAMES.index(parent), :, 2], -unit(bone), atol=1e-6)
    assert np.abs(np.diff(rotations, axis=0)).max() < 0.15
    assert (rotations[..., 1, 1] > 0.8).all()


def test_the_elbow_shows_how_the_upper_arm_is_twisted():
    joints = standing()
    joints[13] = joints[12] + [0, -0.3, 0]  # the left forearm across the belly
    assert np.allclose(
        link_rotations(joints[None])[0, NAMES.index("l_shoulder"), :, 0], [0, -1, 0], atol=1e-5
    )


@pytest.mark.parametrize("scale", [(0, 0, 0), (0, 0, 1), (1, 0, 0), (1, 1, 1)])
def test_any_body_gives_rotations(scale, rng):
    rotations = link_rotations(rng.normal(size=(20, 17, 3)) * scale)
    assert np.allclose(rotations @ rotations.swapaxes(-1, -2), np.eye(3), atol=1e-6)
    assert np.allclose(np.linalg.det(rotations), 1)
