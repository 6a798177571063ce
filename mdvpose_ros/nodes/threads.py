"""Each node's thread budget. By default every library in every process takes all the cores."""

from __future__ import annotations

import os
import sys

from threadpoolctl import threadpool_limits

POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def limit_threads() -> None:
    """One thread for each library, loaded or yet to be. The lifter sets torch's by `threads`."""
    os.environ.update(dict.fromkeys(POOLS, "1"))
    threadpool_limits(1, "blas")
    if opencv := sys.modules.get("cv2"):
        opencv.setNumThreads(1)
