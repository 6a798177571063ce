"""CSV files with a header row."""

from __future__ import annotations

import csv
from pathlib import Path

from mdvpose_ros.errors import InputError


def read_table(path: Path, *needed: str) -> list[dict[str, str]]:
    """Rows by lower-case column name, without blank rows or spaces around values."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(line for line in file if line.strip(",; \t\r\n"))
        rows = [
            {key.strip().lower(): (value or "").strip() for key, value in row.items() if key}
            for row in reader
        ]
    if not rows or not set(needed) <= set(rows[0]):
        raise InputError(
            f"{path}: expected rows under the comma-separated header {','.join(needed)}"
        )
    return rows
