"""The demo's video: each camera's view beside the 3D skeletons, drawn from the markers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.demo.recording import Recording
from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.video import Video
from mdvpose_ros.render.stage import Stage, titled
from mdvpose_ros.render.wall import Wall


def pictures(
    recording: Recording, videos: Mapping[str, str], start: int, title: str
) -> Iterator[Array]:
    """A BGR image for each tick. The cameras' `videos`, if they have any, began at `start`."""
    stage, wall = Stage(), Wall({frame.camera: frame.size for frame in recording.frames})
    frames, poses = sorted(recording.frames, key=lambda frame: -frame.stamp), {}
    with ExitStack() as stack:
        readers = {name: stack.enter_context(Video(path)) for name, path in videos.items()}
        for stamp in recording.ticks():
            while frames and frames[-1].stamp <= stamp:
                frame = frames.pop()
                found = videos and readers[frame.camera].newest((frame.stamp - start) / SECOND)
                wall.show(frame.camera, frame.stamp, found[1][..., ::-1] if found else None, frame)
                poses[frame.camera] = frame.pose
            alive = wall.alive(stamp)
            cameras = [pose.world_from_camera for name in alive if (pose := poses[name])]
            picture = stage.draw(
                recording.drawings.get(stamp, []), cameras, (stamp - start) / SECOND
            )
            yield np.hstack([wall.draw(stamp), titled(picture, f"{title}, {len(alive)} cameras")])
