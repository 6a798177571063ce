import numpy as np

from mdvpose_ros.fuse.horizon import Horizon
from mdvpose_ros.geometry.rotations import optical_from_angles
from mdvpose_ros.sim.gait import Gait


def test_people_near_and_far_stand_on_the_floor_even_if_all_seem_to_lean():
    body = Gait().pose(np.zeros(1))[0, :17]
    bodies = body + body[:, 2:] * [0.12, 0, 0] + np.array([[[4, 0, 0]], [[16, 2, 0]]])
    seen = (bodies - [0, 0, 2]) @ optical_from_angles(*np.array([0, 0.3, 0.1]))
    horizon = Horizon()
    for _ in range(30):
        horizon.update(seen)
    root_from_camera = horizon.root_from_camera()
    heights = seen[:, [3, 6]] @ root_from_camera[2, :3] + root_from_camera[2, 3]
    assert np.abs(heights.min(1) - 0.08).max() < 0.15 and abs(root_from_camera[2, 3] - 2) < 0.2
