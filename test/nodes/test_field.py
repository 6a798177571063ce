"""The synchronizer and the lifter under the faults of a fleet, over real DDS."""

import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from fleet import Fleet, Reports
from mdvpose_ros.msg import CameraHealth, Skeletons, Tick
from processes import node_command, started
from rosgraph_msgs.msg import Clock

from mdvpose_ros.frame import SECOND
from mdvpose_ros.messages.reading import stamp_of, to_health
from mdvpose_ros.nodes import base, drops, lifter, runner
from mdvpose_ros.nodes.diagnostics import ERROR, OK, WARN
from mdvpose_ros.nodes.messages import from_frame, header
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.rig import Rig
from mdvpose_ros.settings import MAX_CAMERAS


@pytest.fixture(autouse=True)
def quick_reports(monkeypatch):
    monkeypatch.setattr(base, "REPORT_EVERY_S", 0.2)


def fusion(*cameras, **keys):
    rig = {"cameras": {name: {"topic": "/unused"} for name in cameras}, "device": "cpu", **keys}
    return Rig.parse(rig, "").nodes(only="fusion")


def test_nobody_there_differs_from_no_camera_alive(graph):
    fleet, reports, nodes = Fleet(graph), Reports(graph), graph.start(fusion()[1:])
    heard = graph.listen(Skeletons, "/mdvpose/skeletons")
    graph.until(lambda: reports.says("lifter: node", ERROR, "no ticks"))
    nodes |= graph.start(fusion()[:1])
    graph.until(lambda: all(reports.says(f"{n}: node", ERROR, "no camera alive") for n in nodes))
    assert not heard[-1].ids and not heard[-1].cameras
    fleet.spoil = lambda frame: [replace(frame, people=frame.people[:0])]
    graph.until(lambda: "nobody there" in reports["/mdvpose/lifter: node"].message, 60, fleet)
    assert not heard[-1].ids and heard[-1].cameras == ["cam0"]
    fleet.spoil = lambda frame: [frame]
    graph.until(lambda: "1 in view" in reports["/mdvpose/lifter: node"].message, 60, fleet)


def test_diagnostics_and_warnings_give_camera_cause_and_consequence(graph, capfd):
    fleet, reports, nodes = Fleet(graph), Reports(graph), graph.start(fusion("absent"))
    ticks = graph.listen(Tick, "/mdvpose/ticks")
    heard = graph.listen(Skeletons, "/mdvpose/skeletons")

    def spoil(frame):
        broken = from_frame(replace(frame, camera="broken"))
        broken.keypoints.pop()
        return [
            *(frame, broken),
            replace(frame, camera="slow", stamp=frame.stamp - 2 * SECOND),
            replace(frame, camera="fast", stamp=frame.stamp + 2 * SECOND),
            replace(frame, camera="zero", stamp=0),
            replace(frame, camera="still", people=fleet.frames[0].people + [300, 0, 0]),
        ]

    causes = {"slow": "is behind", "fast": "is ahead", "zero": "zero", "still": "frozen"}
    causes |= {"broken": "does not fit layout", "absent": "no frame has come yet"}
    fleet.spoil, start = spoil, time.monotonic()
    graph.until(
        lambda: (
            all(reports.says(f"synchronizer: camera {c}", ERROR, causes[c]) for c in causes)
            and reports.says("synchronizer: camera cam0", OK)
            and heard[-1].ids
        ),
        meanwhile=fleet,
    )
    assert not any(len(message.ids) > 1 for message in heard)  # no ghost
    slow = reports.table("synchronizer: camera slow")
    assert slow["state"] == "behind" and 2 <= float(slow["delay (s)"]) < 3
    assert float(reports.table("synchronizer: camera cam0")["rate (Hz)"]) > 2
    scene = nodes["lifter"]._scene
    graph.until(lambda: stamp_of(ticks[-1]) >= scene.stamp)
    (tick,) = (tick for tick in ticks if stamp_of(tick) == scene.stamp)
    assert len(scene.health) == 7 and scene.health == tuple(map(to_health, tick.health))
    log = capfd.readouterr().err
    line = "camera 'fast': stamp is in the future: its clock is ahead; the frame is dropped"
    assert 1 <= log.count(line) <= 1 + (time.monotonic() - start) / drops.WARN_EVERY_S


