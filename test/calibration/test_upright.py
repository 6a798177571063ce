from dataclasses import replace

import numpy as np
import pytest
from support import one_walker, run, settled

from mdvpose_ros.calibration.upright import quarter_turns, turned
from mdvpose_ros.geometry.camera import Intrinsics


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize(
    "lens", [("plumb_bob", [-0.2, 0.05, 0.01, -0.02, 0]), ("equidistant", [0.1, 0, 0.02, 0.01])]
)
def test_turning_keeps_every_ray_and_follows_the_image(rng, quarters, lens):
    frame = one_walker("pose", seconds=0.1).record(rng)[0][0]
    matrix = np.array([[900.0, 0, 600], [0, 950, 380], [0, 0, 1]])
    frame = replace(
        frame,
        intrinsics=Intrinsics(matrix, lens[0], np.array(lens[1])),
        people=frame.people.round(),
    )
    new = turned(frame, quarters)
    rays = (
        f.intrinsics.rays(f.people[..., :2]) @ f.pose.world_from_camera[:3, :3].T
        for f in (frame, new)
    )
    assert np.allclose(*rays)
    image = np.zeros(frame.size[::-1])
    image[tuple(frame.people[0, 5, 1::-1].astype(int))] = 1
    assert np.argwhere(np.rot90(image, -quarters)).tolist() == [new.people[0, 5, 1::-1].tolist()]
    assert (quarter_turns(frame.pose), quarter_turns(new.pose)) == (0, 4 - quarters)


def test_a_posed_camera_on_its_side_gives_the_same_person(rng):
    arrivals = one_walker("pose", seconds=1).record(rng)
    upright, sideways = (
        settled(run([(turned(f, n), now) for f, now in arrivals]))[-1] for n in (0, 1)
    )
    assert np.allclose(upright.people[0].joints, sideways.people[0].joints, atol=1e-3)
