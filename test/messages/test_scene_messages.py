"""Skeletons, tf and markers, read back by rosbags."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import CAMERA, decode, person, roster, scene, seen_by, xyz
from scipy.spatial.transform import Rotation

from mdvpose_ros.geometry.links import LINKS
from mdvpose_ros.messages.body_names import BodyNames
from mdvpose_ros.messages.markers import Markers
from mdvpose_ros.messages.roster import Roster
from mdvpose_ros.messages.shapes import AMBER, GREEN, RED
from mdvpose_ros.messages.skeletons import skeletons
from mdvpose_ros.messages.transforms import MAX_CAMERA_FRAMES, Transforms
from mdvpose_ros.scene import MEASURES
from mdvpose_ros.sync.health import Health

NAMES = st.text(min_size=1, max_size=20).filter(str.isprintable)


def told(people):
    return decode(skeletons(people), "mdvpose_ros/msg/Skeletons")


def tree(people, build=None):
    message = decode((build or Transforms())(people), "tf2_msgs/msg/TFMessage")
    return {item.child_frame_id: item for item in message.transforms}


def drawn(people, build=None):
    message = decode((build or Markers())(people), "visualization_msgs/msg/MarkerArray")
    return {(marker.ns, marker.id): marker for marker in message.markers}


@given(st.lists(NAMES, min_size=1, max_size=4, unique=True), st.integers(0, 12))
def test_any_names_and_any_count_come_back_as_they_were(cameras, count):
    people = [person(2**60 + i, views=(cameras[i % len(cameras)],)) for i in range(count)]
    people += [seen_by(cameras[0], 7)] * (count % 2)
    made = roster(*people, posed=cameras, suspects=tuple(cameras[1:]))

    message = told(made)
    assert message.ids.tolist() == [each.id for each in people]
    assert (message.cameras, message.suspects) == (cameras, cameras[1:])
    assert message.frames == [each.frame for each in people]
    assert message.relative.tolist() == [each.relative for each in people]
    assert message.views.tolist() == [c in each.views for each in people for c in cameras]
    for name in MEASURES:
        assert (getattr(message, name) == np.ravel([getattr(p, name) for p in people])).all()
    assert set(tree(made)) == {
        "mdvpose",
        *(f"mdvpose/{camera}" for camera in cameras),
        *(f"{link}_{body}" for body in message.bodies for link in LINKS),
    }
    labels = {marker.text for marker in drawn(made).values()}
    assert labels == {"", *cameras, *message.bodies}


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_someone_whose_numbers_are_not_finite_is_left_out(name, value):
    spoilt = replace(person(1), **{name: np.full_like(getattr(person(), name), value)})
    made, clean = roster(spoilt, person(2)), roster(person(2))
    assert made.left_out == 1
    assert skeletons(made) == skeletons(clean)
    assert Transforms()(made) == Transforms()(clean) and Markers()(made) == Markers()(clean)


def test_a_pose_that_is_not_finite_leaves_its_people_unplaced():
    made = roster(seen_by("front", 1), root_from={"mdvpose/front": CAMERA * np.nan}, world=None)
    assert made.left_out == 1 and Transforms()(made) is None
    assert drawn(made)["labels", 0].text == "p0 unplaced"


def test_a_world_with_the_name_of_the_root_is_not_its_own_parent():
    made = roster(person(frame="mdvpose"), world="mdvpose", root_from={"mdvpose": np.eye(4)})
    assert set(tree(made)) == {f"{link}_p0" for link in LINKS}


def test_frame_names_stay_bounded_while_people_and_cameras_come_and_go():
    names, build, frames = BodyNames(), Transforms(), set()
    for step in range(250):
        people = [person(20 * step + i) for i in range(20)]
        cameras = ["pole", *(f"car {step}: {i}" for i in range(8))]
        last = tree(Roster(scene(*people, at=7 * step, posed=cameras), names), build)
        frames |= set(last)
    assert len(frames) == 1 + MAX_CAMERA_FRAMES + 60 * len(LINKS)
    assert "mdvpose/pole" in last and build.refused == 8
    assert sum(frame.startswith("body_") for frame in last) == 20


@pytest.mark.parametrize("someone", [person(), seen_by("front", 1)], ids=["world", "camera"])
def test_arrow_and_ellipsoid_are_turned_into_the_root(someone):
    made = roster(someone)
    markers, turn = drawn(made), made.scene.root_from[someone.frame][:3, :3]
    arrow, ellipsoid = markers["velocity", 0], markers["uncertainty", 0]
    for marker in (arrow, ellipsoid):
        assert np.allclose(xyz(marker.pose.position), made.scene.in_root(someone)[0], 0, 1e-6)
    assert np.allclose([xyz(end) for end in arrow.points], [(0, 0, 0), turn @ someone.velocity])
    axes = Rotation.from_quat(xyz(ellipsoid.pose.orientation, "xyzw")).as_matrix()
    sigmas = xyz(ellipsoid.scale) / 2 / 2.8
    assert np.allclose(axes * sigmas**2 @ axes.T, turn @ someone.covariance[0] @ turn.T)


def test_each_person_has_one_colour_of_their_own_and_the_still_have_no_arrow():
    markers = drawn(roster(*map(person, range(9)), person(9, velocity=np.zeros(3))))
    groups = ("bones", "joints", "labels", "uncertainty")
    colours = [{tuple(xyz(markers[g, i].color, "rgb")) for g in groups} for i in range(10)]
    assert all(len(own) == 1 for own in colours) and len(set.union(*colours)) == 10
    assert ("velocity", 8) in markers and ("velocity", 9) not in markers


def test_a_frustum_shows_the_field_of_view():
    marker = drawn(roster(half_views={"front": np.array([0.8, 0.3])}))["cameras", 0]
    assert np.allclose(xyz(marker.pose.position), CAMERA[:3, 3], 0, 1e-6)
    local = np.array([xyz(point) for point in marker.points]) @ CAMERA[:3, :3]
    corners = local[local[:, 2] > 0.1]
    assert len(corners) == 12 and np.allclose(np.abs(corners / corners[:, 2:]), [0.8, 0.3, 1])


def test_frusta_are_coloured_by_health_and_a_silent_camera_stays_while_it_is_listed():
    def shown(**changes):
        markers = drawn(roster(**changes), build)
        return {
            marker.text: pytest.approx(xyz(markers["cameras", number].color, "rgba").tolist())
            for (group, number), marker in markers.items()
            if group == "camera_labels" and marker.text
        }

    build, health = Markers(), (Health("a", "ok"), Health("b", "frozen"), Health("c", "ok"))
    assert shown(posed="abc", health=health, suspects=("c",), faults={"c": "it is off"}) == {
        "a": GREEN,
        "b: frozen": AMBER,
        "c: suspect": AMBER,
    }
    assert shown(posed="", health=(Health("a", "silent"),)) == {"a: silent": RED}
    assert shown(posed="") == {}


def test_markers_outlast_the_gap_between_slow_ticks():
    build = Markers()
    lifetimes = [drawn(roster(person(), at=at), build)["bones", 0].lifetime for at in (0, 10, 10.1)]
    assert [lifetime.sec for lifetime in lifetimes] == [2, 30, 2]
