from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import STRIDING, UTM, person, roster, scene, seen_by
from scipy.spatial.transform import Rotation
from support import one_walker, run, seconds, settled, truth

from mdvpose_ros.messages.body_names import BodyNames
from mdvpose_ros.messages.objects import pedestrians
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.watch import Watch
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import walker


@given(st.floats(-np.pi, np.pi))
def test_twist_is_in_the_persons_frame_and_pose_covariance_in_the_worlds(heading):
    someone = person(heading=heading)
    (found,) = pedestrians(roster(someone))
    assert np.allclose(Rotation.from_quat(found.pose[3:]).apply([1.2, 0, 0]), someone.velocity)
    assert np.allclose(found.velocity, [1.2, 0, 0])
    twist, pose = found.twist_covariance.reshape(6, 6), found.pose_covariance.reshape(6, 6)
    assert np.allclose(twist[:3, :3], np.diag([0.09, 0.01, 0.0025]) / 4)
    assert np.allclose(pose[:3, :3], someone.covariance[0] + 0.05**2 * np.eye(3))
    assert np.isclose(pose[5, 5], someone.heading_sigma**2 + 0.1**2)
    assert min(np.linalg.eigvalsh(twist).min(), np.linalg.eigvalsh(pose).min()) > 0


def test_a_step_to_the_left_is_along_plus_y():
    (found,) = pedestrians(roster(person(heading=np.pi / 2, velocity=np.array([-1.0, 0, 0]))))
    assert np.allclose(found.velocity, [0, 1, 0])


@given(st.floats(-np.pi, np.pi), st.floats(0, np.pi / 2))
def test_box_and_cylinder_hold_a_body_that_stands_or_lies(heading, pitch):
    joints = Rotation.from_euler("yz", [pitch, heading]).apply(STRIDING) + UTM
    (found,) = pedestrians(roster(person(heading=heading, joints=joints)))
    local = Rotation.from_quat(found.pose[3:]).inv().apply(joints - found.pose[:3])
    spare = np.array(found.size) / 2 - np.abs(local).max(0)
    assert (spare > 0.02).all() and (spare < 0.11).all() and min(found.size) > 0.1
    assert 0.02 < found.diameter / 2 - np.hypot(*local.T[:2]).max() < 0.11


def test_only_people_in_the_world_frame_are_objects():
    people = (seen_by("front", 1), person(2), seen_by("loose", 3))
    assert [found.id for found in pedestrians(roster(*people))] == [2]
    assert pedestrians(roster(people[0], world=None)) == []


def test_doubt_is_not_told_as_knowledge():
    still = person(1, velocity=np.zeros(3))
    vague = replace(still, id=2, velocity_covariance=np.eye(3), heading_sigma=1.0)
    found = pedestrians(roster(still, vague, person(3)))
    assert [each.still for each in found] == [True, False, False]
    assert [each.heading_known for each in found] == [True, False, True]


def test_a_uuid_follows_the_track_and_differs_from_its_first_digits():
    first, second = (each.uuid for each in pedestrians(roster(person(10**15), person(10**15 + 1))))
    assert pedestrians(roster(person(10**15 + 1, heading=2)))[0].uuid == second
    assert len(first) == 16 and first[:2] != second[:2]


@pytest.mark.parametrize(
    "blind",
    [{"cameras": ()}, {"root_from": {"map": np.eye(4)}}, {"world": None}],
    ids=["no camera", "no posed camera", "no world"],
)
def test_nobody_there_needs_a_posed_camera_that_has_had_time_to_look(blind):
    watch = Watch()
    assert [watch.vouches(scene(at=at)) for at in (0, 0.9, 1)] == [False, False, True]
    assert not watch.vouches(scene(at=1.1, **blind)) and watch.trouble
    assert [watch.vouches(scene(at=at)) for at in (1.2, 2.2, 0)] == [False, True, False]


def test_someone_with_no_place_in_the_world_is_not_nobody():
    watch, ticks = Watch(), [scene(), scene(seen_by("loose", 1), at=1), scene(at=1.1)]
    assert [watch.vouches(tick) for tick in ticks] == [False, False, True]


@pytest.mark.parametrize("rate", [2, 10, 30])
def test_a_camera_that_stops_never_clears_the_road(rng, rate):
    stage, watch = one_walker("pose", seconds=7), Watch()
    stage.actors = [walker((-1.2, 0, 0), 0.2, 0.3, Gait(stride=0.6))]
    stage.cameras[0].rate, stage.cameras[0].outages = rate, [(2.4, 3.3), (4.8, 6.4)]
    ticks = [(bool(tick.people), watch.vouches(tick)) for tick in run(stage.record(rng))]
    assert set(ticks) - {(True, False)} == {(False, False), (True, True)}


def test_a_walker_is_told_where_they_are_and_heading_where_they_go(rng):
    stage, names = one_walker("pose", "pose", "pose"), BodyNames()
    for tick in settled(run(stage.record(rng)), 1):
        (found,) = pedestrians(Roster(tick, names))
        assert np.allclose(found.pose[:2], truth(stage.actors[0], tick)[0, :2], atol=0.06)
        assert abs(found.pose[2] - found.size[2] / 2) < 0.1 and 1.5 < found.size[2] < 1.95
        assert np.allclose(found.velocity[:2], [0.8, 0], atol=0.3), seconds(tick)
        assert found.heading_known and not found.still
