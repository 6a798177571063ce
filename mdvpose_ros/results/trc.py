"""Skeletons as TRC marker files, as OpenSim reads them: one person each, in metres with y up."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND
from mdvpose_ros.io.atomic import replacing
from mdvpose_ros.io.lines import read_lines
from mdvpose_ros.io.records import numbers
from mdvpose_ros.io.streams import read_time
from mdvpose_ros.results.moments import Moment, Told, moment
from mdvpose_ros.scene import Scene
from mdvpose_ros.skeleton import JOINTS

Y_UP_FROM_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
FIELDS = (
    "DataRate CameraRate NumFrames NumMarkers Units OrigDataRate OrigDataStartFrame OrigNumFrames"
)
ROW, GAP = "\t%.5f" * 3 * len(JOINTS), "\t" * 3 * len(JOINTS)


@dataclass
class _Track:
    spool: Path  # its rows, since the header must count them
    first: int
    last: int
    seen: float = 0  # over the ticks: cameras, over the metres by which its place may be off
    rows: list[str] = field(default_factory=list)

    def flush(self) -> None:
        with self.spool.open("a") as file:
            file.writelines(self.rows)
        self.rows = []


@contextmanager
def trc_writer(path: Path, rate: float) -> Iterator[Callable[[Scene], None]]:
    """The person who is seen best goes in `path`, and each other in `NAME.idN.trc` beside it."""
    tracks: dict[int, _Track] = {}
    unwritten: dict[int, _Track] = {}
    start, ticks = None, 0

    def add(scene: Scene) -> None:
        nonlocal start, ticks
        start, ticks = scene.stamp if start is None else start, ticks + 1
        for person in scene.people:
            if (joints := scene.in_root(person)) is None:
                continue
            if person.id not in tracks:
                tracks[person.id] = _Track(Path(folder, str(person.id)), ticks, ticks - 1)
            track = unwritten[person.id] = tracks[person.id]
            seconds = (scene.stamp - start) / SECOND
            for tick in range(track.last + 1, ticks + 1):
                cells = ROW % tuple((joints @ Y_UP_FROM_Z_UP.T).flat) if tick == ticks else GAP
                track.rows.append(f"{tick}\t{seconds - (ticks - tick) / rate:.5f}{cells}\n")
            track.last = ticks
            track.seen += len(person.views) / np.sqrt(person.covariance[0].trace())
        while unwritten and not ticks % 100:
            unwritten.popitem()[1].flush()

    with replacing(path) as main, TemporaryDirectory(None, ".partial-", main.parent) as folder:
        yield add
        best = max(tracks, key=lambda number: tracks[number].seen, default=0)
        _write(main, path.name, tracks.pop(best, _Track(Path(folder, "0"), 1, 0)), rate)
        stale = set(companions(path))
        with ExitStack() as stack:
            for number, track in tracks.items():
                stale.discard(other := path.with_name(f"{path.stem}.id{number}{path.suffix}"))
                _write(stack.enter_context(replacing(other)), other.name, track, rate)
        for other in stale:  # an earlier run's people would pass for this one's
            other.unlink()


def companions(path: Path) -> list[Path]:
    """The files of the other people of a run."""
    pattern = re.compile(rf"{re.escape(path.stem)}\.id\d+{re.escape(path.suffix)}")
    return sorted(each for each in path.parent.iterdir() if pattern.fullmatch(each.name))


def _write(path: Path, name: str, track: _Track, rate: float) -> None:
    count, axes = track.last - track.first + 1, range(1, len(JOINTS) + 1)
    header = (
        ["PathFileType", 4, "(X/Y/Z)", " ".join(name.split())],
        FIELDS.split(),
        [f"{rate:g}", f"{rate:g}", count, len(JOINTS), "m", f"{rate:g}", track.first, count],
        ["Frame#", "Time", *(f"{joint}\t\t" for joint in JOINTS)],
        ["", "", *(f"X{n}\tY{n}\tZ{n}" for n in axes)],
    )
    track.flush()
    with path.open("w", encoding="utf-8") as file, track.spool.open() as rows:
        file.writelines("\t".join(map(str, line)) + "\n" for line in header)
        shutil.copyfileobj(rows, file)


def read_trc(path: Path) -> Iterator[Moment]:
    """One person, from a file of ours."""
    header: list[list[str]] = []

    def parse(line: str) -> Moment | None:
        cells = line.split()
        if len(header) < 5:
            header.append(cells)
            if len(header) == 4 and (cells[2:] != list(JOINTS) or header[2][4:5] != ["m"]):
                raise InputError("expected the 17 markers of `mdvpose process`, in metres")
            return None
        row = {"time": cells[1:2], "joints": cells[2:]}
        joints = numbers(row, "joints", 51).reshape(-1, 17, 3) @ Y_UP_FROM_Z_UP if cells[2:] else ()
        return moment(read_time(row, "time"), (Told(1, "", False, each) for each in joints), {})

    return (each for _, each in read_lines(path, parse) if each)
