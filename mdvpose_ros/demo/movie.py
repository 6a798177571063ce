"""The demo's video: each camera's view beside the 3D skeletons, drawn from the markers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.demo.recording import Drawing, Recording
from mdvpose_ros.detect.overlay import YELLOW, draw_lines, overlay
from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import optical_from_angles
from mdvpose_ros.io.video import Video, cv2

SIDE = 768  # pixels: the video's height
_CORNERS = np.array([[-0.5, -0.3, 1], [0.5, -0.3, 1], [0.5, 0.3, 1], [-0.5, 0.3, 1]]) * 0.7
FRUSTUM = np.stack(
    [np.vstack([0 * _CORNERS, np.roll(_CORNERS, 1, 0)]), np.tile(_CORNERS, (2, 1))], 1
)
SILENT = SECOND // 4


def pictures(
    recording: Recording, videos: Mapping[str, str], start: int, title: str, reach: int
) -> Iterator[Array]:
    """A BGR image for each tick, showing `reach` metres around the people.

    There are four cameras. Their `videos`, if they have any, began to play at `start`.
    """
    lines = [drawing.lines for each in recording.drawings.values() for drawing in each]
    middle = np.median(np.concatenate(lines).reshape(-1, 3), axis=0)
    columns, size = (2, (216, SIDE // 2)) if videos else (1, (342, SIDE // 4))
    blank = np.full((*size[::-1], 3), 70, np.uint8)
    tiles = dict.fromkeys(sorted({frame.camera for frame in recording.frames} | set(videos)), blank)
    frames, last = sorted(recording.frames, key=lambda frame: -frame.stamp), {}
    with ExitStack() as stack:
        readers = {name: stack.enter_context(Video(path)) for name, path in videos.items()}
        for stamp in recording.ticks():
            while frames and frames[-1].stamp <= stamp:
                frame = last[frames[-1].camera] = frames.pop()
                found = (
                    readers[frame.camera].newest((frame.stamp - start) / SECOND) if videos else None
                )
                tiles[frame.camera] = overlay(
                    cv2.resize(found[1] if found else blank, size, interpolation=cv2.INTER_AREA),
                    frame,
                )
            alive = {name: frame for name, frame in last.items() if stamp - frame.stamp < SILENT}
            shown = [
                _titled(tile.copy(), name)
                if name in alive
                else _titled(tile // 4, f"{name}: silent")
                for name, tile in tiles.items()
            ]
            poses = [
                frame.pose.world_from_camera
                for frame in alive.values()
                if frame.pose and not videos
            ]
            stage = _stage(
                recording.drawings.get(stamp, []), poses, middle, reach, (stamp - start) / SECOND
            )
            stage = _titled(stage, f"{title}, {len(alive)} cameras")
            yield np.hstack([*(np.vstack(shown[i::columns]) for i in range(columns)), stage])


def _stage(
    drawings: list[Drawing], poses: list[Array], middle: Array, reach: int, seconds: float
) -> Array:
    """The root frame from a camera that circles `middle`."""
    axes = optical_from_angles(*np.array([2.4 + 0.3 / reach * seconds, 0.2 + 0.025 * reach, 0]))

    def project(points: Array) -> Array:
        local = (points - middle) @ axes + [0, 0, 2.5 * reach]
        return SIDE * (0.5 + 1.7 * local[..., :2] / np.maximum(local[..., 2:], 0.5))

    stage, width = np.full((SIDE, SIDE, 3), 40, np.uint8), max(10 // reach, 2)
    grid = reach * np.array([[(at, -1, 0), (at, 1, 0)] for at in np.linspace(-1, 1, 9)])
    grid = np.vstack([grid, grid[..., [1, 0, 2]]]) + [*middle[:2], 0]
    draw_lines(stage, project(grid), (85, 85, 85), 1)
    for pose in poses:
        draw_lines(stage, project(FRUSTUM @ pose[:3, :3].T + pose[:3, 3]), YELLOW, 1)
    for drawing in drawings:
        draw_lines(stage, project(drawing.lines * [1, 1, 0]), (22, 22, 22), width)
    for drawing in drawings:
        ends = project(drawing.lines)
        draw_lines(stage, ends, tuple(255 * value for value in drawing.colour[::-1]), width)
        draw_lines(stage, ends.reshape(-1, 1, 2).repeat(2, 1), (255, 255, 255), 2 * width - 2)
    return stage


def _titled(image: Array, text: str) -> Array:
    image[:28] //= 3
    cv2.putText(image, text, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255,) * 3, 1, cv2.LINE_AA)
    return image
