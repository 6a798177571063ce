"""What one faulty camera costs a scene, scored by the scene folder's own `score.py`.

    python benchmarks/faulty_camera.py SCENES_FOLDER [FAULT...] [--source CAMERA...]

The added camera is a faulty copy of one of the scene's, under a new name. Each camera is tried as
the source. The exit status is 1 if a run costs over 10% in MPJPE, or 2 points of recall or
precision.
"""

import argparse
import gzip
import json
import runpy
from functools import partial
from pathlib import Path

import numpy as np

YEAR = 365 * 86400
process = runpy.run_path(str(Path(__file__).with_name("scenes.py")))["process"]


def clock(frames, rng, seconds):
    return [frame | {"stamp": frame["stamp"] + seconds} for frame in frames]


def one_future_stamp(frames, rng):
    at = len(frames) // 3
    return frames[:at] + clock(frames[at : at + 1], rng, 5 * YEAR) + frames[at + 1 :]


def frozen(frames, rng, keys):
    """From its fullest frame in the first half, `keys` stay as they were."""
    at = int(np.argmax([len(frame["people"]) for frame in frames[: len(frames) // 2]]))
    stuck = {key: frames[at][key] for key in keys if key in frames[at]}
    return frames[:at] + [frame | stuck for frame in frames[at:]]


def noise(frames, rng):
    """Confident keypoints anywhere in the image."""

    def people(frame):
        shape = np.shape(frame["people"])
        return rng.uniform((0, 0, 0.5), (*frame["size"], 1), shape).tolist() if shape[0] else []

    return [frame | {"people": people(frame)} for frame in frames]


def scrambled(frames, rng):
    """Each person's keypoints in one wrong order, as under a mistaken layout."""
    order = rng.permutation(next(len(frame["people"][0]) for frame in frames if frame["people"]))
    return [
        frame | {"people": [[person[joint] for joint in order] for person in frame["people"]]}
        for frame in frames
    ]


def misplaced(frames, rng, metres):
    angle, shift = rng.uniform(0, 2 * np.pi), np.zeros((4, 4))
    shift[:2, 3] = metres * np.cos(angle), metres * np.sin(angle)
    return [f | {"world_from_camera": (f["world_from_camera"] + shift).tolist()} for f in frames]


FAULTS = {
    "clock_ahead": partial(clock, seconds=2),
    "clock_behind": partial(clock, seconds=-2),
    "one_future_stamp": one_future_stamp,
    "future_stamps": partial(clock, seconds=5 * YEAR),
    "frozen_stamp": partial(frozen, keys=["stamp", "people", "world_from_camera"]),
    "frozen_keypoints": partial(frozen, keys=["people"]),
    "garbage": noise,
    "scrambled": scrambled,
    "pose_2m": partial(misplaced, metres=2),
    "pose_5m": partial(misplaced, metres=5),
}


def with_fault(frames, source, fault):
    """The scene's lines, and those of the faulty camera, in order of arrival."""
    own = [frame | {"camera": "faulty"} for frame in frames if frame["camera"] == source]
    merged = sorted(frames + fault(own, np.random.default_rng(0)), key=lambda f: f["arrival"])
    return [json.dumps(frame) + "\n" for frame in merged]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("faults", nargs="*", help=f"default: {' '.join(FAULTS)}")
    parser.add_argument("--scene", default="street")
    parser.add_argument("--source", nargs="+", help="default: each camera in turn")
    arguments = parser.parse_args()
    scorer = runpy.run_path(str(arguments.folder / "score.py"))
    truth = dict(np.load(arguments.folder / f"{arguments.scene}.truth.npz"))
    with gzip.open(arguments.folder / f"{arguments.scene}.jsonl.gz", "rt") as file:
        lines = list(file)
    frames, clean = list(map(json.loads, lines)), process(lines, scorer, truth, [])[0]
    row = "{:17} {:7} MPJPE {mpjpe_mm:6.1f}  recall {recall:.3f}  precision {precision:.3f}".format
    print(row("none", "", **clean), flush=True)
    failures = 0
    for name in arguments.faults or FAULTS:
        for source in arguments.source or sorted({frame["camera"] for frame in frames}):
            found = process(with_fault(frames, source, FAULTS[name]), scorer, truth, [])[0]
            cost = found["mpjpe_mm"] / clean["mpjpe_mm"] - 1
            lost = max(clean[key] - found[key] for key in ("recall", "precision"))
            failed = cost > 0.1 or round(lost, 3) > 0.02
            failures += failed
            print(row(name, source, **found), f" {cost:+.1%}", "FAILS" * failed, flush=True)
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
