"""Two camera hosts and a fusion host over a bad network, with real DDS. Needs ROS 2 on Linux.

    python benchmarks/partition.py [--loss 20] [--cut 5]

Each host is a network namespace with its own shared memory, and they meet at a bridge that drops
`--loss` percent of all packets. One camera's link is then cut for `--cut` seconds. The exit status
is 1 unless skeletons went on, and that camera was back in them within 3 s of its link.

It needs `unshare`, `ip` and `nft`, but not root. It runs inside namespaces of its own, so nothing
reaches a real network, and nothing is left behind.
"""
# ruff: noqa: TID251

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import yaml

from mdvpose_ros.demo.footage import demo_rig
from mdvpose_ros.io.video import Video, write_video

STEADY, CUT = "cam03", "cam04"
HOSTS = ("fusion", STEADY, CUT)
UNSHARE = ["unshare", "--map-root-user", "--net", "--mount-proc", "--pid", "--kill-child"]
RATE = 15
SPELL_S, PATIENCE_S = 8, 120  # before and after the cut; for the graph to form
BACK_WITHIN_S, LONGEST_GAP_S = 3, 1


def shell(script):
    return subprocess.check_output(["sh", "-ec", script], text=True)


def build_network(loss):
    """This process is on the fusion host. The bridge has a namespace of its own."""
    shell("mount -t tmpfs none /run; mount -t tmpfs none /dev/shm; ip netns add switch")
    shell("ip -n switch link add br0 up type bridge mcast_snooping 0")
    shell(f"ip netns attach fusion {os.getpid()}; ip netns add {STEADY}; ip netns add {CUT}")
    for number, host in enumerate(HOSTS, 1):
        shell(f"""
            ip -n switch link add name {host} up master br0 type veth peer name eth0 netns {host}
            ip -n {host} address add 10.77.0.{number}/24 dev eth0
            ip -n {host} link set lo up
            ip -n {host} link set eth0 up
            ip -n {host} route add 224.0.0.0/4 dev eth0""")
    firewall(f"""add table bridge link; add chain bridge link cut
        add chain bridge link air {{ type filter hook forward priority 0; }}
        add rule bridge link air jump cut
        add rule bridge link air numgen random mod 100 < {loss} drop""")


def firewall(rules):
    subprocess.run(["ip", "netns", "exec", "switch", "nft", rules], check=True)


def write_rig(folder):
    """Two of the demo's videos, made small, so that one computer can be three."""
    cameras = {}
    for name in HOSTS[1:]:
        cameras[name] = {"video": f"{name}.mp4", "max_people": 1}
        with Video(demo_rig().cameras[name].video) as video:
            step = round(video.rate / RATE)
            images = (image[::2, ::2].copy() for _, image in islice(video, 0, None, step))
            write_video(folder / f"{name}.mp4", images, video.rate / step)
    (folder / "rig.yaml").write_text(yaml.safe_dump({"cameras": cameras, "loop": True}))
    return folder / "rig.yaml"


def start(host, rig):
    own = "" if host == "fusion" else "mount -t tmpfs none /dev/shm;"
    script = f'{own} exec mdvpose run "$0" --only {host}'
    subprocess.Popen(["ip", "netns", "exec", host, "sh", "-ec", script, rig])


def measure(rig, cut):
    import rclpy
    from mdvpose_ros.msg import Skeletons, Tick

    rclpy.init()
    probe, seen, frames = rclpy.create_node("probe"), [], []

    def on_skeletons(message):
        views = np.reshape(message.views, (len(message.ids), len(message.cameras))).any(0)
        if message.ids:
            seen.append((time.monotonic(), set(np.array(message.cameras)[views])))

    def on_tick(message):
        frames.extend((time.monotonic(), frame.camera) for frame in message.frames)

    def spin(seconds, until=lambda: False):
        end = time.monotonic() + seconds
        while time.monotonic() < end and not until():
            rclpy.spin_once(probe, timeout_sec=0.05)
        return time.monotonic()

    def back(events):
        return next((round(moment - mended, 2) for moment in events if moment > mended), np.inf)

    probe.create_subscription(Skeletons, "/mdvpose/skeletons", on_skeletons, 100)
    probe.create_subscription(Tick, "/mdvpose/ticks", on_tick, 100)
    for host in HOSTS:
        start(host, rig)
    born, formed = time.monotonic(), spin(PATIENCE_S, lambda: seen and len(seen[-1][1]) == 2)
    broken = spin(SPELL_S)
    firewall("\n".join(f"add rule bridge link cut {way}ifname {CUT} drop" for way in "io"))
    spin(cut)
    firewall("flush chain bridge link cut")
    mended = time.monotonic()
    end = spin(SPELL_S)
    moments = [formed, *(moment for moment, _ in seen if moment > formed), end]
    return {
        "graph_formed_s": round(formed - born, 1),
        "frames_before_cut": sum(c == CUT and formed < t < broken for t, c in frames),
        "frames_through_cut": sum(c == CUT and broken + 1 < t < mended - 0.2 for t, c in frames),
        "longest_gap_in_skeletons_s": round(np.diff(moments).max(), 2),
        "back_in_ticks_s": back(moment for moment, camera in frames if camera == CUT),
        "back_in_skeletons_s": back(moment for moment, views in seen if CUT in views),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loss", type=int, default=20, help="percent")
    parser.add_argument("--cut", type=float, default=5, help="seconds")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.inside:
        with tempfile.TemporaryDirectory() as folder:
            rig = write_rig(Path(folder))
            # This fetches the pose model, while there is still a network.
            subprocess.run(["mdvpose", "plan", rig], check=True, stdout=subprocess.DEVNULL)
            again = [sys.executable, *sys.argv, "--inside", rig]
            raise SystemExit(subprocess.call([*UNSHARE, *again]))
    if os.getpid() != 1:
        raise SystemExit("--inside is for the script's own namespaces")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    build_network(arguments.loss)
    found = measure(arguments.inside, arguments.cut)
    print(json.dumps(found), flush=True)
    cut_off = found["frames_before_cut"] and not found["frames_through_cut"]
    went_on = found["longest_gap_in_skeletons_s"] < LONGEST_GAP_S
    raise SystemExit(
        int(not (cut_off and went_on and found["back_in_skeletons_s"] < BACK_WITHIN_S))
    )


if __name__ == "__main__":
    main()
