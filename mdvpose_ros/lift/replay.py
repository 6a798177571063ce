"""Runs a function of rows at a few fixed batch sizes, each of which is one CUDA graph on a GPU.

A batch is padded to the next size, and costs one transfer each way. All graphs are captured at
the start, so no batch stalls later. On a CPU the same buffers are used, without graphs.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mdvpose_ros.arrays import Array


def buckets(most: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12 and so on to `most`: padding is under a third of a batch."""
    sizes = {factor << power for factor in (1, 3) for power in range(most.bit_length())}
    return sorted(size for size in sizes if size < most) + [most]


class Replayer:
    def __init__(
        self,
        function: Callable[[Tensor], Tensor],
        blank: Array,
        sizes: Sequence[int],
        device: torch.device,
    ) -> None:
        """`function` takes float32 rows like `blank`, which must be harmless, and gives a row each.

        It must not wait for the device, copy from the host, or let values decide a shape.
        """
        self._function, self._blank, self._sizes = function, blank, sizes
        self._input = torch.tensor(np.array([blank] * sizes[-1], np.float32), device=device)
        with torch.no_grad():
            answer = function(self._input[:1])
        self._output = answer.new_zeros(sizes[-1], *answer.shape[1:])
        self._sent, self._received = (
            torch.empty(buffer.shape, pin_memory=device.type == "cuda")
            for buffer in (self._input, self._output)
        )
        self._runs: list[Callable[[], None]] = [partial(self._run, size) for size in sizes]
        if device.type == "cuda":
            self._runs = _captured(self._runs, device)

    def __call__(self, rows: Array) -> Array:
        """More rows than the largest size are taken in turns, in order."""
        most = self._sizes[-1]
        return np.concatenate([self._turn(rows[i : i + most]) for i in range(0, len(rows), most)])

    def _turn(self, rows: Array) -> Array:
        count, bucket = len(rows), bisect.bisect_left(self._sizes, len(rows))
        size, sent = self._sizes[bucket], self._sent.numpy()
        sent[:count], sent[count:size] = rows, self._blank
        self._input[:size].copy_(self._sent[:size], non_blocking=True)
        self._runs[bucket]()
        # This copy waits for the device, so `sent` is free again, and any CUDA error is raised.
        return self._received[:count].copy_(self._output[:count]).numpy().copy()

    @torch.no_grad()
    def _run(self, size: int) -> None:
        self._output[:size].copy_(self._function(self._input[:size]))


def _captured(runs: Sequence[Callable[[], None]], device: torch.device) -> list[Callable[[], None]]:
    """The graphs share their memory, which is safe in any order: none leaves a result in it."""
    replays: list[Callable[[], None]] = []
    with torch.cuda.device(device):
        stream, pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        torch.cuda.synchronize()
        for run in reversed(runs):  # the largest first, so that the others fit in its memory
            with torch.cuda.stream(stream):
                for _ in range(3):  # libraries set themselves up in the first calls
                    run()
            graph = torch.cuda.CUDAGraph()
            # A detector may be using the GPU from another thread of this process.
            with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                run()
            graph.replay()  # the first replay uploads the graph
            torch.cuda.synchronize()
            replays.insert(0, graph.replay)
    return replays
