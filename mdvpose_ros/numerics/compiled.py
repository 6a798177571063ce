"""Hot loops, compiled by Numba once for each version of their source and then read from a cache."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import pickle
import re
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

from mdvpose_ros.cache import cache_folder
from mdvpose_ros.numerics import triples

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}
KERNELS: list[Any] = []


def inner(function: F) -> F:
    """For a function that kernels call. From Python it runs uncompiled."""
    return register_jitable(**OPTIONS, no_cfunc_wrapper=True, forceinline=True)(function)


def kernel(function: F) -> F:
    """For a function that Python calls. Annotate it with the types of `arrays`, for `warm`."""
    compiled = numba.njit(**OPTIONS)(function)
    # Numba misses changes to what a kernel takes from other files, so those name the folder.
    sources = b"".join(_source(name) for name in sorted(_imported(function.__module__, set())))
    folder = cache_folder() / "kernels" / hashlib.sha256(sources).hexdigest()[:16]
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile at each start
        compiled.enable_caching()
    config.CACHE_DIR = usual
    KERNELS.append(compiled)
    return compiled


def warm() -> None:
    """Load or compile every kernel now, so that none stalls a later tick."""
    told = False
    for compiled in KERNELS:
        if not compiled.signatures and (types := _signature(compiled.py_func)):
            try:
                compiled.compile(types)
            except (pickle.UnpicklingError, EOFError):  # a power cut has damaged its cache
                compiled.recompile()  # which empties that
                compiled.compile(types)
            if compiled.stats.cache_misses and not told:
                told = True
                print("Compiling for this computer; later starts skip this", file=sys.stderr)


def _signature(function: Callable[..., Any]) -> tuple[Any, ...]:
    """Empty if some argument's type is left open."""
    hints, types = typing.get_type_hints(function, include_extras=True), []
    for hint in (hints[name] for name in inspect.signature(function).parameters):
        if hint in (int, float, bool):
            types.append(numba.typeof(hint()))
        elif typing.get_origin(hint) is typing.Annotated:
            kind, axes = hint.__metadata__
            types.append(numba.typeof(np.zeros((0,) * axes, kind)))
        else:
            return ()
    return tuple(types)


@functools.cache
def _source(module: str) -> bytes:
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


@functools.cache
def _imports(module: str) -> list[str]:
    lines = re.findall(r"^from (mdvpose_ros\S*) import (.*)", _source(module).decode(), re.M)
    below = [f"{parent}.{name}" for parent, names in lines for name in names.split(", ")]
    return [name for name in (*(parent for parent, _ in lines), *below) if _source(name)]


def _imported(module: str, found: set[str]) -> set[str]:
    if module not in found:
        found.add(module)
        for name in _imports(module):
            _imported(name, found)
    return found


for _, _function in inspect.getmembers(triples, inspect.isfunction):
    inner(_function)
