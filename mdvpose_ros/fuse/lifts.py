"""Every active view, lifted to 3D for one tick."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Annotated

import numpy as np

from mdvpose_ros.arrays import Array, Floats1, Floats2, Floats3, Ints2
from mdvpose_ros.fuse import anchoring, screening
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.trails import Trails
from mdvpose_ros.fuse.views import COAST, Camera, View
from mdvpose_ros.geometry import procrustes
from mdvpose_ros.geometry.rotations import best_rotation
from mdvpose_ros.lift.lifter import LIMB_SPEED, Lifter
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import kernel
from mdvpose_ros.skeleton import COCO_LIMBS, LIMBS, MIRROR

SHARED_DEPTH = 0.25  # N views share their errors in depth, so each sigma grows as N to this power
# A joint is a guess unless both of its keypoints here were detected. The back and head always are.
KEYPOINTS = np.full((17, 2), -1)
KEYPOINTS[LIMBS], KEYPOINTS[0], KEYPOINTS[8] = COCO_LIMBS[:, None], (11, 12), (5, 6)

# Sizes are those of a body of standard height. The view frame has z along the line of sight.
LIFT = np.dtype(
    [
        ("shape", "f8", (17, 3)),  # in the view frame, as are the next three
        ("lean", "f8", (17, 3)),
        ("rays", "f8", (17, 3)),
        ("offset", "f8", 3),  # of the fused centre from `centre`
        ("sigma", "f8", (17, 2)),  # across and along each ray
        ("guessed", "u1", 17),
        ("centre", "f8", 3),  # in the optical frame
        ("centre_sigma", "f8", 2),  # metres across the line of sight; share of the range along it
        ("range", "f8"),
        ("oddness", "f8"),  # of a frame that is new in this tick, or else -1
        ("seconds", "f8"),  # of the view's last frame, from the tick
        ("camera_from_view", "f8", (3, 3)),
        ("rotation", "f8", (3, 3)),  # world_from_view if posed
        ("origin", "f8", 3),
        ("trusted", "?"),
        ("calibrated", "?"),
    ],
    align=True,
)
LiftTable = Annotated[Array, LIFT, 1]


class Lifts:
    """A `table` with a `row` for each view."""

    def __init__(
        self,
        lifter: Lifter,
        views: Sequence[View],
        trails: Trails,
        cameras: Collection[Camera],
        now: int,
    ) -> None:
        self.cameras, self.views = cameras, views
        self.row = {view: row for row, view in enumerate(views)}
        # Shapes are asked for at the tick. Keypoints and a camera's pose hold at their frame's own
        # stamp, so a new frame is asked for at that stamp too, and its trail keeps the place.
        keys, stamps = [v.key for v in views], [min(now, v.stamp + COAST) for v in views]
        facts = []
        for own, view in enumerate(views):
            new, posed, camera = view.heard == now, view.pose is not None, view.camera
            if new and view.stamp != now:
                own = len(keys)
                keys.append(view.key)
                stamps.append(view.stamp)
            flags = posed, posed and not camera.suspect, camera.calibrated
            facts.append((view.trail, own, view.stamp - now, new * view.frames, *flags))
        self.table = np.empty(len(views), LIFT)
        if views:
            lifted = map(np.ascontiguousarray, lifter.query(keys, np.array(stamps)))
            _fill(self.table, trails, np.array(facts), *lifted)
        self._swap([row for row, view in enumerate(views) if view.swapped])

    def __getitem__(self, view: View) -> Array:
        return self.table[self.row[view]]

    def fuse(self, groups: Sequence[Sequence[View]], noise: Array) -> procrustes.Fused:
        """Each group's shape, along the axes of the world or else of its first view's camera.

        `noise` scales each group's sigmas across the line of sight.
        """
        width = max(map(len, groups))
        rows = np.array([[self.row[v] for v in g] + [-1] * (width - len(g)) for g in groups])
        fused = procrustes.fuse(procrustes.Views(*_gather(self.table, rows, noise)))
        there = rows >= 0
        self.table["offset"][rows[there], :2] = fused.centre[there, :2]
        return fused

    def swap(self, views: Sequence[View]) -> None:
        """Exchange left and right in these views, now and in later ticks."""
        for view in views:
            view.swapped = not view.swapped
        self._swap([self.row[view] for view in views])

    def _swap(self, rows: list[int]) -> None:
        for lift in (self.table[row] for row in rows):
            lift["shape"] = swapped(lift["shape"], np.array([0, 0, 1]))
            for name in ("sigma", "rays", "guessed", "lean"):
                lift[name] = lift[name][MIRROR]

    def mean_shapes(self, people: Sequence[Person]) -> Array:
        """The paper's fusion, for comparison: the plain mean of views aligned to the first."""
        shapes = []
        for person in people:
            views = self.table["shape"][[self.row[view] for view in person.seen]]
            lead = views[0] @ self[person.seen[0]]["rotation"].T
            views = views @ best_rotation(views, lead).swapaxes(1, 2)
            scales = (views * lead).sum((1, 2)) / (views**2).sum((1, 2))
            shapes.append((views * scales[:, None, None]).mean(0))
        return np.array(shapes)


