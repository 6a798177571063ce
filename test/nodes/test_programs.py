"""The front doors, as users start them: `ros2 launch`, `mdvpose run` and `mdvpose demo`."""

import contextlib
import importlib.util
import os
import re
import shutil
import signal
import subprocess

import pytest
import yaml
from mdvpose_ros.msg import Skeletons

from mdvpose_ros.io.video import Video

LAUNCH = ["ros2", "launch", "mdvpose_ros", "multi_cam.launch.py", "rviz:=false"]
needs_launch = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="needs ros2 and launch_ros",
)


@pytest.fixture
def rig(footage, tmp_path):
    names = {"on": "cam03", "b": "cam04"}  # YAML would read the first as a boolean
    cameras = {
        name: footage.cameras[own].model_dump(mode="json", exclude_defaults=True)
        for name, own in names.items()
    }
    path = tmp_path / "my rig.yaml"
    path.write_text(yaml.safe_dump({"cameras": cameras, "loop": True}))
    return path


@contextlib.contextmanager
def started(command, log):
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_then_interrupt(graph, command, log):
    heard = graph.listen(Skeletons, "/mdvpose/skeletons")
    with started(command, log) as process:
        graph.until(
            lambda: process.poll() is not None or sum(sum(m.views) >= 2 for m in heard) > 10, 90
        )
        os.killpg(process.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
        assert process.wait(30) == 0, log.read_text()
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    assert {frame for message in heard for frame in message.frames} == {"map"}
    assert not re.search("Traceback|ERROR", log.read_text())
    return log.read_text()


def test_run_gives_skeletons_until_ctrl_c(graph, rig, tmp_path):
    assert "camera 'on' joined" in run_then_interrupt(
        graph, ["mdvpose", "run", rig], tmp_path / "log"
    )


@needs_launch
@pytest.mark.parametrize(("demo", "processes"), [(False, 5), (True, 7)])
def test_launch_runs_a_process_per_node_until_ctrl_c(graph, rig, tmp_path, demo, processes):
    log = run_then_interrupt(graph, LAUNCH if demo else [*LAUNCH, f"rig:={rig}"], tmp_path / "log")
    pids = set(re.findall(r"process started with pid \[(\d+)\]", log))
    assert len(pids) == processes
    assert pids == set(re.findall(r"finished cleanly \[pid (\d+)\]", log))


@pytest.mark.parametrize("door", ["run", pytest.param("launch", marks=needs_launch)])
def test_a_typo_stops_the_start_with_one_line(rig, door):
    rig.write_text(rig.read_text().replace("loop", "lop"))
    command = ["mdvpose", "run", rig] if door == "run" else [*LAUNCH, f"rig:={rig}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "process started" not in result.stdout
    assert result.stderr == f"mdvpose: {rig}: unknown key 'lop'; did you mean 'loop'?\n"


@pytest.mark.parametrize("options", [[], ["--uncalibrated"]], ids=["calibrated", "uncalibrated"])
def test_the_demo_follows_one_person_through_an_outage(footage, tmp_path, options):
    command = ["mdvpose", "demo", "-o", tmp_path / "demo.mp4", *options]
    summary = subprocess.check_output(command, text=True, timeout=240)
    assert re.search(r"cam02: .* longest gap 3\.\d s", summary)
    ticks, views = re.search(r"track 1: (\d+) ticks, fused from ([\d.]+)", summary).groups()
    assert int(ticks) > 250 and float(views) > 3
    with Video(tmp_path / "demo.mp4") as video:
        assert video.duration > 9
