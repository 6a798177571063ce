"""Skeletons as CSV: a row for each person and tick."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import orjson

from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL
from mdvpose_ros.io.lines import line_writer, read_lines
from mdvpose_ros.io.records import numbers, require
from mdvpose_ros.io.streams import read_time
from mdvpose_ros.results.moments import Moment, Told, moment
from mdvpose_ros.scene import ROOT, Scene, Skeleton
from mdvpose_ros.skeleton import JOINTS

PLACES = [f"{joint}_{axis}" for joint in JOINTS for axis in "xyz"]
COLUMNS = (
    *("stamp", "id", "frame", "relative", "views", "existence", "height", "heading"),
    *("velocity_x", "velocity_y", "velocity_z", *PLACES, *(f"{joint}_sigma" for joint in JOINTS)),
)


@contextmanager
def csv_writer(path: Path) -> Iterator[Callable[[Scene], None]]:
    def add(scene: Scene) -> None:
        for person in (_upright(each, scene) for each in scene.people):
            sigmas = np.sqrt(person.covariance.trace(0, 1, 2))
            values = [[person.existence, person.height, person.heading], person.velocity]
            row = np.concatenate([*values, person.joints.ravel(), sigmas]).round(5)
            text = orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode()
            start = f"{scene.stamp / SECOND:.6f},{person.id},{_cell(person.frame)}"
            write(f"{start},{person.relative:d},{len(person.views)},{text}")

    with line_writer(path) as write:
        write(",".join(COLUMNS))
        yield add


def _upright(person: Skeleton, scene: Scene) -> Skeleton:
    """In the root frame if they were in a camera's, since a table has no place for the root."""
    if not person.relative or (joints := scene.in_root(person)) is None:
        return person
    turn, angle = scene.root_from[person.frame][:3, :3], person.heading
    x, y, _ = turn @ BODY_FROM_OPTICAL.T @ [np.cos(angle), np.sin(angle), 0]
    motion = {"velocity": turn @ person.velocity, "heading": np.arctan2(y, x)}
    return replace(person, frame=ROOT, joints=joints, **motion)


def _cell(text: str) -> str:
    """Quoted if need be, and never a spreadsheet's formula."""
    cell = io.StringIO()
    csv.writer(cell, lineterminator="").writerow(["'" * (text[0] in "=+-@") + text])
    return cell.getvalue()


def read_csv(path: Path) -> Iterator[Moment]:
    header: list[str] = []

    def parse(line: str) -> tuple[int, Told] | None:
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True))]
        except csv.Error as error:
            raise InputError(str(error)) from None
        if not any(cells):
            return None
        if not header:
            header.extend(cell.lower() for cell in cells)
            if not {"stamp", "id", "frame", "relative", *PLACES} <= set(header):
                raise InputError("expected the comma-separated header of `mdvpose process`")
            return None
        row = dict(zip(header, cells, strict=False))
        require(row, "frame", "relative", *PLACES)
        joints = numbers({"joints": [row[key] for key in PLACES]}, "joints", 51).reshape(17, 3)
        relative = row["relative"].lower() not in ("0", "false")
        return read_time(row, "stamp"), Told(
            int(numbers(row, "id", 1)[0]), row["frame"], relative, joints
        )

    rows = (row for _, row in read_lines(path, parse) if row)
    for stamp, group in groupby(rows, key=lambda row: row[0]):
        yield moment(stamp, (told for _, told in group), {})