def swapped(shape: Array, ray: Array) -> Array:
    """The body (..., 17, 3) that gives the same image along `ray` with its sides exchanged."""
    return (shape - 2 * (shape @ ray)[..., None] * ray)[..., MIRROR, :]


@kernel
def _fill(
    table: LiftTable,
    trails: Trails,
    facts: Ints2,
    shape: Floats3,
    sigma: Floats3,
    centre: Floats2,
    centre_sigma: Floats2,
) -> None:
    for row in range(len(table)):
        index, own, nanoseconds, frames, posed, trusted, calibrated = facts[row]
        lift, trail = table[row], trails[index]
        lift.trusted, lift.calibrated, lift.seconds = trusted, calibrated, nanoseconds * 1e-9
        if frames:
            middle = t.vector(centre[own])
            anchoring.measure(trail, frames, lift.calibrated, shape[own], sigma[own], middle)
            t.put(trail.centre, middle)
            trail.across, trail.along = centre_sigma[own]
        overdue = LIMB_SPEED * max(-nanoseconds - COAST, 0) * 1e-9
        middle, across, along = t.vector(trail.centre), trail.across, trail.along
        if not posed:
            middle, (across, along) = t.vector(centre[row]), centre_sigma[row]
            across += overdue
        lift.range = np.sqrt(t.dot(middle, middle))
        lift.centre_sigma[0], lift.centre_sigma[1] = across, along
        t.put(lift.centre, middle)
        t.put(lift.offset, (0.0, 0.0, 0.0))
        t.put(lift.origin, t.vector(trail.pose[:, 3]))
        t.put_matrix(lift.camera_from_view, t.facing(middle))
        t.put_matrix(
            lift.rotation, t.product(t.matrix(trail.pose), t.matrix(lift.camera_from_view))
        )
        for j in range(17):
            point, (one, other) = t.vector(shape[row, j]), KEYPOINTS[j]
            t.put(lift.shape[j], point)
            t.put(lift.lean[j], anchoring.correction(trail, j))
            t.put(
                lift.rays[j], t.normalised(t.plus((0.0, 0.0, 1.0), point, calibrated / lift.range))
            )
            lift.sigma[j, 0], lift.sigma[j, 1] = (
                sigma[row, j, 0] + overdue,
                sigma[row, j, 1] + overdue,
            )
            lift.guessed[j] = (
                one < 0 or min(trail.keypoints[one, 2], trail.keypoints[other, 2]) == 0
            )
        lift.oddness = screening.oddness(shape[own], sigma[own], lift.guessed) if frames else -1.0


@kernel
def _gather(table: LiftTable, rows: Ints2, noise: Floats1) -> tuple[Array, ...]:
    """The fields of `procrustes.Views`, from `rows` that are padded with -1."""
    bodies, width = rows.shape
    shape, covariance = np.empty((bodies, width, 17, 3)), np.empty((bodies, width, 17, 3, 3))
    rotation, flags = np.zeros((bodies, width, 3, 3)), np.zeros((3, bodies, width), np.bool_)
    for p in range(bodies):
        count = 0
        while count < width and rows[p, count] >= 0:
            lift = table[rows[p, count]]
            flags[0, p, count], flags[1, p, count] = True, lift.trusted
            flags[2, p, count] = lift.calibrated
            t.put_matrix(rotation[p, count], t.matrix(lift.rotation))
            count += 1
        share, deepen = anchoring.share(count), count**SHARED_DEPTH
        for j in range(17):
            # Where a joint was not detected, views make much the same guess: together they are one.
            guesses = 0.0
            for v in range(count):
                guesses += table[rows[p, v]].guessed[j]
            for v in range(count):
                lift = table[rows[p, v]]
                across = lift.sigma[j, 0] * (np.sqrt(guesses) if lift.guessed[j] else noise[p])
                along = lift.sigma[j, 1] * (np.sqrt(guesses) if lift.guessed[j] else deepen)
                t.put(
                    shape[p, v, j], t.plus(t.vector(lift.shape[j]), t.vector(lift.lean[j]), share)
                )
                t.put_matrix(
                    covariance[p, v, j], t.along_ray(t.vector(lift.rays[j]), across, along)
                )
    return shape, covariance, flags[0], rotation, flags[1], flags[2]
