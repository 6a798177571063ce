"""JSON files, and JSON Lines files, which are gzipped if the name ends in `.gz`."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import orjson
from tqdm import tqdm

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing

MAX_LINE = 2_000_000  # characters
T = TypeVar("T")


def read_lines(
    path: Path, parse: Callable[[str], T], progress: bool = False
) -> Iterator[tuple[int, T]]:
    """Each line that is not blank, parsed, with its number. A bad one is an error that gives it."""
    number, size, hidden = 0, path.stat().st_size, None if progress else True
    with (
        path.open("rb") as raw,
        tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=hidden) as bar,
    ):
        binary = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
        text = io.TextIOWrapper(binary, encoding="utf-8-sig")
        try:
            while line := text.readline(MAX_LINE):
                number += 1
                if len(line) == MAX_LINE:
                    raise InputError(f"longer than the limit of {MAX_LINE} characters")
                if size and not bar.disable:  # a pipe has no size
                    bar.update(raw.tell() - bar.n)
                if not line.isspace():
                    yield number, parse(line)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path}: not whole UTF-8 text or gzip: {error}") from None


def read_text(path: Path, limit: int) -> str:
    """A whole file of at most `limit` bytes."""
    if path.stat().st_size > limit:
        raise InputError(f"larger than the limit of {limit} bytes")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError("not UTF-8 text") from None


def parse_json(text: str) -> Any:
    try:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:  # Python's own parser is slow, but takes the NaN it writes
            return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}") from None


def parse_object(line: str) -> dict[str, Any]:
    try:
        record = parse_json(line)
    except InputError as error:
        raise InputError(f"{error}; each line must hold one whole object") from None
    if not isinstance(record, dict):
        raise InputError("expected one JSON object on each line")
    return record


@contextmanager
def line_writer(path: Path) -> Iterator[Callable[[str], object]]:
    """A function that adds a line. The file appears when the block succeeds."""
    with (
        replacing(path) as temporary,
        gzip.open(temporary, "wb", 1)
        if path.suffix.lower() == ".gz"
        else temporary.open("wb") as f,
    ):
        yield lambda line: f.write(f"{line}\n".encode())


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with line_writer(path) as write:
        for line in lines:
            write(line)
