from dataclasses import replace

import numpy as np
import pytest
from support import aligned, cameras, distance, one_walker, run, settled, stroller, truth

from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import from_rotation_vector, rigid
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.scene import MEASURES
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sim import scenes
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import EPOCH, Stage, walker
from mdvpose_ros.skeleton import LAYOUTS
from mdvpose_ros.sync.synchronizer import Tick


def test_posed_cameras_place_a_person_with_honest_covariance(rng, device):
    stage = one_walker("pose", "pose", "pose")
    errors, sigmas = [], []
    for scene in settled(run(stage.record(rng), device=device.type)):
        (person,) = scene.people
        assert (person.id, person.frame, len(person.views)) == (1, "map", 3)
        errors.append(person.joints - truth(stage.actors[0], scene))
        sigmas.append(
            np.einsum("ji,jik,jk->j", errors[-1], np.linalg.inv(person.covariance), errors[-1])
        )
    assert distance(np.array(errors), 0) < 0.03
    assert np.mean(np.array(sigmas) < 7.815) > 0.85 and np.mean(sigmas) > 0.7


@pytest.mark.parametrize("level", ["nothing", "intrinsics"])
def test_unposed_views_fuse_to_one_upright_person(rng, level):
    stage, errors = one_walker(level, level, level, level), []
    for scene in settled(run(stage.record(rng))):
        (person,) = scene.people
        assert person.frame.startswith("mdvpose/cam") and scene.world is None
        true, joints = truth(stage.actors[0], scene), scene.in_root(person)
        errors.append(distance(aligned(person.joints, true), true))
        assert joints[10, 2] == pytest.approx(1.7, abs=0.2) and abs(joints[:, 2].min()) < 0.25
    assert np.mean(errors) < 0.025


def test_a_lone_view_is_unsure_along_its_ray_even_of_a_child(rng):
    stage = Stage([stroller(height=1.1)], cameras("pose"), 1.5, mishaps=0)
    scene = settled(run(stage.record(rng)))[-1]
    (person,) = scene.people
    error, covariance = (person.joints - truth(stage.actors[0], scene))[0], person.covariance[0]
    assert abs(np.linalg.eigh(covariance)[1][1, -1]) > 0.95
    assert error @ np.linalg.solve(covariance, error) < 7.815


def test_people_are_kept_apart_and_keep_their_ids(rng):
    actors = [walker((-2, 0.3, 0), 0, 1.2, Gait()), walker((2, -0.3, 0), np.pi, 1.2, Gait())]
    owners = set()
    for scene in settled(
        run(Stage(actors, cameras("pose", "pose", "pose"), 3.5, mishaps=0).record(rng))
    ):
        assert len(scene.people) == 2
        for index, actor in enumerate(actors):
            person = min(scene.people, key=lambda p: distance(p.joints, truth(actor, scene)))
            assert distance(person.joints, truth(actor, scene)) < 0.1
            owners.add((index, person.id))
    assert len(owners) == 2


@pytest.mark.parametrize("level", ["pose", "nothing"])
def test_a_track_coasts_then_hides_then_returns(rng, level):
    stage = Stage([stroller()], cameras(level, level, outages=[(1, 2.2)]), 3, mishaps=0)
    found = run(stage.record(rng))
    for start, end, ids in ((0.5, 1.15, [1]), (1.4, 2.1, []), (2.6, 3, [1])):
        assert all([p.id for p in scene.people] == ids for scene in settled(found, start, end))


def test_a_pose_in_another_world_counts_as_none(rng):
    found = run(one_walker("pose", seconds=1).record(rng), world_frame="odom")
    assert {person.frame for scene in found for person in scene.people} == {"mdvpose/cam0"}


def test_junk_makes_no_track_and_does_no_harm(rng):
    arrivals = one_walker("pose", "pose").record(rng)
    junk = np.array([np.full((17, 3), value) for value in (np.nan, np.inf, 0, 1, 1e30)])
    for index, (frame, now) in enumerate(arrivals):
        ghost = frame.people[: index % 31 == 0] + [300, 0, 0]
        arrivals[index] = (replace(frame, people=np.concatenate([junk, frame.people, ghost])), now)
    people = [person for scene in run(arrivals) for person in scene.people]
    assert {person.id for person in people} == {1}
    assert all(np.isfinite(person.covariance).all() for person in people)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_lifted(rng, layout):
    stage, (count, source) = one_walker("pose", "pose", seconds=1), LAYOUTS[layout]
    arrivals = []
    for frame, now in stage.record(rng):
        people = np.zeros((len(frame.people), count + 1, 3))
        people[:, source] = frame.people
        arrivals.append((replace(frame, layout=layout, people=people[:, :count]), now))
    scene = settled(run(arrivals))[-1]
    assert distance(scene.people[0].joints, truth(stage.actors[0], scene)) < 0.045


