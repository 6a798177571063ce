"""The front doors, as users start them: `ros2 launch`, `mdvpose run` and `mdvpose demo`."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import time

import pytest
import yaml
from mdvpose_ros.msg import Skeletons
from processes import started

from mdvpose_ros.io.video import Video
from mdvpose_ros.messages.reading import stamp_of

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


def pids(log, executable):
    pattern = rf"\[{executable}-\d+\]: process started with pid \[(\d+)\]"
    return list(map(int, re.findall(pattern, log.read_text())))


@needs_launch
def test_two_hosts_share_a_rig_and_every_killed_node_is_respawned(graph, rig, tmp_path):
    heard, logs = graph.listen(Skeletons, "/mdvpose/skeletons"), (tmp_path / "a", tmp_path / "b")
    launch = [*LAUNCH, f"rig:={rig}"]

    def someone():
        since = time.time_ns()
        graph.until(lambda: heard and heard[-1].ids and stamp_of(heard[-1]) > since + 10**9, 90)

    with started([*launch, "only:=fusion"], logs[0]), started([*launch, "only:=on"], logs[1]):
        someone()
        assert [log.read_text().count("process started") for log in logs] == [2, 2]
        victims = {"lifter": 0, "synchronizer": 0, "camera": 1, "player": 1}
        for executable, host in victims.items():
            os.kill(pids(logs[host], executable)[0], signal.SIGTERM if host else signal.SIGKILL)
            graph.until(lambda e=executable, host=host: len(pids(logs[host], e)) == 2)
            someone()
    assert heard[-1].cameras == ["on"]


@needs_launch
def test_launch_ends_with_its_videos(rig):
    rig.write_text(rig.read_text().replace("loop: true", "loop: false"))
    result = subprocess.run([*LAUNCH, f"rig:={rig}"], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0 and result.stdout.count("process started") == 5
    assert "the videos have ended" in result.stdout


@needs_launch
def test_a_node_with_bad_settings_is_not_respawned(tmp_path):
    (rig := tmp_path / "rig.yaml").write_text("cameras: {}\nweights: rig.yaml")
    result = subprocess.run([*LAUNCH, f"rig:={rig}"], capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and result.stdout.count("process started") == 2
    assert "lifter cannot start" in result.stdout and "Traceback" not in result.stdout
