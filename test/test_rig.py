import json
import re

import hypothesis
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import REPOSITORY

from mdvpose_ros import settings
from mdvpose_ros.calibration.sources import from_settings
from mdvpose_ros.errors import InputError
from mdvpose_ros.rig import Rig, RigCamera, check

KINDS = {
    "camera": settings.CameraNodeSettings,
    "lifter": settings.LiftSettings,
    "player": settings.PlayerSettings,
    "synchronizer": settings.SyncNodeSettings,
    "webcam": settings.WebcamSettings,
}


def test_the_example_gives_nodes_whose_parameters_they_accept():
    nodes = {node.name: node for node in Rig.load(REPOSITORY / "config/rig.yaml").nodes()}
    assert set(nodes) == {"synchronizer", "lifter", "webcam_desk"} | {
        f"camera_{name}" for name in ("front", "desk", "pole")
    }
    assert nodes["camera_desk"].parameters["topic"] == nodes["webcam_desk"].parameters["topic"]
    for node in nodes.values():
        assert node.parameters.pop("use_sim_time") is False
        KINDS[node.executable].parse(node.parameters, node.name)


def test_loose_spelling_and_relative_paths(tmp_path):
    text = "\ufeffcameras:\r\n\r\n  on: {video: a.mp4}\r\n"
    text += "  b: {topic: b/image}\r\ndevice: CPU\r\nrate: '15'\r\nweights:\r\n"
    (tmp_path / "rig.yaml").write_bytes(text.encode())
    rig = Rig.load(tmp_path / "rig.yaml")
    assert (rig.device, rig.rate, rig.cameras["on"].video) == ("cpu", 15, str(tmp_path / "a.mp4"))
    assert rig.nodes()[3].parameters["topic"] == "/b/image"


def test_at_another_speed_the_player_keeps_the_time():
    rig = Rig.parse({"cameras": {"a": {"video": "a.mp4"}}, "speed": 0.5}, "")
    clocks = {node.name: node.parameters["use_sim_time"] for node in rig.nodes()}
    assert clocks == {"synchronizer": True, "lifter": True, "camera_a": True, "player": False}


@pytest.mark.parametrize("kind", [Rig, RigCamera])
def test_the_manual_has_every_key_with_its_default(kind):
    rows = dict(
        re.findall(r"(?m)^\| `(\w+)` \| ([^|]*)\|", (REPOSITORY / "docs/rig.md").read_text())
    )
    for name, field in kind.model_fields.items():
        assert name in rows
        if isinstance(field.default, str | float | int) and field.default != "":
            default = (
                f"{field.default:g}" if isinstance(field.default, float) else str(field.default)
            )
            assert rows[name].strip("` ") == default.lower()


def test_each_host_runs_its_part_and_checks_only_that(tmp_path):
    cameras = {"a": {"video": "gone.mp4"}, "b": {"topic": "/b"}}
    rig = Rig.parse({"cameras": cameras}, "")
    parts = {only: rig.nodes(only=only) for only in ("fusion", "a", " b, fusion")}
    assert [[node.name for node in nodes] for nodes in parts.values()] == [
        ["synchronizer", "lifter"],
        ["camera_a", "player"],
        ["synchronizer", "lifter", "camera_b"],
    ]
    assert parts["fusion"][0].parameters["expected"] == ["a", "b"]
    assert parts["a"][1].parameters["exit_at_end"]
    assert not rig.nodes(only="a,fusion")[-1].parameters["exit_at_end"]
    check(rig, "fusion")
    with pytest.raises(InputError, match="video not found"):
        check(rig, "a")
    with pytest.raises(InputError, match="the rig has no 'c'; use fusion, a, b"):
        rig.nodes(only="c")


@given(st.lists(st.floats(-180, 180), min_size=3, max_size=3))
def test_angles_are_those_of_tf_transformations(angles):
    real = pytest.importorskip("tf_transformations")
    camera = RigCamera(topic="/a", position=(0, 0, 0), rpy_degrees=angles)
    body, optical = real.quaternion_from_euler(*np.radians(angles)), (-0.5, 0.5, -0.5, 0.5)
    expected = real.quaternion_matrix(real.quaternion_multiply(body, optical))
    assert np.allclose(from_settings(camera, "map")[1].world_from_camera, expected)


def loads_or_is_refused(path):
    try:
        nodes = Rig.load(path).nodes()
    except InputError as error:
        assert len(str(error).splitlines()) == 1
        return
    for node in nodes:  # what the rig accepts, its nodes and ROS accept
        parameters = json.loads(json.dumps(node.parameters, ensure_ascii=False).encode())
        del parameters["use_sim_time"]
        KINDS[node.executable].parse(parameters, node.name)
        assert node.name.isascii() and parameters.get("topic", "").isascii()
        assert "\\u0000" not in json.dumps(parameters)
        assert all(abs(side) < 2**63 for side in parameters.get("size", []))


EXAMPLE = (REPOSITORY / "config/rig.yaml").read_bytes()
ODD = [0, -1, 10**30, 1e308, float("nan"), True, None, "", "~nobody/a", "a\0", "\ud800", "/aé"]
leaves = st.sampled_from(ODD) | st.text(max_size=5) | st.floats()
values = (
    leaves
    | st.sampled_from([2, 3, 9]).flatmap(lambda n: st.lists(leaves, min_size=n, max_size=n))
    | st.recursive(
        leaves, lambda each: st.lists(each) | st.dictionaries(leaves, each), max_leaves=5
    )
)


@pytest.mark.parametrize("key", [*Rig.model_fields, *RigCamera.model_fields])
def test_any_value_of_a_key_loads_or_is_refused_in_one_line(tmp_path, key):
    def attempt(value):
        rig = yaml.safe_load(EXAMPLE)
        camera = rig["cameras"]["desk" if key in ("video", "webcam") else "pole"]
        if key == "video":
            camera.clear()
        (camera if key in RigCamera.model_fields else rig)[key] = value
        (tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig))
        loads_or_is_refused(tmp_path / "rig.yaml")

    for value in (*ODD, [10**30, 10**30]):
        attempt(value)
    hypothesis.settings(max_examples=8)(given(values)(attempt))()


def test_a_damaged_file_loads_or_is_refused_in_one_line(tmp_path, rng):
    scraps = [b"\n", b"\t", b": ", b"- ", b"[", b"}", b"&a ", b"*a ", b"\xff", b"\0", b"? ", b"'"]
    scraps += [b"!!int ", b"!!binary ", b"!!set ", b"2027-13-45 ", b"<<: ", b"9" * 5000, b"0x_ "]
    for _ in range(400):
        text = bytearray(EXAMPLE)
        for _ in range(rng.integers(1, 3)):
            starts = [match.end() for match in re.finditer(rb": |\n *|\[|, ", text)]
            at = rng.choice(starts) if rng.random() < 0.7 else rng.integers(len(text))
            text[at : at + rng.integers(4)] = scraps[rng.integers(len(scraps))]
        (tmp_path / "rig.yaml").write_bytes(text)
        loads_or_is_refused(tmp_path / "rig.yaml")
