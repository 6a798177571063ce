"""Gives a newcomer the identity of someone who was lost, if place, pace and size all fit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.person import Person
from mdvpose_ros.fuse.world import World

NOVELTY = 36.0  # the cost beyond which a newcomer is someone new
SWERVE, SWERVE_COST = 1.4, 2.0  # m/s
SLACK = np.diag([0.08, 0.08, 0.08, 0.25, 0.25, 0.25, 0.015]) ** 2
WATCH = SECOND // 6  # it takes this long to see a newcomer's pace
BRIEF = SECOND // 3  # but after so short a loss, place alone is enough


def reunions(people: Sequence[Person], world: World, now: int) -> list[list[Person]]:
    """Pairs of a lost person and the newcomer who is they."""
    lost = [p for p in people if p.id and p in world and not p.current]
    new = [p for p in people if not p.id and p in world and p.current]
    if not lost or not new:
        return []
    before, after = np.broadcast_arrays(
        world.filter.columns(lost, range(7))[:, None], world.filter.columns(new, range(7))
    )
    offset, spread = world.filter.difference(before, after)
    # They either walked on, or changed their pace at some moment while out of sight.
    unseen = np.array([(now - person.placed) / SECOND for person in lost])
    swerve = np.zeros((len(lost), 1, 7, 7))
    for axis in (0, 1):
        swerve[:, 0, axis, axis], swerve[:, 0, axis + 3, axis + 3] = unseen**2 / 3, 1
        swerve[:, 0, axis, axis + 3] = swerve[:, 0, axis + 3, axis] = unseen / 2
    cost = np.minimum(
        _cost(offset, spread), _cost(offset, spread + SWERVE**2 * swerve) + SWERVE_COST
    )
    fits = cost < NOVELTY
    pairs = []
    for column, person in enumerate(new):
        person.pending |= bool(fits[:, column].any()) and now - person.born < WATCH
    for row, column in zip(*linear_sum_assignment(np.where(fits, cost, 1e3)), strict=True):
        person = new[column]
        seen_enough = now - person.born >= WATCH or now - lost[row].placed <= BRIEF
        if fits[row, column] and seen_enough and max(view.frames for view in person.seen) > 1:
            pairs.append([lost[row], person])
    return pairs


def _cost(offset: Array, spread: Array) -> Array:
    """Twice the negative log-likelihood, counted from a perfect fit: a vague fit is worth less."""
    surprise = (offset * np.linalg.solve(spread + SLACK, offset[..., None])[..., 0]).sum(-1)
    return surprise + np.linalg.slogdet(spread + SLACK)[1] - np.linalg.slogdet(SLACK)[1]
