"""The streaming network on a GPU. Its state stays there, and a tick is one graph."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from mdvpose_ros.arrays import Array
from mdvpose_ros.lift import features as feature
from mdvpose_ros.lift.memory import SLOTS
from mdvpose_ros.lift.replay import Replayer, buckets
from mdvpose_ros.lift.streaming import MAX_TRACKS, PLACES
from mdvpose_ros.lift.streaming_network import StreamingNetwork

MAX_ROWS = 2 * MAX_TRACKS  # a tick asks for each track at two times
# A row holds a new frame, its place, and a query that need not be about it.
FRAME, PLACE, QUERY = slice(feature.WIDTH), feature.WIDTH, slice(feature.WIDTH + 1, None)


class TorchEngine:
    def __init__(self, network: StreamingNetwork, device: torch.device) -> None:
        self._network = network.to(device)
        # Padding is written to, and asked about, a spare place that no track owns.
        self._blank = np.ones(feature.WIDTH + 1 + 3 * SLOTS, np.float32)
        self._blank[PLACE : PLACE + 1 + SLOTS] = PLACES
        frame = torch.ones(1, feature.WIDTH, device=device)
        with torch.no_grad():
            parts = frame, *network.encode(frame)
        self._tables = [part.new_empty(PLACES + 1, part.shape[1]) for part in parts]
        self._replayer = Replayer(self._tick, self._blank, buckets(MAX_ROWS), device)

    def step(self, frames: Array, new: Array, queries: Array) -> Array:
        first = max(len(new) - 1, 0) // MAX_ROWS * MAX_ROWS  # no query comes before a frame's turn
        asked = slice(first, first + len(queries))
        rows = np.tile(self._blank, (max(len(new), asked.stop), 1))
        rows[: len(new), FRAME], rows[: len(new), PLACE] = frames.take(new, 0), new
        rows[asked, QUERY] = queries
        return self._replayer(rows)[asked]

    def _tick(self, rows: Tensor) -> Tensor:
        frames, places = rows[:, FRAME], rows[:, PLACE].long()
        for table, part in zip(self._tables, (frames, *self._network.encode(frames)), strict=True):
            table.index_copy_(0, places, part)
        return self._network.answer(rows[:, QUERY], *self._tables)
