"""Opens a request's files, and gives their frames in order of arrival."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from tqdm import tqdm

from mdvpose_ros.calibration.sources import from_settings
from mdvpose_ros.calibration.upright import turned
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND, CameraPose, Frame
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.io.streams import read_keypoints
from mdvpose_ros.io.video import Video, cv2
from mdvpose_ros.recordings.keypoint_files import read_keypoint_files
from mdvpose_ros.recordings.kinds import Kind
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.recordings.shots import Arrival, Detectors, Shot, Watcher
from mdvpose_ros.recordings.survey import KEYPOINTS

BAR = "{percentage:3.0f}%|{bar}| {n:.1f} of {total:.1f} s [{elapsed}<{remaining}]"


class Inputs(ExitStack):
    """A bag's images are passed over if it has keypoints too, unless they are to be `shown`."""

    def __init__(self, request: Request, shown: bool = False) -> None:
        super().__init__()
        self.sources: list[Iterable[Arrival]] = []
        self.rates: dict[str, float] = {}  # of each camera that has images
        self._request, self._seconds = request, 0.0
        self._files = request.files()
        self._known = lru_cache(1024)(self._calibration)
        try:
            for path in request.paths[Kind.BAG]:
                self._open_bag(path, shown)
            for name, path in self._files.items():
                video = path in request.paths[Kind.VIDEO]
                (self._open_video if video else self._open_keypoints)(name, path)
            self.sources += [read_keypoints(path, not shown) for path in request.paths[Kind.STREAM]]
            if request.options.cameras and not (self._files or self.rates):
                raise InputError(
                    "--cameras names videos, folders or image topics; these keypoints have their "
                    "own names, which any calibration must use too"
                )
        except BaseException:
            self.close()
            raise

    def frames(self, watcher: Watcher | None = None) -> Iterator[tuple[Frame, int]]:
        """With their times of arrival. People are detected in the images."""
        request = self._request
        if not self.sources:
            raise InputError("the rig has no videos; name a bag to read with it")
        merged: Iterable[Arrival] = heapq.merge(*self.sources, key=lambda arrival: arrival[1])
        if request.options.calibration or request.rig.cameras:
            merged = map(self._calibrated, merged)
        frames = Detectors(request.rig).each(self._with_progress(merged), watcher)
        if not request.paths[Kind.BAG]:
            return frames
        from mdvpose_ros.recordings.replaying import on_camera_time

        return on_camera_time(frames, request.note)

    def _with_progress(self, arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
        total, start = self._seconds, None
        with tqdm(total=total, bar_format=BAR, leave=False, disable=None if total else True) as bar:
            for item, time in arrivals:
                start = time if start is None else start
                bar.update(min((time - start) / SECOND, total) - bar.n)
                yield item, time

    def _calibration(
        self, name: str, size: tuple[int, int]
    ) -> tuple[Intrinsics | None, CameraPose | None]:
        camera = self._request.cameras.settings(name)
        try:
            lens, pose = from_settings(camera, self._request.rig.world_frame)
            return lens.resized(camera.size, size) if lens else None, pose
        except InputError as error:
            raise InputError(f"camera {name!r}: {error}") from None

    def _calibrated(self, arrival: Arrival) -> Arrival:
        """A calibration file overrides what a frame knows. A rig only fills in."""
        frame, time = arrival
        if isinstance(frame, Frame) and frame.camera not in self._files:
            lens, pose = frame.intrinsics, frame.pose
            if self._request.options.calibration or not lens:
                lens, pose = self._known(frame.camera, frame.size)
            frame = replace(frame, intrinsics=lens, pose=pose or frame.pose)
        return frame, time

    def _open_bag(self, path: Path, shown: bool) -> None:
        from mdvpose_ros.recordings.bags import Bag  # rosbags is slow to import
        from mdvpose_ros.recordings.replaying import Replay

        request, bag = self._request, self.enter_context(Bag(path))
        survey = bag.survey()
        keypoints = survey.topics(KEYPOINTS)
        cameras = request.topics(survey, shown or not keypoints)
        if not cameras and not keypoints and not shown:
            held = ", ".join(f"{topic} ({kind})" for topic, kind in bag.types.items())[:300]
            held = "; ".join(request.notes) or f"it has {held or 'no messages'}"
            raise InputError(f"{path} has no images or keypoints to use: {held}")
        request.rig = request.rig.model_copy(update={"world_frame": request.world(survey, cameras)})
        keypoints = keypoints if shown or not cameras else []
        self.sources.append(Replay(bag, cameras, keypoints, request.rig.world_frame, request.note))
        self.rates |= {name: bag.rate(camera.topic) for name, camera in cameras.items()}
        self._seconds = max(self._seconds, bag.seconds)

    def _open_video(self, name: str, path: Path) -> None:
        request, video = self._request, self.enter_context(Video(path))
        settings, known = request.cameras.settings(name), self._known(name, video.size)
        gone, back = request.rig.cameras[name].outage if name in request.rig.cameras else (0, 0)
        pace = video.rate / (request.options.fps or video.rate)

        def shots() -> Iterator[Arrival]:
            seconds = 0.0
            for seconds, bgr in video:
                if not gone <= seconds < back:
                    stamp, rgb = (
                        round(seconds * pace * SECOND),
                        cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB),
                    )
                    yield Shot(name, stamp, rgb, settings, *known), stamp
            if seconds + 1 + 1 / video.rate < video.duration:
                request.note(f"{path} ends at {seconds:.1f} s, but states {video.duration:.1f} s")

        self.sources.append(shots())
        self.rates[name] = video.rate / pace
        self._seconds = max(self._seconds, video.duration * pace)

    def _open_keypoints(self, name: str, path: Path) -> None:
        options, settings = self._request.options, self._request.cameras.settings(name)
        if not options.fps or not (measured := options.size or settings.size):
            raise InputError(
                f"{path} states no frame rate or image size; give them, as in --fps 30 "
                "--size 1920x1080 (a calibration can give the size)"
            )
        lens, pose = self._known(name, size := (measured[0], measured[1]))
        frames = read_keypoint_files(path, name, size, options.fps, options.layout)
        self.sources.append(
            (
                turned(replace(frame, intrinsics=lens, pose=pose), settings.rotation // 90),
                frame.stamp,
            )
            for frame in frames
        )
