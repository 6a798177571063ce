"""Values from parsed files, as checked arrays."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError


def require(record: Mapping[str, Any], *keys: str) -> None:
    for key in keys:
        if key not in record:
            close = difflib.get_close_matches(key, record, 1)
            raise InputError(f"no {key!r}" + (f"; is {close[0]!r} a typo?" if close else ""))


def numbers(record: Mapping[str, Any], key: str, count: int = 0) -> Array:
    """The value in its own shape, or else as `count` finite numbers in a row."""
    require(record, key)
    try:
        found = np.array(record[key], float)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{key} must be numbers, in rows of equal length") from None
    if count and not (found.size == count and np.isfinite(found).all()):
        raise InputError(f"{key} needs {count} finite number{'s' * (count > 1)}")
    return found.ravel() if count else found


def triples(record: Mapping[str, Any], key: str) -> Array:
    """As `numbers`, but several times as quick for lists of (people, joints, 3)."""
    people = record[key]
    try:
        points = list(chain.from_iterable(people)) if type(people) is list else []
        regular = set(map(len, points)) == {3} and set(map(type, points)) == {list}
        if regular and len(set(map(len, people))) == 1:
            flat = np.fromiter(chain.from_iterable(points), float, 3 * len(points))
            return flat.reshape(len(people), -1, 3)
    except (ValueError, TypeError, OverflowError):
        pass
    return numbers(record, key)
