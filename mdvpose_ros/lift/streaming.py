"""Runs the streaming network frame by frame, for all tracks at once, in fixed memory per track."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError
from mdvpose_ros.lift import features as feature
from mdvpose_ros.lift.lifter import Lifted, Sightings
from mdvpose_ros.lift.memory import LANDMARKS, RECENT, SLOTS, attention, is_landmark
from mdvpose_ros.lift.streaming_network import MEMORY, StreamingNetwork


class _Track:
    """Which slot holds which frame: the rule of `memory.remembered`, one frame at a time."""

    def __init__(self, row: int, born: int) -> None:
        self.row, self.born = row, born
        self.recent: list[tuple[int, bool]] = []
        self.landmarks: list[int] = []

    def next_slot(self, landmark: bool) -> int:
        slot = len(self.recent) + len(self.landmarks)
        if len(self.recent) == RECENT:
            oldest, keep = self.recent.pop(0)
            if not keep:
                slot = oldest
            else:
                self.landmarks.append(oldest)
                if len(self.landmarks) > LANDMARKS:
                    slot = self.landmarks.pop(0)
        self.recent.append((slot, landmark))
        return slot


class StreamingLifter:
    def __init__(self, network: StreamingNetwork, device: torch.device) -> None:
        if network.config.positions != "seconds":
            raise InputError("weights with frame-index positions are for `mdvpose evaluate` only")
        self._network, self._device = network.to(device).eval(), device
        self._tracks: dict[int, _Track] = {}
        self._free: list[int] = []
        self._times: Array = np.zeros(
            (0, SLOTS)
        )  # seconds since the track began; NaN in an empty slot
        self._latest: Array = np.zeros((0, feature.WIDTH), np.float32)
        self._anchors = torch.zeros(0, feature.WIDTH + network.config.width, device=device)
        self._memory = torch.zeros(0, SLOTS, MEMORY + 3, device=device)

    @torch.inference_mode()
    def observe(self, sightings: Sightings) -> None:
        keys = sightings.tracks.tolist()
        for key, stamp in zip(keys, sightings.stamps.tolist(), strict=True):
            if key not in self._tracks:
                self._tracks[key] = _Track(self._new_row(), stamp)
        tracks, rows, times = self._look_up(keys, sightings.stamps)
        previous = np.fmax.reduce(self._times[rows], 1, initial=-feature.NO_PREVIOUS_S)
        features = feature.describe(
            sightings.rays, sightings.scores, sightings.calibrated, sightings.up
        )
        feature.add_motion(features, self._latest[rows], times - previous)
        landmarks = is_landmark(times, previous).tolist()
        slots = [track.next_slot(mark) for track, mark in zip(tracks, landmarks, strict=True)]
        self._times[rows, slots], self._latest[rows] = times, features
        described, places = self._send(features), self._send(rows * SLOTS + slots)
        token, memory = self._network.encode(described)
        self._anchors.index_copy_(0, places, torch.cat([described, token], -1))
        self._memory.flatten(0, 1).index_copy_(0, places, memory)

    @torch.inference_mode()
    def query(self, tracks: Sequence[int], stamps: Array) -> Lifted:
        _, rows, times = self._look_up(tracks, stamps)
        leads = (times[:, None] - self._times[rows]).astype(np.float32)
        kept = np.isfinite(leads)
        leads[~kept] = 0
        mask, slots = attention(leads, kept)
        anchor = self._anchors.index_select(0, self._send(rows * SLOTS + slots))[:, None]
        estimate = self._network.decode(
            anchor[..., feature.WIDTH :].to(self._network.embed.weight.dtype),
            anchor[..., : feature.WIDTH],
            self._send(leads[np.arange(len(rows)), slots, None]),
            self._memory.index_select(0, self._send(rows)),
            self._send(leads[:, None]),
            self._send(mask[:, None]),
        )
        return Lifted(*(part.cpu().numpy()[:, 0].astype(float) for part in estimate))

    def forget(self, tracks: Sequence[int]) -> None:
        self._free += [self._tracks.pop(key).row for key in tracks]

    def _look_up(self, keys: Sequence[int], stamps: Array) -> tuple[list[_Track], Array, Array]:
        tracks = [self._tracks[key] for key in keys]
        rows, born = np.array([(track.row, track.born) for track in tracks], np.int64).T
        return tracks, rows, (stamps - born) * 1e-9

    def _send(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self._device)

    def _new_row(self) -> int:
        if not self._free:
            old, more = len(self._times), max(len(self._times), 16)
            self._free = list(range(old, old + more))
            self._times, self._latest = (
                np.pad(array, ((0, more), (0, 0))) for array in (self._times, self._latest)
            )
            self._anchors = torch.nn.functional.pad(self._anchors, (0, 0, 0, more * SLOTS))
            self._memory = torch.nn.functional.pad(self._memory, (0, 0, 0, 0, 0, more))
        row = self._free.pop()
        self._times[row], self._latest[row], self._memory[row] = np.nan, 0, 1
        return row
