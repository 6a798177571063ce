"""Finds cameras whose keypoints are not of bodies: noise, or joints in the wrong order."""

from __future__ import annotations

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.bones import PAIRS
from mdvpose_ros.fuse.lifts import Lifts, LiftTable
from mdvpose_ros.fuse.views import View
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import kernel
from mdvpose_ros.skeleton import LIMBS

USUAL_LENGTHS = np.array([0.41, 0.42, 0.41, 0.42, 0.29, 0.24, 0.29, 0.24, 0.19, 0.34])  # of PAIRS
ODD = 0.11  # metres of `oddness`; people measure about 0.04
MIN_BONES = 4
VIEW_GAIN, CAMERA_GAIN = 0.2, 0.04  # per detection
# Shares of a camera's detections: to hold its newcomers back, to leave it out, to take it back.
ONSET_SHARE, GARBLED_SHARE, SOUND_SHARE = 0.25, 0.6, 0.3


def sound(lifts: Lifts, now: int) -> list[View]:
    """The views of cameras that are not garbled. One odd detection may yet be a person."""
    for view, value in zip(lifts.views, oddness(lifts.table).tolist(), strict=True):
        if view.heard == now and value >= 0:
            camera, odd = view.camera, value > ODD
            view.odd += (odd - view.odd) * max(VIEW_GAIN, 1 / view.frames)
            camera.odd += (odd - camera.odd) * CAMERA_GAIN
            camera.garbled = camera.odd > (SOUND_SHARE if camera.garbled else GARBLED_SHARE)
    return [view for view in lifts.views if not view.camera.garbled]


def doubted(view: View) -> bool:
    """Whether it looks like no body, or its camera seems to be going wrong."""
    return view.odd > 0.5 or view.camera.odd > ONSET_SHARE


@kernel
def oddness(table: LiftTable) -> Array:
    """The lifter's doubt of the detected joints, plus how far their bones are from usual lengths.

    It is -1 where too little was detected to tell.
    """
    found = np.empty(len(table))
    for row, lift in enumerate(table):
        doubt, joints, stretch, bones = 0.0, 0, 0.0, 0
        for joint in LIMBS:
            if not lift.guessed[joint]:
                doubt, joints = doubt + lift.sigma[joint, 0], joints + 1
        for bone, (one, other) in enumerate(PAIRS):
            if not (lift.guessed[one] or lift.guessed[other]):
                span = t.plus(t.vector(lift.shape[one]), t.vector(lift.shape[other]), -1.0)
                stretch += abs(np.sqrt(t.dot(span, span)) - USUAL_LENGTHS[bone])
                bones += 1
        found[row] = doubt / joints + stretch / bones if bones >= MIN_BONES else -1
    return found
