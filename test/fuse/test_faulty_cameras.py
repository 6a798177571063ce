"""One camera sends nonsense, or is far from where it says. The others must not suffer."""

import numpy as np
import pytest
from support import (
    cameras,
    changed,
    mean_error,
    nearest,
    one_walker,
    run,
    settled,
    sigmas,
    trio,
    truth,
)

from mdvpose_ros.frame import CameraPose
from mdvpose_ros.fuse.trust import DISOWNED, GARBLED
from mdvpose_ros.geometry.rotations import from_rotation_vector, rigid
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import Camera, Stage, aimed, moving, walker

GARBAGE = {
    "noise": lambda f, rng: {"people": rng.uniform((0, 0, 0.5), (1280, 720, 1), f.people.shape)},
    "order": lambda f, rng: {"people": f.people[:, np.arange(17) * 7 % 17]},
    "layout": lambda f, rng: {"layout": "h36m17"},
}


def moved(metres, degrees=0):
    error = rigid(from_rotation_vector(np.radians([0, 0, degrees])), np.array(metres))
    return lambda frame: {"pose": CameraPose(error @ frame.pose.world_from_camera)}


def unharmed(scenes, actors):
    counts = [len(scene.people) for scene in scenes]
    assert min(counts) == len(actors) and np.mean(counts) < len(actors) + 0.05
    assert max(mean_error(scenes, actor) for actor in actors) < 0.04


@pytest.mark.parametrize("kind", GARBAGE)
def test_garbage_keypoints_are_named_and_left_out_until_they_mend(rng, kind):
    stage = Stage(trio(), cameras("pose", "pose", "pose"), 4.5, mishaps=0)
    scenes = run(changed(stage.record(rng), lambda f: GARBAGE[kind](f, rng), "cam0", 1, 3))
    unharmed(settled(scenes), stage.actors)
    for scene in settled(scenes, 2, 3):
        assert scene.faults == {"cam0": GARBLED} and "cam0" not in scene.cameras
    last = settled(scenes)[-1]
    assert not last.faults and {len(person.views) for person in last.people} == {3}


@pytest.mark.parametrize("delay", [0.3, 0.6, 0.9])
def test_slow_cameras_are_not_garbled_and_their_people_are_told_with_more_doubt(rng, delay):
    stage = Stage(trio(), cameras("pose", "pose", delay=delay), 3, mishaps=0)
    scenes = settled(run(stage.record(rng)), 1 + delay, 3)
    assert {(len(scene.people), len(scene.faults)) for scene in scenes} == {(3, 0)}
    found = [sigmas(nearest(s, actor), truth(actor, s)) for s in scenes for actor in stage.actors]
    assert np.mean(np.array(found) < 7.81) > 0.88


def test_a_lone_garbled_camera_cannot_see(rng):
    arrivals = changed(
        one_walker("pose", seconds=3).record(rng), lambda f: GARBAGE["order"](f, rng)
    )
    scenes = run(arrivals)
    assert all(person.existence < 0.7 for scene in scenes for person in scene.people)
    assert {(scene.people, scene.cameras) for scene in settled(scenes, 1.5)} == {((), ())}


@pytest.mark.parametrize(
    "error", [([2, 0, 0], 0), ([-3, 4, 0], 0), ([0, 0, 3], 0), ([1, 2, 0], 90)]
)
def test_a_pose_that_is_wrong_by_metres_is_disowned(rng, error):
    stage = Stage(trio(), cameras(*["pose"] * 4), 3, mishaps=0)
    scenes = run(changed(stage.record(rng), moved(*error), "cam1"))
    unharmed(settled(scenes, 1.2), stage.actors)
    last = settled(scenes)[-1]
    assert last.faults == {"cam1": DISOWNED} and last.suspects == ("cam1",)
    true = stage.cameras[1].path(np.zeros(1))[0]
    assert np.linalg.norm((last.root_from["mdvpose/cam1"] - true)[:3, 3]) < 0.5


def test_one_person_is_enough_given_time(rng):
    stage = one_walker("pose", "pose", "pose", seconds=4)
    scenes = run(changed(stage.record(rng), moved([0, 2, 0]), "cam1"))
    unharmed(settled(scenes, 3.3), stage.actors)


def test_a_pose_that_is_right_again_is_taken_back(rng):
    stage = Stage(trio(), cameras(*["pose"] * 4), 7, mishaps=0)
    scenes = run(changed(stage.record(rng), moved([3, 3, 0]), "cam1", 1, 2.5))
    assert settled(scenes, 2.4)[0].suspects == ("cam1",) and not settled(scenes)[-1].faults
    unharmed(settled(scenes, 2), stage.actors)


def test_look_alikes_elsewhere_do_not_cost_a_good_camera_its_pose(rng):
    """Someone walks in step with one of the trio, in a room that one camera has to itself."""
    twin = walker((28, 1, 0), 0.1, 0.9, Gait(1.1, 0.0))
    other = walker((32, -1, 0), 1.4, 0.5, Gait(0.8, 0.4, 0.3, 1.1))
    far = Camera("far", aimed(moving((30, -6, 1.6)), moving((30, 0, 1))))
    records = Stage(trio(), cameras("pose", "pose"), 4, mishaps=0).record(rng)
    records += Stage([twin, other], [far], 4, mishaps=0).record(rng)
    scenes = settled(run(sorted(records, key=lambda pair: pair[1])), 1.2)
    assert not any(scene.faults for scene in scenes)
    assert {len(scene.people) for scene in scenes} == {5}
