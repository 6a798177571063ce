"""The live graph on a scene in real time, with one process for each node. Needs ROS 2.

    python benchmarks/live_graph.py SCENES_FOLDER/street.jsonl.gz [--everything]

It measures the time from a tick's close to a subscriber's receipt of its skeletons, the time from
the nodes' start to the first skeleton, the lifter's peak memory, and the CPU of both nodes, busy
and with no camera alive. The cameras are already playing, in another process, when the nodes start.
"""
# ruff: noqa: TID251

import argparse
import contextlib
import json
import multiprocessing
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import rclpy
from mdvpose_ros.msg import Keypoints, Skeletons, Tick
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.streams import read_keypoints
from mdvpose_ros.messages.reading import stamp_of
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.messages import from_frame

IDLE_S, SETTLE_S = 10, 2


def play(stream, playing):
    arrivals = list(read_keypoints(stream))
    rclpy.init()
    node = rclpy.create_node("cameras")
    publisher = node.create_publisher(Keypoints, "/keypoints", KEYPOINTS_QOS)
    shift = time.time_ns() - arrivals[0][1]
    playing.set()
    for frame, arrival in arrivals:
        message = from_frame(replace(frame, stamp=frame.stamp + shift))
        time.sleep(max(arrival + shift - time.time_ns(), 0) / SECOND)
        publisher.publish(message)
    node.destroy_node()
    rclpy.shutdown()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return round(int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)


def spin(executor, nodes, going_on):
    """Gives each node's CPU meanwhile, in percent of a core."""
    start, before = time.monotonic(), {name: cpu_seconds(node) for name, node in nodes.items()}
    while going_on(time.monotonic() - start):
        executor.spin_once(timeout_sec=0.1)
    scale = 100 / (time.monotonic() - start)
    return {name: round(scale * (cpu_seconds(nodes[name]) - before[name]), 1) for name in nodes}


def measure(stream, everything, stack):
    rclpy.init()
    probe, executor = rclpy.create_node("probe"), SingleThreadedExecutor()
    stack.callback(rclpy.shutdown)
    stack.callback(probe.destroy_node)
    executor.add_node(probe)
    ticks, heard = [], []
    probe.create_subscription(
        Skeletons, "/skeletons", lambda m: heard.append((time.time_ns(), m)), 99
    )
    timing = probe.create_subscription(
        Tick, "/ticks", lambda data: ticks.append(data), 99, raw=True
    )
    for kind, topic in [(TFMessage, "/tf"), (MarkerArray, "/markers")] * everything:
        probe.create_subscription(kind, topic, lambda _: None, 1, raw=True)

    context = multiprocessing.get_context("spawn")
    playing = context.Event()
    cameras = context.Process(target=play, args=(stream, playing), daemon=True)
    cameras.start()
    if not playing.wait(120):
        raise SystemExit("the cameras did not start")
    start, nodes = time.time_ns(), {}
    for name in ("synchronizer", "lifter"):
        nodes[name] = stack.enter_context(subprocess.Popen(["mdvpose", "node", name]))
        stack.callback(nodes[name].terminate)
    spin(executor, nodes, lambda _: cameras.is_alive() and not (heard and heard[-1][1].ids))
    if not cameras.is_alive():
        raise SystemExit("no skeleton came")
    first = heard[-1][0]
    busy = spin(executor, nodes, lambda _: cameras.is_alive())
    probe.destroy_subscription(timing)  # only the skeletons are still read
    spin(executor, nodes, lambda seconds: seconds < SETTLE_S)
    idle = spin(executor, nodes, lambda seconds: seconds < IDLE_S)

    ticks = [deserialize_message(data, Tick) for data in ticks]
    closed = {
        stamp_of(t): stamp_of(t) + t.waited for t in ticks if t.cameras and stamp_of(t) > first
    }
    delays = [now - closed[stamp_of(m)] for now, m in heard if stamp_of(m) in closed]
    median, high = np.percentile(delays, [50, 99]) / 1e6
    return {
        "ticks": len(closed),
        "ticks_shed": len(closed) - len(delays),
        "close_to_receipt_ms": {"median": round(median, 1), "p99": round(high, 1)},
        "start_to_first_skeleton_s": round((first - start) / SECOND, 2),
        "lifter_peak_mb": peak_megabytes(nodes["lifter"]),
        "busy_cpu_percent": busy,
        "idle_cpu_percent": idle,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path)
    parser.add_argument("--everything", action="store_true", help="also read markers and tf")
    arguments = parser.parse_args()
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    with contextlib.ExitStack() as stack:
        print(json.dumps(measure(arguments.stream, arguments.everything, stack)))


if __name__ == "__main__":
    main()
