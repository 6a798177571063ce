"""What a view tells the filter: its person is straight ahead, at the range times their size."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Floats1, Floats3, Ints2
from mdvpose_ros.fuse import drift, locating
from mdvpose_ros.fuse.kalman import Rows
from mdvpose_ros.fuse.lifts import LiftTable
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import kernel

# A view's errors last for many frames, so each frame counts for less than its own sigma says.
ACROSS_DISCOUNT, ALONG_DISCOUNT = 1.8, 3.0
LOCATED_SLACK = 0.05  # metres that a located camera may shake by


@kernel
def measure(
    rows: Rows, mean: Floats1, lifts: LiftTable, links: Ints2, roughness: Floats1, frames: Floats3
) -> None:
    """Fill in a row for each of `links`.

    A link is a view's row in `lifts`, where its person's and its camera's states begin, and which
    of the located cameras' `frames` is its own, or -1 if its pose is given.
    """
    for index in range(len(links)):
        view, own, theirs, located = links[index]
        row, lift, person, camera = rows[index], lifts[view], mean[own:], mean[theirs:]
        point = t.plus(t.vector(person), t.vector(person[3:]), lift.seconds)
        if located < 0:
            row.width, slack = 7 + drift.SIZE, 0.0
            seen, by_point = drift.look(point, camera, lift, row.jacobian[7:])
        else:
            row.width, slack = 7 + locating.SIZE, LOCATED_SLACK
            axes = t.transposed(t.matrix(lift.camera_from_view))
            seen, by_point = locating.look(
                point, camera, frames[located], lift.seconds, axes, row.jacobian[7:]
            )
        for k in range(row.width):
            row.columns[k] = own + k if k < 7 else theirs + k - 7
        size, distance = min(max(person[6], 0.3), 2.0), lift.range
        t.put_matrix(row.jacobian, t.transposed(by_point))
        t.put_matrix(
            row.jacobian[3:], t.added(t.diagonal(0.0), t.transposed(by_point), lift.seconds)
        )
        t.put(row.jacobian[6], (0.0, 0.0, -min(max(seen[2] / size, distance / 2), distance * 2)))
        measured = t.scaled((lift.offset[0], lift.offset[1], distance), person[6])
        t.put(row.error, t.plus(measured, seen, -1.0))
        slack += 2 * lift.seconds**2  # paths bend
        across = np.hypot(ACROSS_DISCOUNT * lift.centre_sigma[0] * size * roughness[index], slack)
        along = np.hypot(ALONG_DISCOUNT * lift.centre_sigma[1] * size * distance, slack)
        t.put(row.sigma, (across, across, along))
