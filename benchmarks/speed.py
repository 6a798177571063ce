"""The speed of the pipeline and of its peers, in one run. Start it on a quiet computer.

    python benchmarks/speed.py [PART...] [--scenes FOLDER] [--peers PYTHON]

PYTHON is an environment with `pose2sim` and `aniposelib`. A part that lacks what it needs is left
out. The parts from `graph` on are the scripts beside this one.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mdvpose_ros.frame import SECOND
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings, SyncSettings
from mdvpose_ros.sim import scenes
from mdvpose_ros.sim.gait import Gait
from mdvpose_ros.sim.stage import EPOCH, walker
from mdvpose_ros.skeleton import LIMBS
from mdvpose_ros.sync.synchronizer import Synchronizer

HERE = Path(__file__).parent


class Stopwatch:
    """Stands in for a pipeline's lifter, and adds up the time spent in it."""

    def __init__(self, lifter):
        self.seconds = 0.0
        for name in ("observe", "query", "forget"):
            setattr(self, name, self._timed(getattr(lifter, name)))

    def _timed(self, method):
        def call(*arguments):
            start = time.perf_counter()
            result = method(*arguments)
            self.seconds += time.perf_counter() - start
            return result

        return call


def timed(arrivals):
    """Each tick's scene, and its milliseconds (T, 2): in all, and outside the lifter."""
    pipeline, found, times = Pipeline(LiftSettings(device="cpu")), [], []
    lifter = pipeline._lifter = Stopwatch(pipeline._lifter)
    with threadpool_limits(1):
        for tick in list(Synchronizer(SyncSettings()).replay(arrivals)):
            lifter.seconds, start = 0.0, time.perf_counter()
            found.append(pipeline.step(tick))
            spent = time.perf_counter() - start
            times.append((spent, spent - lifter.seconds))
    return found, 1000 * np.array(times)


def tick(arguments):
    """Four posed cameras at 30 Hz see one walker."""
    rng = np.random.default_rng(1)
    stage = scenes.plaza(20, rng, cameras=4, people=1)
    stage.actors, stage.hidden = [walker((0, -2, 0), 0, 1.2, Gait(), turn=0.6)], {}
    stage.mishaps = 0
    for camera in stage.cameras:
        camera.rate, camera.phase = 30, 0.5  # in step, as the peers need, but not with the ticks
    found, times = timed(arrivals := stage.record(rng))
    whole, fusion = np.median(times, 0)
    seconds = np.array([(scene.stamp - EPOCH) / SECOND for scene in found if scene.people])
    joints = np.array([scene.people[0].joints for scene in found if scene.people])
    error = np.linalg.norm(joints - stage.actors[0](seconds)[:, :17], axis=-1)[:, LIMBS].mean()
    print("| 4 views of one person | ms | Error, mm | Ours is faster by |\n|---|---|---|---|")
    print(f"| Ours: association, fusion and tracking | {fusion:.2f} | {1000 * error:.1f} | |")
    for name, (spent, missed) in peers(arguments.peers, stage, arrivals).items():
        print(f"| {name}'s triangulation | {spent:.2f} | {missed:.1f} | {spent / fusion:.1f} |")
    print(f"| Ours: the whole tick | {whole:.2f} | | |")
    dstformer_ms = runpy.run_path(str(HERE / "lifter_speed.py"))["plain_dstformer_ms"]
    for threads in (1, 2):
        plain = dstformer_ms("cpu", threads)
        print(f"| DSTformer, {threads} threads | {plain:.0f} | | {plain / whole:.0f} |")


def peers(python, stage, arrivals):
    if not python:
        return {}
    own = [[f for f, _ in arrivals if f.camera == camera.name] for camera in stage.cameras]
    seconds = np.array([(frame.stamp - EPOCH) / SECOND for frame in own[0]])
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            path := Path(folder, "frames.npz"),
            K=[frames[0].intrinsics.matrix for frames in own],
            world_from_camera=[frames[0].pose.world_from_camera for frames in own],
            keypoints=[[f.people[0] for f in moment] for moment in zip(*own, strict=True)],
            truth=stage.actors[0](seconds)[:, LIMBS],
        )
        return json.loads(subprocess.check_output([python, HERE / "peer_speed.py", path]))


def growth(_):
    print("| Cameras | People | Detections a second | ms a tick | µs a detection |")
    print("|---|---|---|---|---|")
    sizes = [(cameras, 10) for cameras in (2, 4, 8, 16, 32)] + [(8, n) for n in (1, 4, 15, 30, 60)]
    for cameras, people in sizes:
        rng = np.random.default_rng(3)
        stage, reach = scenes.plaza(6, rng, cameras=cameras), 0.8 * people**0.5
        places = rng.uniform(-reach, reach, (people, 3)) * [1, 1, 0]
        stage.actors = [scenes.pedestrian(at, 3, rng.uniform(0, 7), (-1, 7), rng) for at in places]
        stage.hidden = {}
        arrivals = stage.record(rng)
        spent = timed(arrivals)[1][30:, 0].mean()  # after the first second, when all are new
        rate = sum(len(f.people) for f, now in arrivals if now > EPOCH + SECOND) / 5
        print(f"| {cameras} | {people} | {rate:.0f} | {spent:.1f} | {30e3 * spent / rate:.0f} |")


def command(*arguments):
    """The least of three runs' seconds."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(["mdvpose", *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def process(arguments):
    print(f"`mdvpose --help`: {command('--help'):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        output, brief = Path(folder, "out.jsonl"), Path(folder, "brief.jsonl")
        command("simulate", "arena", "--seconds=1", "-o", brief)
        brief.write_text(brief.read_text().partition("\n")[0])
        start = command("process", brief, "-o", output)
        print(f"Start-up of `mdvpose process`: {start:.2f} s\n")
        print("| Scene | Length, s | Less start-up, s | Times real time |\n|---|---|---|---|")
        for name in ("street", "street_uncalibrated", "crowd", "ptz") * bool(arguments.scenes):
            spent = command("process", arguments.scenes / f"{name}.jsonl.gz", "-o", output) - start
            length = np.ptp(np.load(arguments.scenes / f"{name}.truth.npz")["stamps"])
            print(f"| `{name}` | {length:.0f} | {spent:.1f} | {length / spent:.1f} |", flush=True)


def script(name, *words):
    subprocess.run([sys.executable, HERE / name, *words], check=True)


def graph(arguments):
    for more in ([], ["--everything"]) * bool(arguments.scenes):
        script("live_graph.py", arguments.scenes / "street.jsonl.gz", *more)


PARTS = {
    "tick": tick,
    "growth": growth,
    "process": process,
    "graph": graph,
    "lifter": lambda _: script("lifter_speed.py"),
    "detector": lambda _: script("detector_speed.py"),
    "files": lambda _: script("files_speed.py"),
    "outputs": lambda _: script("outputs_speed.py"),
    "training": lambda _: script("training_speed.py"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    parser.add_argument("--scenes", type=Path)
    parser.add_argument("--peers")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        print(f"\n## {name}\n", flush=True)
        PARTS[name](arguments)


if __name__ == "__main__":
    main()
