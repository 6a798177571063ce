"""ONNX Runtime without its telemetry, which by default reports each machine to its maker.

Import it from here: the switch counts only if it is set before the library loads.
"""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime  # noqa: TID251

__all__ = ["onnxruntime"]
