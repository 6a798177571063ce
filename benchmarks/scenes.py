"""Every scene of a folder through `mdvpose process`, scored by that folder's own `score.py`.

    python benchmarks/scenes.py SCENES_FOLDER [NAME...] [--options="--max-wait=0"]
    python benchmarks/scenes.py SCENES_FOLDER NAME... --each-camera

With --each-camera, each camera's lines are processed alone, and the figures are their means.
"""

import argparse
import contextlib
import gzip
import io
import json
import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from mdvpose_ros.cli.main import main as mdvpose
from mdvpose_ros.geometry.camera import Intrinsics


def process(lines, scorer, truth, options):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()) as log:
        source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
        source.write_text("".join(lines))
        start = time.perf_counter()
        if mdvpose(["process", str(source), "-o", str(output), *options]):
            raise SystemExit(log.getvalue())
        seconds, ticks = time.perf_counter() - start, scorer["read_ticks"](output)
    suspects = {camera for tick in ticks for camera in tick["suspects"]}
    return scorer["score"](truth, ticks) | {
        "suspects": len(suspects),
        "seconds": round(seconds, 1),
    }, ticks


def reported_share(lines, ticks):
    """Of one camera's detections, how many have a skeleton over them at the nearest tick."""
    stamps, found, total = np.array([tick["stamp"] for tick in ticks]), 0, 0
    for frame in map(json.loads, lines):
        people = ticks[np.abs(stamps - frame["stamp"]).argmin()]["people"]
        joints = np.reshape([person["joints"] for person in people], (-1, 17, 3))
        lens = Intrinsics(np.array(frame["K"])) if "K" in frame else Intrinsics.guess(frame["size"])
        drawn = (joints / joints[..., 2:] @ lens.matrix.T)[..., :2]
        boxes = np.stack([drawn.min(1), drawn.max(1)], 1)
        margins = 0.15 * np.ptp(boxes, axis=1).max(1, keepdims=True)
        seen = [[point[:2] for point in person if point[2] > 0] for person in frame["people"]]
        middles = np.reshape([np.mean(points, 0) for points in seen if points], (-1, 1, 2))
        inside = ((middles > boxes[:, 0] - margins) & (middles < boxes[:, 1] + margins)).all(-1)
        found += inside[linear_sum_assignment(inside, maximize=True)].sum()  # one skeleton each
        total += len(middles)
    return round(float(found / total), 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--options", default="")
    parser.add_argument("--each-camera", action="store_true")
    arguments = parser.parse_args()
    folder, options = arguments.folder, arguments.options.split()
    scorer = runpy.run_path(str(folder / "score.py"))
    for name in arguments.names or sorted(p.name.split(".")[0] for p in folder.glob("*.jsonl.gz")):
        truth = dict(np.load(folder / f"{name}.truth.npz"))
        with gzip.open(folder / f"{name}.jsonl.gz", "rt") as file:
            lines = list(file)
        if not arguments.each_camera:
            print(name, json.dumps(process(lines, scorer, truth, options)[0]), flush=True)
            continue
        cameras, rows = {}, []
        for line in lines:
            cameras.setdefault(json.loads(line)["camera"], []).append(line)
        for own in cameras.values():
            figures, ticks = process(own, scorer, truth, options)
            rows.append([figures["pa_mpjpe_mm"], figures["recall"], reported_share(own, ticks)])
        print(name, "PA, recall, share reported:", np.mean(rows, 0).round(3), rows, flush=True)


if __name__ == "__main__":
    main()
