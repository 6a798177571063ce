"""Finds cameras whose keypoints are not of bodies: noise, or joints in the wrong order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.fuse.bones import PAIRS
from mdvpose_ros.fuse.views import View
from mdvpose_ros.numerics import triples as t
from mdvpose_ros.numerics.compiled import inner
from mdvpose_ros.skeleton import LIMBS

USUAL_LENGTHS = np.array([0.41, 0.42, 0.41, 0.42, 0.29, 0.24, 0.29, 0.24, 0.19, 0.34])  # of PAIRS
ODD = 0.11  # metres of `oddness`; people measure about 0.04
MIN_BONES = 4
VIEW_GAIN, CAMERA_GAIN = 0.2, 0.04  # per detection
# Shares of a camera's detections: to hold its newcomers back, to leave it out, to take it back.
ONSET_SHARE, GARBLED_SHARE, SOUND_SHARE = 0.25, 0.6, 0.3


def sound(views: Sequence[View], values: Array) -> list[View]:
    """The views of cameras that are not garbled. One odd detection may yet be a person."""
    for view, value in zip(views, values.tolist(), strict=True):
        if value >= 0:
            camera, odd = view.camera, value > ODD
            view.odd += (odd - view.odd) * max(VIEW_GAIN, 1 / view.frames)
            camera.odd += (odd - camera.odd) * CAMERA_GAIN
            camera.garbled = camera.odd > (SOUND_SHARE if camera.garbled else GARBLED_SHARE)
    return [view for view in views if not view.camera.garbled]


def doubted(view: View) -> bool:
    """Whether it looks like no body, or its camera seems to be going wrong."""
    return view.odd > 0.5 or view.camera.odd > ONSET_SHARE


@inner
def oddness(shape: Array, sigma: Array, guessed: Array) -> float:
    """The lifter's doubt of the detected joints, plus how far their bones are from usual lengths.

    It is -1 where too little was detected to tell. Give the pose at its frame's own stamp: at a
    later time the lifter doubts anyone, so a slow camera would pass for a garbled one.
    """
    doubt, joints, stretch, bones = 0.0, 0, 0.0, 0
    for joint in LIMBS:
        if not guessed[joint]:
            doubt, joints = doubt + sigma[joint, 0], joints + 1
    for bone, (one, other) in enumerate(PAIRS):
        if not (guessed[one] or guessed[other]):
            span = t.plus(t.vector(shape[one]), t.vector(shape[other]), -1.0)
            stretch += abs(np.sqrt(t.dot(span, span)) - USUAL_LENGTHS[bone])
            bones += 1
    return doubt / joints + stretch / bones if bones >= MIN_BONES else -1.0
