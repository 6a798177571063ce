"""Times of arrival for frames that have only their order and their own stamps.

The latest stamp so far is the time. A stamp far from it is believed only if the frames that follow
bear it out, so neither one wild stamp nor one camera's wrong clock carries the others along.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from statistics import median_low

from mdvpose_ros.frame import SECOND, Frame

LOOK_AHEAD = 256  # frames
STEP = SECOND // 4  # the clock goes this far on any camera's word
LAG = SECOND // 2  # a later frame that is this much older speaks against a longer step
MAX_AGE = SECOND
MAX_LONE_STEP = 10 * SECOND  # on the word of a frame that no other bears out
VOTES = 5  # frames of one camera that settle where the clock starts, or that it went back
MAX_CAMERAS = 1024
Timed = tuple[Frame, int | None]  # with its time of arrival, if that is stated


def with_arrivals(
    frames: Iterable[Timed], went_back: Callable[[float], object]
) -> Iterator[tuple[Frame, int]]:
    """If all cameras carry on from an earlier time, `went_back` is told by how many seconds."""
    frames = iter(frames)
    if not (ahead := deque(islice(frames, LOOK_AHEAD))):
        return
    clock = _Clock(_start(ahead) if ahead[0][1] is None else ahead[0][1])
    while ahead:
        (frame, stated), before = ahead.popleft(), clock.now
        ahead.extend(islice(frames, 1))
        if stated is None:
            clock.follow(frame, ahead)
        elif not before - MAX_AGE <= stated <= before:
            clock.now = stated
        if clock.now < before:
            went_back((before - clock.now) / SECOND)
        yield frame, clock.now


class _Clock:
    def __init__(self, now: int) -> None:
        self.now = now
        self._last: dict[str, int] = {}
        self._offsets: dict[str, int] = {}  # of the cameras whose clocks are wrong

    def follow(self, frame: Frame, ahead: deque[Timed]) -> None:
        camera, stamp, now = frame.camera, frame.stamp, self.now
        if len(self._last) > MAX_CAMERAS:
            self._last, self._offsets = {}, {}
        if now - MAX_AGE <= stamp <= now + STEP:
            self._offsets.pop(camera, None)
            self.now, self._last[camera] = max(now, stamp), stamp
            return
        sound = (each.stamp for each, _ in ahead if self._sound(each))
        following = min(islice(sound, 2 * VOTES), default=None)
        own = stamp - self._offsets.get(camera, 0)
        if camera in self._offsets and own >= now - MAX_AGE:  # it keeps time while others are away
            if following is not None or own - now <= MAX_LONE_STEP:
                self.now = max(now, min(own, own if following is None else following))
        elif stamp > now and (
            stamp - now <= MAX_LONE_STEP if following is None else following >= stamp - LAG
        ):
            self.now, self._last[camera] = stamp, stamp
        elif stamp < now and following is None and len({each.stamp for each, _ in ahead}) >= VOTES:
            self.now, self._last, self._offsets = stamp, {}, {}
        else:
            self._offsets[camera] = stamp - now

    def _sound(self, frame: Frame) -> bool:
        """Whether a coming frame is on this clock, at the present time or later."""
        new = frame.stamp > self._last.get(frame.camera, -1)
        recent = frame.stamp >= self.now - MAX_AGE
        mended = frame.stamp <= self.now + MAX_AGE
        return new and recent and (mended or frame.camera not in self._offsets)


def _start(frames: Iterable[Timed]) -> int:
    """The first stamp on the clock that most cameras share."""
    stamps: dict[str, list[int]] = {}
    for frame, _ in frames:
        stamps.setdefault(frame.camera, []).append(frame.stamp)
        if len(stamps[frame.camera]) == VOTES:
            break
    usual = {camera: median_low(own) for camera, own in stamps.items()}
    groups = (
        [camera for camera in usual if abs(usual[camera] - stamp) <= MAX_AGE]
        for stamp in usual.values()
    )
    best = max(groups, key=lambda group: (len(group), sum(len({*stamps[c]}) for c in group)))
    return min(
        next(stamp for stamp in stamps[camera] if 0 <= usual[camera] - stamp <= MAX_LONE_STEP)
        for camera in best
    )
