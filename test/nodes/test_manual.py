"""Holds docs/nodes.md and docs/rig.md to the nodes, messages and launch file."""

import ast
import re

import pytest
from support import REPOSITORY

from mdvpose_ros import frame, msg
from mdvpose_ros.fuse import following, people
from mdvpose_ros.geometry.links import LINKS
from mdvpose_ros.nodes.adapters import OBJECT_LISTS
from mdvpose_ros.rig import Rig
from mdvpose_ros.scene import ROOT, camera_frame
from mdvpose_ros.settings import MAX_CAMERAS
from mdvpose_ros.skeleton import LAYOUTS
from mdvpose_ros.sync import feed, health, synchronizer

ROS_OWN = {"/parameter_events", "use_sim_time", "start_type_description_service"}


def section(title, page="nodes"):
    text = (REPOSITORY / f"docs/{page}.md").read_text()
    return re.search(rf"(?ms)^#+ {title}\n(.*?)(?=^#+ |\Z)", text)[1]


def rows(title, page="nodes"):
    lines = [line for line in section(title, page).splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def test_topics_and_parameters_are_those_of_the_running_nodes(graph, footage):
    video = footage.cameras["cam03"].video
    cameras = {"a": {"video": video}, "b": {"webcam": video}}
    specs = Rig.parse({"cameras": cameras, "device": "cpu"}, "").nodes()
    specs = {spec.executable: spec for spec in reversed(specs)}
    specs["player"].parameters["speed"] = 0.5
    nodes = {kind: graph.start([spec])[spec.name] for kind, spec in specs.items()}
    nodes["camera"]._calibration._listen()  # as it does once it has intrinsics

    found = set()
    for kind, node in nodes.items():
        for way, ends in (("publishes", node.publishers), ("reads", node.subscriptions)):
            for end in ends:
                topic = re.sub(r"^[ab]/", "<camera>/", end.topic_name.removeprefix("/mdvpose/"))
                if topic not in ROS_OWN:
                    found.add((topic, end.msg_type.__name__, way, kind))
                    if "image" not in topic:
                        found.add((topic, end.qos_profile.reliability.name.lower()))
    told, optional = set(), set()
    for topic, message, publishers, readers, qos in rows("Topics"):
        (topic,), message = quoted(topic), quoted(message)[0]
        if "if switched on" in publishers:
            optional.add(topic)
            continue
        for way, cell in (("publishes", publishers), ("reads", readers)):
            told |= {
                (topic, message, way, kind) for kind in (nodes if cell == "all" else quoted(cell))
            }
        if "image" not in topic:
            told.add((topic, qos.partition(",")[0].lower().replace(" ", "_")))
    assert told == found
    assert optional == {"/humans/bodies/tracked", *(each[0] for each in OBJECT_LISTS.values())}

    declared = {
        kind: set(node.get_parameters_by_prefix("")) - ROS_OWN for kind, node in nodes.items()
    }
    assert {quoted(row[0])[0]: set(quoted(row[1])) for row in rows("Parameters")} == declared
    own = {name for row in rows("Parameters of their own") for name in quoted(row[0])}
    rig = set(
        quoted(
            " ".join(r[0] for t in ("Keys of the rig", "Keys of a camera") for r in rows(t, "rig"))
        )
    )
    assert own == set.union(*declared.values()) - rig


def test_messages_have_the_fields_that_are_listed():
    listed = {re.match(r"\[(\w+)", row[0])[1]: quoted(row[1]) for row in rows("Messages")}
    names = [path.stem for path in (REPOSITORY / "msg").glob("*.msg")]
    assert listed == {name: list(getattr(msg, name).get_fields_and_field_types()) for name in names}


def test_every_state_layout_and_frame_is_named():
    states = {health.OK, health.SILENT, health.INVALID, *health.STATES.values()}
    assert {quoted(row[0])[0] for row in rows("Camera health")} == states
    assert all(state in (REPOSITORY / "msg/CameraHealth.msg").read_text() for state in states)
    assert set(LAYOUTS) <= set(quoted(section("Your own detector")))
    links = {link for link in LINKS if not link.startswith("r_")}
    assert {ROOT, camera_frame("<camera>"), *links} <= set(quoted(section("Frames")))


@pytest.mark.parametrize(
    ("what", "limits"),
    [
        ("A stamp on arrival", [synchronizer.MAX_AGE / 1e9, synchronizer.MAX_EARLY / 1e9]),
        ("A stamp against", [synchronizer.MAX_LAG / 1e9, synchronizer.MAX_LEAD / 1e9]),
        ("Cameras", [MAX_CAMERAS]),
        ("Frames of one camera", [feed.MAX_WAITING]),
        ("People in a frame", [frame.MAX_PEOPLE]),
        ("A camera's name", [frame.MAX_NAME, frame.MAX_FRAME_NAME]),
        ("Views", [following.MAX_VIEWS, people.MAX_TRACKS]),
        ("`pose_sigma`", list(following.MAX_SIGMA)),
    ],
)
def test_limits_are_the_codes(what, limits):
    (cell,) = (row[1] for row in rows("Limits") if row[0].startswith(what))
    assert list(map(float, re.findall(r"\d[\d.]*", cell))) == limits


def test_launch_arguments_are_the_launch_files():
    tree = ast.parse((REPOSITORY / "launch/multi_cam.launch.py").read_text())
    (table,) = (n.value for n in tree.body if ast.unparse(n).startswith("ARGUMENTS = "))
    assert {row[0].strip("`"): row[1].strip("`") for row in rows("The rig file", "rig")} == {
        name: default for name, (default, _) in ast.literal_eval(table).items()
    }
