"""What goes wrong in the field, with calibration, tf, keypoints and people."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import (
    cameras,
    changed,
    distance,
    mean_error,
    one_walker,
    run,
    seconds,
    settled,
    sigmas,
    stroller,
    trio,
    truth,
)

from mdvpose_ros.frame import CameraPose
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import from_rotation_vector, rigid
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import Camera, Stage, aimed, moving, walker
from mdvpose_ros.skeleton import COCO_MIRROR, LAYOUTS


def test_zoom_that_changes_by_frame_and_a_fisheye(rng):
    def zoom(frame):
        factor, matrix = 1 + 0.15 * np.sin(frame.stamp % 10**10 / 2e8), frame.intrinsics.matrix
        people = frame.people.copy()
        people[..., :2] = (people[..., :2] - matrix[:2, 2]) * factor + matrix[:2, 2]
        return {"people": people, "intrinsics": Intrinsics(matrix * [factor, factor, 1])}

    def fisheye(frame):
        lens, people = (
            replace(frame.intrinsics, model="equidistant", distortion=np.array([0.3, 0, 0, 0])),
            frame.people.copy(),
        )
        rays = frame.intrinsics.rays(people[0, :, :2])[:, None]
        people[0, :, :2] = cv2.fisheye.projectPoints(
            rays, np.zeros(3), np.zeros(3), lens.matrix, lens.distortion
        )[0][:, 0]
        return {"people": people, "intrinsics": lens}

    stage = one_walker("pose", "pose")
    arrivals = changed(changed(stage.record(rng), zoom, "cam0"), fisheye, "cam1")
    assert mean_error(settled(run(arrivals)), stage.actors[0]) < 0.03


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0.6, 0.6, 0.5)])
def test_a_camera_off_by_20_cm_and_3_degrees_is_named_and_does_no_harm(rng, axis):
    error = rigid(from_rotation_vector(np.radians(3) * np.array(axis)), 0.2 * np.roll(axis, 1))
    stage = Stage(trio(), cameras(*["pose"] * 4), 5, mishaps=0)
    arrivals = changed(
        stage.record(rng), lambda f: {"pose": CameraPose(f.pose.world_from_camera @ error)}, "cam2"
    )
    scenes = settled(run(arrivals), 2.5)
    assert {scene.suspects for scene in scenes} == {("cam2",)}
    assert np.mean([len(scene.people) == 3 for scene in scenes]) > 0.95
    assert max(mean_error(scenes, actor) for actor in stage.actors) < 0.035


def test_good_cameras_are_not_suspected(rng):
    scenes = run(Stage(trio(), cameras(*["pose"] * 4), 4, noise=2).record(rng))
    assert not any(scene.suspects for scene in scenes)


@pytest.mark.parametrize("level", ["intrinsics", "nothing"])
def test_people_locate_an_unposed_camera_which_then_places_those_only_it_sees(rng, level):
    rig = cameras("pose", "pose", level)
    for camera in rig[:2]:
        camera.focal = 1500
    rig[2].focal, aside = 750, walker((4.5, -2.5, 0), -0.8, 0.4, Gait(0.7, 0.2, 0.5, 1.2))
    stage = Stage([*trio(), aside], rig, 1.2, mishaps=0)
    scene = settled(run(stage.record(rng)))[-1]
    pose, true = scene.root_from["mdvpose/cam2"], rig[2].path(np.zeros(1))[0]
    assert np.linalg.norm(pose[:3, 3] - true[:3, 3]) < (0.4 if level == "intrinsics" else 1.2)
    assert np.abs(pose[:3, :3] - true[:3, :3]).max() < 0.06
    (person,) = (person for person in scene.people if person.views == ("cam2",))
    assert person.frame == "map" and distance(person.joints, truth(aside, scene)) < 0.8
    assert sigmas(person, truth(aside, scene)).max() < 12


def test_without_any_pose_everyone_is_told_in_one_frame(rng):
    rig = cameras("intrinsics", "intrinsics")
    rig[0].focal, rig[1].focal = 1400, 600
    aside = walker((-3.5, -2.5, 0), -2.0, 0.4, Gait(0.7, 0.2, 0.5, 1.2), span=(0.5, 9))
    stage = Stage([*trio(), aside], rig, 2.5, mishaps=0)
    scene = settled(run(stage.record(rng)))[-1]
    assert len({person.frame for person in scene.people}) == 1 and len(scene.people) == 4
    assert {"mdvpose/cam0", "mdvpose/cam1"} <= set(scene.root_from)
    pose = next(c for c in rig if scene.people[0].frame.endswith(c.name)).path(np.zeros(1))[0]
    for actor in stage.actors:
        true = (truth(actor, scene) - pose[:3, 3]) @ pose[:3, :3]
        assert min(distance(person.joints, true) for person in scene.people) < 0.8


@pytest.mark.parametrize("hidden", [(0, 0, 0), (np.nan, np.nan, 0.9), (None, 719, 0.6)])
def test_hidden_legs_give_a_plausible_body_with_wide_covariance(rng, hidden):
    def hide(frame):
        people = frame.people.copy()
        people[:, 13:, 1:] = hidden[1:]
        return {"people": people}

    stage = one_walker("pose", "pose", seconds=4)
    scenes = run(changed(stage.record(rng), hide, start=1))
    before, during = settled(scenes, 0.6, 0.9), settled(scenes, 1.5)
    assert {person.id for scene in scenes for person in scene.people} == {1}
    assert mean_error(during, stage.actors[0]) < 0.07
    size = [np.trace(scene.people[0].covariance[3]) for scene in (before[-1], during[-1])]
    assert size[1] > 4 * size[0]
    assert (
        np.mean([sigmas(s.people[0], truth(stage.actors[0], s))[[3, 6]] < 7.815 for s in during])
        > 0.7
    )


def turned_from(heading, person):
    return abs((person.heading - heading + np.pi) % (2 * np.pi) - np.pi)


@pytest.mark.parametrize(("camera", "end"), [("cam0", 9), ("cam2", 9), (None, 0.12)])
def test_swapped_sides_leave_one_person_with_the_right_heading(rng, camera, end):
    stage = one_walker("pose", "pose", "pose", seconds=2.5)
    arrivals = changed(
        stage.record(rng), lambda f: {"people": f.people[:, COCO_MIRROR]}, camera, end=end
    )
    for scene in settled(run(arrivals), 1):
        (person,) = scene.people
        assert turned_from(0.2, person) < 0.3
        assert distance(person.joints, truth(stage.actors[0], scene)) < 0.06


@pytest.mark.parametrize("speed", [1.0, -0.7])
def test_heading_is_where_the_body_faces_and_velocity_where_it_goes(rng, speed):
    actor = walker((0, 0, 0), 2.0, speed, Gait(1.0), 1.8)
    people = [
        scene.people[0]
        for scene in settled(
            run(Stage([actor], cameras("pose", "pose"), 2, mishaps=0).record(rng)), 1
        )
    ]
    assert all(turned_from(2.0, person) < min(0.3, 3 * person.heading_sigma) for person in people)
    velocity = np.mean([person.velocity for person in people], 0)
    assert np.allclose(velocity, speed * np.array([np.cos(2), np.sin(2), 0]), atol=0.1)
    assert people[-1].height == pytest.approx(1.8, abs=0.06) and not people[-1].relative


def test_velocity_and_heading_in_a_camera_frame(rng):
    person = settled(run(one_walker("intrinsics").record(rng)))[-1].people[0]
    assert person.relative and person.velocity[0] == pytest.approx(0.8, abs=0.2)
    assert turned_from(0.2 - np.pi / 2, person) < 0.3  # the camera looks along y


@pytest.mark.parametrize("height", [1.1, 1.9])
@pytest.mark.parametrize("away", [3.5, 20])
def test_one_view_covers_the_unknown_size_and_two_settle_it(rng, height, away):
    actor, middle = walker((-0.6, 0, 0), 0, 0.4, Gait(0.7), height), moving((0, 0, 0.9))
    rig = [
        Camera("a", aimed(moving((0, -away, 1.5)), middle)),
        Camera("b", aimed(moving((away, 0, 1.5)), middle)),
    ]
    rig[1].outages = [(0, 1.2)]
    scenes = run(Stage([actor], rig, 2.7, mishaps=0).record(rng))
    one, two = settled(scenes, 0.5, 1.1)[-1], settled(scenes)[-1]
    (lone,), (both,) = one.people, two.people
    assert sigmas(lone, truth(actor, one))[0] < 7.815
    assert abs(lone.height - height) < 2.8 * lone.height_sigma
    assert both.id == lone.id and both.height == pytest.approx(height, rel=0.05)
    assert (
        distance(both.joints, truth(actor, two)) < 0.06
        and both.height_sigma < lone.height_sigma / 3
    )


def test_learned_ground_finds_a_child_from_one_view_but_a_platform_leaves_doubt(rng):
    child = walker((0.8, -0.5, 0), 0, 0.3, Gait(0.7), 1.15, span=(1, 9))
    raised = walker((-1.5, -1, 0.5), 0, 0.2, Gait(0.7), span=(1, 9))
    adults = [
        walker((x, y, 0), 0, 0.3, Gait(0.7, x))
        for x, y in ((-3.5, 1), (-1.6, 3), (2.6, 1), (4, 3), (-0.6, 2))
    ]
    for actor, limit in ((child, 0.6), (raised, np.inf)):
        scene = settled(run(Stage([*adults, actor], cameras("pose"), 2.5, mishaps=0).record(rng)))[
            -1
        ]
        person = max(scene.people, key=lambda person: person.id)
        assert distance(person.joints, truth(actor, scene)) < limit
        assert sigmas(person, truth(actor, scene))[0] < 9


def posed(posture):
    """Someone who is seated, cycling, in a wheelchair or lying, with their legs bent to suit."""
    speed, seat = {
        "seated": (0, 0.5),
        "cycling": (3, 1.0),
        "wheelchair": (0.8, 0.55),
        "lying": (0, 0.15),
    }[posture]

    def at(times):
        points = Gait(0.3).pose(0 * times)
        points -= points[:, :1]
        for side, hip in enumerate((1, 4)):
            pedal = (
                0.35 * np.sin(6 * times + np.pi * side) - 0.5 if posture == "cycling" else 0 * times
            )
            if posture != "lying":
                for joint, angle, length in (
                    (hip, 1.45 + pedal, 0.405),
                    (hip + 1, -0.1 + pedal / 2, 0.43),
                ):
                    points[:, joint + 1] = points[:, joint] + length * np.stack(
                        [np.sin(angle), 0 * angle, -np.cos(angle)], -1
                    )
        if posture == "lying":
            points = points @ from_rotation_vector(np.array([0, -np.pi / 2, 0])).T
        return points + np.outer(times - 0.75, [speed, 0, 0])[:, None] + [0, 0, seat]

    return at


@pytest.mark.parametrize("posture", ["seated", "cycling", "wheelchair", "lying"])
@pytest.mark.parametrize("count", [1, 3])
def test_other_postures_are_not_dropped_and_are_within_their_covariance(rng, posture, count):
    actor = posed(posture)
    for scene in settled(
        run(Stage([actor], cameras(*["pose"] * count), 1.5, mishaps=0).record(rng)), 0.6
    ):
        (person,) = scene.people
        assert np.median(sigmas(person, truth(actor, scene))) < 7.815
        assert distance(person.joints, truth(actor, scene)) < (0.06 if count > 1 else 1)


def test_a_poster_that_other_cameras_contradict_is_improbable(rng):
    rig, real = cameras("pose", "pose", "pose"), stroller()
    poster = Stage([real, walker((1.2, 1, 0), -1.5, 0, Gait())], rig[:1], 2, mishaps=0).record(rng)
    arrivals = sorted(
        poster + Stage([real], rig[1:], 2, mishaps=0).record(rng), key=lambda pair: pair[1]
    )
    chances = {len(person.views): person.existence for person in settled(run(arrivals))[-1].people}
    assert chances[1] < 0.3 and chances[3] > 0.98
    assert all(person.existence > 0.85 for person in settled(run(poster))[-1].people)


def test_ten_minutes_of_standing_still_with_missed_detections_keep_one_id(rng):
    rig = [replace(camera, rate=10) for camera in cameras("pose", "pose")]
    arrivals = Stage([walker((0, 0, 0), 1, 0, Gait(0.3))], rig, 600, mishaps=0).record(rng)
    scenes = run(
        changed(arrivals, lambda f: {"people": f.people[: int(rng.random() > 0.1)]}), rate=10
    )
    assert {person.id for scene in scenes for person in scene.people} == {1}
    assert np.mean([len(scene.people) for scene in scenes]) > 0.99 and seconds(scenes[-1]) > 599


@pytest.mark.parametrize("level", ["pose", "intrinsics"])
def test_people_who_walk_alike_are_not_merged(rng, level):
    twins = [walker((y - 1.5, y, 0), 0, 1.0, Gait()) for y in (-0.8, 0.8)]
    stage = Stage([*twins, *trio()[1:]], cameras(level, level, level), 3, mishaps=0)
    scenes = settled(run(stage.record(rng)), 1.5)
    assert min(len(scene.people) for scene in scenes) >= 4
    assert np.mean([len(scene.people) for scene in scenes]) < 4.5
    if level == "pose":
        assert max(mean_error(scenes, twin) for twin in twins) < 0.04


def test_an_id_survives_the_hand_over_between_cameras(rng):
    rig = [
        Camera(f"cam{x}", aimed(moving((x, -6, 2)), moving((x, 0, 1))), focal=1600) for x in (0, 4)
    ]
    scenes = settled(
        run(Stage([walker((-1, 0, 0), 0, 1.3, Gait())], rig, 4.5, mishaps=0).record(rng))
    )
    assert [scene.people[0].views for scene in (scenes[0], scenes[-1])] == [("cam0",), ("cam4",)]
    assert {tuple(person.id for person in scene.people) for scene in scenes} == {(1,)}


def test_a_chance_crossing_of_rays_leaves_no_confident_error(rng):
    """For a moment a second camera sees a look-alike just where a child would stand on the ray."""
    rig, real = cameras("pose", "pose"), stroller()
    origin = rig[0].path(np.zeros(1))[0, :3, 3]
    rig[1].outages = [(0.4, 9)]
    false = Stage([lambda t: origin + 0.7 * (real(t) - origin)], rig[1:], 2, mishaps=0).record(rng)
    scenes = run(
        sorted(Stage([real], rig[:1], 2, mishaps=0).record(rng) + false, key=lambda pair: pair[1])
    )
    assert len(settled(scenes, 0.3)[0].people[0].views) == 2
    assert mean_error(settled(scenes, 1.2), real) < 0.3


def test_tracks_recover_when_the_map_jumps_by_two_metres(rng):
    stage, jump = (
        Stage(trio(), cameras("pose", "pose", "pose"), 3.5, mishaps=0),
        rigid(np.eye(3), np.array([2, 0, 0])),
    )
    arrivals = changed(
        stage.record(rng),
        lambda f: {"pose": CameraPose(jump @ f.pose.world_from_camera)},
        start=1.5,
    )
    scenes = settled(run(arrivals), 2.1)
    assert {(len(scene.people), scene.suspects) for scene in scenes} == {(3, ())}
    for actor in stage.actors:
        assert mean_error(scenes, lambda times, actor=actor: actor(times) + jump[:3, 3]) < 0.04


def test_cameras_with_different_layouts_fuse(rng):
    def relaid(frame):
        layout = {"cam0": "coco17", "cam1": "halpe26", "cam2": "body25"}[frame.camera]
        people = np.zeros((len(frame.people), LAYOUTS[layout][0], 3))
        people[:, LAYOUTS[layout][1]] = frame.people
        return {"layout": layout, "people": people}

    stage = one_walker("pose", "pose", "pose")
    scenes = settled(run(changed(stage.record(rng), relaid)))
    assert len(scenes[-1].people[0].views) == 3 and mean_error(scenes, stage.actors[0]) < 0.025