def test_time_that_starts_again_gives_new_ids(rng):
    arrivals = one_walker("pose", "pose", seconds=1).record(rng)
    ids = [person.id for scene in run(arrivals + arrivals) for person in scene.people]
    assert ids == sorted(ids) and set(ids) == {1, 2}


@pytest.fixture(scope="module")
def street():
    rng = np.random.default_rng(3)
    arrivals = [a for a in scenes.street(12, rng).record(rng) if a[1] < EPOCH + 2 * SECOND]
    return arrivals, run(arrivals)


def test_names_order_and_the_origin_make_no_difference(street):
    shift = np.zeros((4, 4))
    shift[:3, 3] = 4e6, -5e5, 40
    changed = [
        (
            replace(
                frame,
                camera=frame.camera[::-1],
                people=frame.people[::-1],
                pose=replace(frame.pose, world_from_camera=frame.pose.world_from_camera + shift),
            ),
            now,
        )
        for frame, now in street[0]
    ]
    assert street[1][-1].people
    for old, new in zip(street[1], run(changed), strict=True):
        for one, other in zip(old.people, new.people, strict=True):
            assert one.id == other.id
            assert np.abs(one.joints + shift[:3, 3] - other.joints).max() < 1e-3


def test_later_input_does_not_change_earlier_ticks(street):
    for old, new in zip(street[1], run(street[0][:80])[:-3], strict=False):
        assert [p.joints.tolist() for p in old.people] == [p.joints.tolist() for p in new.people]


def mangled(frame, rng):
    """One of many things that a valid frame may hold."""
    people, pose = frame.people.copy(), frame.pose
    kind = rng.integers(9)
    if kind == 0:
        people = rng.uniform(0, [1280, 720, 1], (rng.integers(6), 17, 3))
    elif kind == 1:
        people[..., :2] = (people[..., :2] - 500) * 10 ** rng.uniform(-2, 1) + 500
    elif kind == 2:
        people[..., 2] *= (rng.random(people.shape[:2]) < 0.25) * 10 ** rng.uniform(-30, 3)
    elif kind == 3:
        people = np.concatenate([people, people])
    elif kind == 4:
        people[..., rng.integers(2)] = 300
    elif kind == 5 and pose:
        jump = rigid(
            from_rotation_vector(rng.normal(size=3)), rng.normal(size=3) * 10 ** rng.uniform(0, 6)
        )
        pose = CameraPose(jump @ pose.world_from_camera, sigma=tuple(10 ** rng.uniform(-9, 2.9, 2)))
    elif kind == 6:
        return replace(frame, pose=None, intrinsics=rng.choice([None, frame.intrinsics]))
    elif kind == 7:
        return replace(frame, intrinsics=Intrinsics(np.diag([*[10 ** rng.uniform(0, 7)] * 2, 1])))
    return replace(frame, people=people, pose=pose)


@pytest.mark.parametrize("seed", range(9))
def test_no_valid_input_gives_a_crash_or_a_number_that_is_not_finite(seed):
    rng = np.random.default_rng(seed)
    stage = scenes.calibrate(scenes.street(2.5, rng), ["pose", "mixed", "nothing"][seed % 3])
    share = rng.choice([0.05, 0.5])
    arrivals = [
        (mangled(f, rng) if rng.random() < share else f, now) for f, now in stage.record(rng)
    ]
    found = run(arrivals)
    assert any(scene.people for scene in found)
    for scene in found:
        assert np.isfinite(list(scene.root_from.values())).all()
        for person in scene.people:
            assert all(np.isfinite(getattr(person, name)).all() for name in MEASURES)
            assert np.linalg.eigvalsh(person.covariance).min() > 0


def test_a_flood_of_people_is_refused_past_the_limits(rng):
    pipeline, people = (
        Pipeline(LiftSettings(device="cpu")),
        rng.uniform([1, 1, 0.5], [1270, 710, 1], (256, 17, 3)),
    )
    frames = tuple(Frame(f"cam{i}", EPOCH, (1280, 720), "coco17", people) for i in range(10))
    pipeline.step(Tick(EPOCH, frames, ()))
    assert pipeline.dropped == {"over 2048 views are followed": 512}
