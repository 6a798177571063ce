"""A bag's images and keypoints, as camera nodes that took no time would pass them on."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice

import numpy as np

from mdvpose_ros.calibration.transform_tree import TransformTree
from mdvpose_ros.detect.watching import Stillness
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.io.clock import LOOK_AHEAD, STEP, with_arrivals
from mdvpose_ros.messages.calibration import TF_WAIT_S, CameraCalibration, add_transforms
from mdvpose_ros.messages.images import to_rgb
from mdvpose_ros.messages.reading import stamp_of, to_frame
from mdvpose_ros.recordings.bags import Bag, Record
from mdvpose_ros.recordings.shots import Arrival, Shot
from mdvpose_ros.recordings.survey import INFO, KEYPOINTS, TF
from mdvpose_ros.settings import CameraSettings
from mdvpose_ros.sync.synchronizer import MAX_AGE

MAX_HELD = 500_000_000  # bytes that wait for their tf
Note = Callable[[str], object]


class Replay:
    """`cameras` are by name, each with its image topic. `keypoints` are topics."""

    def __init__(
        self,
        bag: Bag,
        cameras: Mapping[str, CameraSettings],
        keypoints: Collection[str],
        world: str,
        note: Note,
    ) -> None:
        self._bag, self._keypoints, self._note = bag, keypoints, note
        self._tree = TransformTree()
        self._stillness = {name: Stillness() for name in cameras}
        self._cameras: dict[str, tuple[str, CameraSettings, CameraCalibration]] = {}
        for name, camera in cameras.items():
            told = partial(self._note_of, f"camera {name!r}")
            known = CameraCalibration(camera, world, camera.topic, self._tree.lookup, told)
            self._cameras[camera.topic] = name, camera, known

    def __iter__(self) -> Iterator[Arrival]:
        for record in self._after_their_tf():
            try:
                yield self._read(record), record.time
            except InputError as error:
                self._note_of(record.topic, f"{error}; it is dropped")

    def _note_of(self, subject: str, text: str) -> None:
        self._note(f"{subject}: {text}")

    def _read(self, record: Record) -> Shot | Frame:
        message = record.message()
        if record.type == KEYPOINTS:
            return to_frame(message)
        name, settings, known = self._cameras[record.topic]
        image, stamp = to_rgb(message), stamp_of(message)
        self._stillness[name].check(image)
        size = image.shape[1], image.shape[0]
        Frame(name, stamp, size, "coco17", np.zeros((0, 17, 3)))  # refused now, not by a detector
        return Shot(name, stamp, image, settings, *known.of(size, stamp, message.header.frame_id))

    def _after_their_tf(self) -> Iterator[Record]:
        """Images and keypoints, once the bag has been read as far on as a node would wait."""
        types, known = self._bag.types, [known for *_, known in self._cameras.values()]
        wanted = {*self._cameras, *self._keypoints}
        wanted |= {k.info_topic for k in known if not k.lens and types.get(k.info_topic) == INFO}
        if not all(each.pose for each in known):
            wanted |= {topic for topic in ("/tf", "/tf_static") if types.get(topic) == TF}
        held: deque[Record] = deque()
        size = 0
        for record in self._bag.records(wanted):
            while held and (record.time - held[0].time > TF_WAIT_S * SECOND or size > MAX_HELD):
                size -= len(held[0].data)
                yield held.popleft()
            if record.type in (TF, INFO):
                self._learn(record, known)
            else:
                held.append(record)
                size += len(record.data)
        yield from held

    def _learn(self, record: Record, cameras: list[CameraCalibration]) -> None:
        told = partial(self._note_of, record.topic)
        try:
            message = record.message()
        except InputError as error:
            told(f"{error}; it is ignored")
            return
        if record.type == TF:
            add_transforms(self._tree, message, record.topic == "/tf_static", told)
        for camera in cameras:
            if camera.info_topic == record.topic:
                camera.infos.append(message)


def on_camera_time(
    arrivals: Iterable[tuple[Frame, int]], note: Note
) -> Iterator[tuple[Frame, int]]:
    """A recorder may have kept another time than all the cameras: wall time in a simulation."""
    arrivals = iter(arrivals)
    first = list(islice(arrivals, LOOK_AHEAD))
    agreeing = {frame.camera for frame, time in first if -STEP <= time - frame.stamp <= MAX_AGE}
    if agreeing or not first:
        yield from chain(first, arrivals)
        return
    note("the bag was recorded on another clock than its stamps, so only the stamps are used")
    frames = ((frame, None) for frame, _ in chain(first, arrivals))
    yield from with_arrivals(frames, lambda _: note("time went back; tracking starts afresh"))
