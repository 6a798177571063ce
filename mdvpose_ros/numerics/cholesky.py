"""Small positive definite systems, solved in place inside kernels. A failure gives NaN."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.numerics.compiled import inner


@inner
def factor(a: Array) -> None:
    """Replace the lower triangle of `a` (N, N) by L, with L @ L.T = a."""
    for column in range(len(a)):
        scale = 1.0
        for row in range(column, len(a)):
            rest = a[row, column]
            for k in range(column):
                rest -= a[row, k] * a[column, k]
            if row == column:
                scale = 1 / np.sqrt(rest)
            a[row, column] = rest * scale


@inner
def forward(lower: Array, b: Array) -> None:
    """Replace `b` (N,) by inv(L) @ b."""
    for row in range(len(b)):
        rest = b[row]
        for k in range(row):
            rest -= lower[row, k] * b[k]
        b[row] = rest / lower[row, row]


@inner
def backward(lower: Array, b: Array) -> None:
    """Replace `b` (N,) by inv(L.T) @ b."""
    for row in range(len(b) - 1, -1, -1):
        rest = b[row]
        for k in range(row + 1, len(b)):
            rest -= lower[k, row] * b[k]
        b[row] = rest / lower[row, row]
