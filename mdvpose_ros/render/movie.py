"""A result as pictures at a steady rate, beside the images and keypoints that it came from."""

from __future__ import annotations

import colorsys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.calibration.upright import quarter_turns
from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.recordings.shots import Arrival, Shot
from mdvpose_ros.render.stage import Drawing, Stage, titled
from mdvpose_ros.render.wall import Wall
from mdvpose_ros.results.moments import Moment
from mdvpose_ros.skeleton import BONES

RATE = 30  # pictures a second
MAX_PAUSE = 10 * SECOND  # a longer gap in a result is cut out
SURVEYED, IMAGE_COST = 600, 40  # frames of one camera read to find the others; an image in frames
SLACK = SECOND // 1000


def camera_sizes(sources: Iterable[Iterable[Arrival]]) -> dict[str, tuple[int, int]]:
    """The upright width and height of each camera that appears early in its source."""
    sizes = {}
    for source in sources:
        counts: Counter[str] = Counter()
        for item, _ in source:
            shown = item.size if isinstance(item, Frame) else _upright(item).shape[1::-1]
            sizes[item.camera] = shown[0], shown[1]
            counts[item.camera] += 1 if isinstance(item, Frame) else IMAGE_COST
            if counts[item.camera] > SURVEYED:
                break
    return sizes


def pictures(
    moments: Iterable[Moment], sources: Iterable[Iterable[Arrival]], wall: Wall
) -> Iterator[Array]:
    """BGR images."""
    stage, feeds, start = Stage(), [_Feed(source, wall) for source in sources], None
    for moment in _with_empty_ends(moments, feeds):
        start = moment.stamp if start is None else start
        for feed in feeds:
            feed.advance(moment.stamp)
        drawings = [
            Drawing(
                joints[BONES], colorsys.hsv_to_rgb((0.618 * number - 0.3) % 1, 0.75, 1), str(number)
            )
            for number, joints in moment.people.items()
        ]
        seconds = (moment.stamp - start) / SECOND
        title = f"{seconds:.1f} s, {len(drawings)} tracked"
        title += f", and {moment.unplaced} more unplaced" * (moment.unplaced > 0)
        picture = titled(stage.draw(drawings, moment.cameras, seconds), title)
        yield np.hstack([wall.draw(moment.stamp), picture])


def _with_empty_ends(moments: Iterable[Moment], feeds: list[_Feed]) -> Iterator[Moment]:
    """A table starts with its first person and ends with its last, but the inputs are longer."""
    moments, step = iter(moments), SECOND // RATE
    if not (first := next(moments, None)):
        return
    start = min((feed.next[0].stamp for feed in feeds if feed.next), default=first.stamp)
    lead, last = [Moment(start, {}, [])] * (start < first.stamp - step), first
    for last in _steady(chain(lead, [first], moments)):
        yield last
    for stamp in range(last.stamp + step, last.stamp + MAX_PAUSE, step):
        if not any(feed.next for feed in feeds):
            return
        yield Moment(stamp, {}, last.cameras)


def _steady(moments: Iterable[Moment]) -> Iterator[Moment]:
    """One for each picture. CSV has no rows for empty ticks, so one is held only for a period."""
    last, period, start, count = None, MAX_PAUSE, 0, 0
    for moment in chain(moments, [None]):
        gap = moment.stamp - last.stamp if moment and last else 0
        period = min(period, gap) if gap > 0 else period
        if last:
            end = last.stamp + (gap if 0 < gap <= MAX_PAUSE else SECOND // RATE)
            while (now := start + count * SECOND // RATE) < end - SLACK:
                count += 1
                held = now - last.stamp < 1.5 * period
                yield last._replace(stamp=now) if held else Moment(now, {}, last.cameras)
        if moment and not 0 < gap <= MAX_PAUSE:
            start, count = moment.stamp, 0
        last = moment


class _Feed:
    def __init__(self, source: Iterable[Arrival], wall: Wall) -> None:
        self._source, self._wall = iter(source), wall
        self.next = next(self._source, None)

    def advance(self, now: int) -> None:
        while self.next and min((item := self.next[0]).stamp, self.next[1]) <= now + SLACK:
            if isinstance(item, Frame):
                self._wall.show(item.camera, item.stamp, None, item)
            else:
                self._wall.show(item.camera, item.stamp, _upright(item), None)
            self.next = next(self._source, None)


def _upright(shot: Shot) -> Array:
    return np.rot90(shot.image, -(shot.settings.rotation // 90 or quarter_turns(shot.pose)))
