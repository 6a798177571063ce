"""Scores a skeleton stream against the truth of a scene, over the 12 limb joints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from mdvpose_ros.arrays import Array
from mdvpose_ros.geometry.rotations import best_rotation
from mdvpose_ros.skeleton import LIMBS

TOLERANCE_S = 0.02  # between a tick and the truth that it is held to
GATES = {"world": 1.0, "shape": 0.2}  # metres of error beyond which someone is someone else
CHI_SQUARED = {"coverage_50": 2.366, "coverage_95": 7.815}


def score(truth: Mapping[str, Array], ticks: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """`truth` is as `Stage.truth` gives it, and `ticks` are the lines of a skeleton stream."""
    placed = str(truth["mode"]) == "world"
    gate = float(truth.get("gate", GATES["world" if placed else "shape"]))
    stamps = np.array([np.inf, *(tick["stamp"] for tick in ticks)])
    samples: dict[str, list[float]] = defaultdict(list)
    ids: dict[int, list[int]] = defaultdict(list)  # for each true person, tick by tick
    reported = matched = 0
    for index, stamp in enumerate(truth["stamps"]):
        nearest = int(np.abs(stamps - stamp).argmin())
        if abs(stamps[nearest] - stamp) > TOLERANCE_S or not (
            people := ticks[nearest - 1]["people"]
        ):
            continue
        bodies = _moved(truth, index, stamps[nearest])
        actors = np.flatnonzero(np.isfinite(bodies).all((1, 2)))
        poses = np.array([person["joints"] for person in people])[:, None, LIMBS]
        errors = poses - bodies[actors]
        aligned, sizes = _aligned(poses, bodies[actors])
        cost = np.linalg.norm(errors, axis=-1).mean(-1) if placed else aligned
        pairs = [
            p
            for p in zip(*linear_sum_assignment(cost.clip(0, gate)), strict=True)
            if cost[p] < gate
        ]
        reported, matched = reported + len(people), matched + len(pairs)
        for pair in (pair for pair in pairs if truth["required"][index, actors[pair[1]]]):
            ids[actors[pair[1]]].append(people[pair[0]]["id"])
            samples["pa_mpjpe_mm"].append(1000 * aligned[pair])
            samples["size_error"].append(sizes[pair])
            if placed:
                samples["mpjpe_mm"].append(1000 * cost[pair])
                precision = np.linalg.inv(np.array(people[pair[0]]["covariance"])[LIMBS])
                sigmas = np.einsum("ja,jab,jb->j", errors[pair], precision, errors[pair])
                for name, limit in CHI_SQUARED.items():
                    samples[name].append(np.mean(sigmas <= limit))
    figures: dict[str, Any] = {name: np.mean(values) for name, values in sorted(samples.items())}
    figures["recall"] = sum(map(len, ids.values())) / max(truth["required"].sum(), 1)
    if truth["complete"]:
        figures["precision"] = matched / max(reported, 1)
    if placed:
        figures["id_switches"] = np.sum([np.count_nonzero(np.diff(own)) for own in ids.values()])
    if ids:
        figures["ids_per_person"] = len(set().union(*ids.values())) / len(ids)
    return {
        name: round(float(value), 1 if name.endswith("_mm") else 3)
        for name, value in figures.items()
    }


def _moved(truth: Mapping[str, Array], index: int, stamp: float) -> Array:
    """The truth at `index`, carried to `stamp`."""
    stamps, joints = truth["stamps"], truth["joints"]
    other = min(max(index + (1 if stamp > stamps[index] else -1), 0), len(stamps) - 1)
    share = (stamp - stamps[index]) / (stamps[other] - stamps[index] or 1)
    return joints[index] + share * np.nan_to_num(joints[other] - joints[index])


def _aligned(poses: Array, bodies: Array) -> tuple[Array, Array]:
    """The error after the best similarity, and how far the sizes differ as a log ratio."""
    poses, bodies = (x - x.mean(-2, keepdims=True) for x in np.broadcast_arrays(poses, bodies))
    turned = poses @ best_rotation(poses, bodies).swapaxes(-1, -2)
    own, theirs = ((x**2).sum((-1, -2)) + 1e-12 for x in (poses, bodies))
    scale = (turned * bodies).sum((-1, -2)) / own
    error = np.linalg.norm(scale[..., None, None] * turned - bodies, axis=-1).mean(-1)
    return error, np.abs(np.log(own / theirs)) / 2