def test_what_fusion_finds_wrong_with_a_camera_is_reported(graph, monkeypatch, capfd):
    step, fault = Pipeline.step, "its pose is off; it is corrected"
    monkeypatch.setattr(Pipeline, "step", lambda *a: replace(step(*a), faults={"cam0": fault}))
    reports, _ = Reports(graph), graph.start(fusion())
    graph.until(lambda: reports.says("lifter: camera cam0", WARN, fault))
    assert capfd.readouterr().err.count(f"camera 'cam0': {fault}") == 1


def test_names_that_keep_changing_leave_reports_and_log_bounded(graph, capfd):
    fleet, reports, nodes = Fleet(graph), Reports(graph), graph.start(fusion()[:1])
    node, start = nodes["synchronizer"], time.monotonic()
    fleet.spoil = lambda frame: [
        frame,
        *(
            replace(frame, camera=f"{fleet.sent}-{n}", stamp=frame.stamp * (n % 2))
            for n in range(9)
        ),
    ]
    for _ in range(80):
        fleet.due = 0
        fleet()
        graph.drain()
    reports.clear()
    graph.until(lambda: reports.says("synchronizer: camera cam0", OK), meanwhile=fleet)
    assert len(reports) == 1 + MAX_CAMERAS and node.dropped.total() > 300
    assert len(node.dropped) == len(reports.table("synchronizer: node")) == drops.MAX_REASONS
    spans = 1 + (time.monotonic() - start) // drops.WARN_EVERY_S
    assert len(capfd.readouterr().err.splitlines()) <= 2 * drops.MAX_WARNINGS * spans


def test_an_overloaded_lifter_sheds_ticks_but_no_camera(graph):
    node, frames = graph.start(fusion()[1:])["lifter"], Fleet(graph).frames
    publisher = graph.node.create_publisher(Tick, "/mdvpose/ticks", 100)
    heard = graph.listen(Skeletons, "/mdvpose/skeletons")
    graph.until(publisher.get_subscription_count)
    for lap in range(6):  # eight ticks come for each that it gets to work on
        for frame in frames[8 * lap : 8 * lap + 8]:
            seen = [frame, replace(frame, camera="slow")][: 1 + (frame is frames[8 * lap])]
            messages, names = list(map(from_frame, seen)), ["cam0", "slow"]
            publisher.publish(Tick(header=header(frame.stamp), frames=messages, cameras=names))
        graph.until(lambda frame=frame: heard and stamp_of(heard[-1]) == frame.stamp)
    assert len(heard) == 6 and node.dropped[lifter.SHED] == 42
    assert np.reshape(heard[-1].views, (-1, 2)).any(0).all()


def test_bad_ticks_are_counted_and_the_lifter_goes_on(graph):
    node, frame = graph.start(fusion()[1:])["lifter"], Fleet(graph).frames[0]
    publisher = graph.node.create_publisher(Tick, "/mdvpose/ticks", 100)
    heard = graph.listen(Skeletons, "/mdvpose/skeletons")
    graph.until(publisher.get_subscription_count)
    now, odd = frame.stamp, CameraHealth(camera="a", rate=np.nan, reasons=["no count"])
    publisher.publish(Tick(header=header(now), health=[odd]))
    for count, tick in enumerate(
        [
            Tick(header=header(now)),
            Tick(header=header(-SECOND)),
            Tick(header=header(now + 1), cameras=["a\nb"]),
            Tick(header=header(now + 2), cameras=list(map(str, range(1000)))),
            Tick(header=header(now + 3), frames=[from_frame(replace(frame, stamp=0))]),
        ]
    ):
        publisher.publish(tick)
        graph.until(lambda count=count: node.dropped.total() > count)
    graph.until(lambda: len(heard) == 2)
    assert [stamp_of(message) for message in heard] == [now, now + 3]


def test_a_cuda_error_is_reported_and_ends_the_node(graph, monkeypatch):
    def step(*_):
        raise RuntimeError("CUDA error: unspecified launch failure\nCUDA kernel errors might...")

    monkeypatch.setattr(Pipeline, "step", step)
    reports = Reports(graph)
    probe, graph.session.nodes[:] = graph.node, map(runner.from_spec, fusion())
    with pytest.raises(RuntimeError, match="CUDA error"):
        graph.session.spin()
    graph.session.nodes.append(probe)
    graph.until(lambda: reports.says("lifter: node", ERROR, "launch failure; the node ends"))


