"""JSON Lines files, gzipped if the name ends in `.gz`."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing

MAX_LINE = 2_000_000  # characters
T = TypeVar("T")


def read_lines(path: Path, parse: Callable[[str], T], progress: bool = False) -> Iterator[T]:
    """Parse each line that is not blank. A bad one is an error that gives its number."""
    number = 0
    with (
        path.open("rb") as raw,
        tqdm(total=path.stat().st_size, unit="B", unit_scale=True, disable=not progress) as bar,
    ):
        binary = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
        text = io.TextIOWrapper(binary, encoding="utf-8-sig")
        try:
            while line := text.readline(MAX_LINE):
                number += 1
                if len(line) == MAX_LINE:
                    raise InputError(f"longer than the limit of {MAX_LINE} characters")
                if raw.seekable():
                    bar.update(raw.tell() - bar.n)
                if line.strip():
                    yield parse(line)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path}: not whole UTF-8 text or gzip: {error}") from None


def parse_object(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON, with one whole object on each line: {error}") from None
    if not isinstance(record, dict):
        raise InputError("expected one JSON object on each line")
    return record


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """The file appears only once every line is written."""
    with replacing(path) as temporary:
        zipped = path.suffix.lower() == ".gz"
        with gzip.open(temporary, "wt", 3) if zipped else temporary.open("w") as file:
            file.writelines(line + "\n" for line in lines)
