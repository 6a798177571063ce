import re

import pytest
from support import REPOSITORY

from mdvpose_ros import settings
from mdvpose_ros.rig import Rig, RigCamera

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