def test_a_bag_that_races_pauses_and_loops(graph, tmp_path):
    """The synchronizer has a process of its own, and with it the executor that users get."""
    fleet, ticks = Fleet(graph), graph.listen(Tick, "/mdvpose/ticks")
    graph.start(Rig(cameras={}, device="cpu").nodes(sim_time=True)[1:])
    heard = graph.listen(Skeletons, "/mdvpose/skeletons")
    clock = graph.node.create_publisher(Clock, "/clock", 10)

    def play(start, speed, condition):
        born, told = time.monotonic(), [0.0]

        def step():
            now = start + round((time.monotonic() - born) * speed * SECOND)
            if time.monotonic() - told[0] > 1 / 40:  # as often as `ros2 bag play` does
                told[0] = time.monotonic()
                clock.publish(Clock(clock=header(now).stamp))
            fleet(now)

        graph.until(condition, meanwhile=step)

    def tracked(since, until):
        return [set(m.ids) for m in heard if m.ids and since < stamp_of(m) / SECOND < until]

    with started(node_command("synchronizer", use_sim_time="true"), tmp_path / "log"):
        play(1000 * SECOND, 5, lambda: len(tracked(1000, 2000)) > 30)
        paused = time.monotonic()
        graph.until(lambda: time.monotonic() > paused + 0.7)
        count, last = len(ticks), stamp_of(ticks[-1])
        graph.until(lambda: time.monotonic() > paused + 1.2)
        assert len(ticks) == count
        play(last + SECOND // 10, 1, lambda: len(tracked(last / SECOND, 2000)) > 10)
        play(10 * SECOND, 1, lambda: len(tracked(10, 1000)) > 10)
        # With no frame to wake it, its timer alone must bring ticks after a loop.
        fleet.spoil = lambda frame: []
        play(SECOND, 1, lambda: 1.3 < stamp_of(ticks[-1]) / SECOND < 10)
    assert not set.union(*tracked(1000, 2000)) & set.union(*tracked(10, 1000))
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_nodes_restart_in_any_order_and_no_id_or_body_name_returns(graph, tmp_path):
    fleet, heard = Fleet(graph), graph.listen(Skeletons, "/mdvpose/skeletons")

    def someone():
        since = time.time_ns()
        graph.until(lambda: heard and heard[-1].ids and stamp_of(heard[-1]) > since, 90, fleet)
        return heard[-1].ids[0], heard[-1].bodies[0]

    lifting, log = node_command("lifter", device="cpu"), tmp_path / "log"
    with started(lifting, log) as first:
        with started(node_command("synchronizer"), log):
            before = someone()
        with started(node_command("synchronizer"), log) as synchronizer:
            someone()
            first.kill()
            first.wait()
            graph.start(fusion()[1:])
            after = someone()
            synchronizer.send_signal(signal.SIGTERM)
            assert synchronizer.wait(30) == 128 + signal.SIGTERM
    assert after[0] > before[0] and after[1] != before[1]


def test_bad_settings_end_a_node_with_their_own_status():
    result = subprocess.run(node_command("synchronizer", rate=0), capture_output=True, timeout=60)
    assert result.returncode == 78 and result.stderr.count(b"\n") == 1


def test_under_lasting_overload_the_delay_stays_bounded_and_diagnostics_go_on(graph, monkeypatch):
    """Each tick takes four periods, under the executor that users get."""
    step, delays = Pipeline.step, []

    def slow(pipeline, tick):
        for _ in range(4):
            sent.append(sent[-1] + SECOND // 30)
            publisher.publish(Tick(header=header(sent[-1]), cameras=["a"]))
        delays.append((sent[-1] - tick.stamp) / (SECOND // 30))
        time.sleep(0.02)
        node.finished = len(delays) == 60
        return step(pipeline, tick)

    monkeypatch.setattr(Pipeline, "step", slow)
    node, probe, sent = runner.from_spec(fusion()[1]), graph.node, [SECOND]
    publisher = probe.create_publisher(Tick, "/mdvpose/ticks", 100)
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    graph.until(publisher.get_subscription_count)
    publisher.publish(Tick(header=header(SECOND)))
    graph.session.nodes[:] = [node]
    graph.session.spin()
    graph.session.nodes.append(probe)
    graph.until(lambda: len(reports) >= 4)
    assert max(delays) <= 8 and "too slow" in reports[-1].status[0].message
