"""`mdvpose process`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator

from mdvpose_ros.errors import InputError
from mdvpose_ros.fuse.scene import SUSPECT
from mdvpose_ros.io import streams
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.pipeline import Pipeline
from mdvpose_ros.settings import LiftSettings, SyncSettings
from mdvpose_ros.sync.synchronizer import Synchronizer


def main(arguments: Namespace) -> None:
    source, output = arguments.input, arguments.output
    if not source.exists():
        raise InputError(f"input not found: {source}")
    if output.exists() and output.samefile(source):
        raise InputError(f"{output} is the input; name another output")
    sync, lift = (
        {key: value for key, value in vars(arguments).items() if key in kind.model_fields}
        for kind in (SyncSettings, LiftSettings)
    )
    synchronizer = Synchronizer(SyncSettings.parse(sync, ""))
    pipeline = Pipeline(LiftSettings.parse(lift, ""))
    ticks, frames, ids, suspects = 0, 0, set[int](), set[str]()

    def lines() -> Iterator[str]:
        nonlocal ticks, frames
        for tick in synchronizer.replay(streams.read_keypoints(source, progress=True)):
            scene = pipeline.step(tick)
            ticks, frames = ticks + 1, frames + len(tick.frames)
            ids.update(person.id for person in scene.people)
            suspects.update(scene.suspects)
            yield streams.skeleton_line(scene)
        if not frames:
            why = ", ".join(synchronizer.dropped) or "the file has none"
            raise InputError(f"{source}: no frame could be used: {why}")

    write_lines(output, lines())
    print(f"{output}: {ticks} ticks from {frames} frames, {len(ids)} tracks", file=sys.stderr)
    for reason, count in (synchronizer.dropped + pipeline.dropped).items():
        print(f"  {count} not used: {reason}", file=sys.stderr)
    for camera in sorted(suspects):
        print(f"  camera {camera!r}: {SUSPECT}", file=sys.stderr)
