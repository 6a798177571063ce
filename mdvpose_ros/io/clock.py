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
from mdvpose_ros.sync.synchronizer import MAX_AGE

LOOK_AHEAD = 256  # frames
STEP = SECOND // 4  # the clock goes this far on any camera's word
LAG = 3 * SECOND // 10  # stamps that are this close are of one clock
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
        frame, stated = ahead.popleft()
        ahead.extend(islice(frames, 1))
        time = frame.stamp if stated is None else stated
        if time < clock.now - MAX_AGE and (stated is not None or clock.ends(frame, ahead)):
            went_back((clock.now - time) / SECOND)
            clock = _Clock(time)
        if stated is None:
            clock.follow(frame, ahead)
        else:
            clock.now = max(clock.now, stated)
        yield frame, clock.now


class _Clock:
    def __init__(self, now: int) -> None:
        self.now = now
        self._last: dict[str, int] = {}  # stamps of the cameras that are on this clock
        self._offsets: dict[str, int] = {}  # of those that are not

    def follow(self, frame: Frame, ahead: deque[Timed]) -> None:
        camera, stamp, now = frame.camera, frame.stamp, self.now
        if len(self._last) + len(self._offsets) > MAX_CAMERAS:
            self._last, self._offsets = {}, {}
        if not now - LAG <= stamp <= now + STEP:
            following = self._following(ahead)
            own = stamp - self._offsets.get(camera, 0)
            if following is None:
                borne_out = now - LAG <= own <= now + MAX_LONE_STEP
            else:
                borne_out = now - LAG <= own <= following + LAG
            if not borne_out:
                self._offsets[camera] = stamp - now
            elif camera in self._offsets:  # it keeps the time while the others are away
                self.now = max(now, own if following is None else min(own, following))
            if camera in self._offsets and not self._outvoted(camera, stamp):
                return
        self._offsets.pop(camera, None)
        self.now, self._last[camera] = max(self.now, stamp), stamp

    def ends(self, frame: Frame, ahead: deque[Timed]) -> bool:
        """Whether this old frame is the first of many, with none to follow on this clock."""
        if frame.stamp - self._offsets.get(frame.camera, 0) >= self.now - MAX_AGE:
            return False
        coming = {f.camera: f.stamp for f, _ in reversed(ahead) if f.camera not in self._offsets}
        many = len({f.stamp for f, _ in ahead}) >= VOTES
        return many and max(coming.values(), default=0) < self.now - MAX_AGE

    def _following(self, ahead: deque[Timed]) -> int | None:
        """The earliest of the next few new stamps on this clock."""
        stamps = (
            frame.stamp
            for frame, _ in ahead
            if frame.camera not in self._offsets
            and frame.stamp > max(self._last.get(frame.camera, -1), self.now - LAG)
        )
        return min(islice(stamps, 2 * VOTES), default=None)

    def _outvoted(self, camera: str, stamp: int) -> bool:
        """Go over to a camera's clock if more share it: the wrong one may have been first."""
        offset = self._offsets[camera]
        allies = sum(abs(other - offset) <= LAG for other in self._offsets.values())
        if allies <= max(len(self._last.keys() - self._offsets.keys()), 1):
            return False
        self._offsets = dict.fromkeys(self._last, -offset)
        self.now, self._last = stamp, {}
        return True


def _start(frames: Iterable[Timed]) -> int:
    """The first stamp on the clock that most cameras share."""
    stamps: dict[str, list[int]] = {}
    for frame, _ in frames:
        stamps.setdefault(frame.camera, []).append(frame.stamp)
        if len(stamps[frame.camera]) == VOTES:
            break
    usual = {camera: median_low(own) for camera, own in stamps.items()}
    groups = (
        [camera for camera in usual if abs(usual[camera] - stamp) <= LAG]
        for stamp in usual.values()
    )
    best = max(groups, key=lambda group: (len(group), sum(len({*stamps[c]}) for c in group)))
    first = min(min(stamps[camera]) for camera in best)
    if first == 0 and min(usual[camera] for camera in best) > MAX_LONE_STEP:  # it was left unset
        return min(stamp for camera in best for stamp in stamps[camera] if stamp)
    return first
