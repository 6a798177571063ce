"""What a node's process loads, and how many threads it may use."""

import json
import os
import subprocess
import sys

import pytest

PROGRAM = """
import importlib, json, sys, threadpoolctl
from mdvpose_ros.cli import node
node.limit_threads()
importlib.import_module("mdvpose_ros.nodes.runner")
for name in sys.argv[1:]:
    importlib.import_module("mdvpose_ros.nodes." + name)
threads = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
threads += [sys.modules["cv2"].getNumThreads()] if "cv2" in sys.modules else []
print(json.dumps([threads, list(sys.modules)]))
"""
HEAVY = {"torch", "numba", "scipy", "onnxruntime", "rosbags", "cv2"}


@pytest.mark.parametrize(
    ("nodes", "needed"), [(["synchronizer"], set()), (["camera", "player", "webcam"], {"cv2"})]
)
def test_nodes_load_only_what_they_need_and_take_one_thread(nodes, needed, tmp_path):
    greedy = os.environ | {"OMP_NUM_THREADS": "8", "OPENBLAS_NUM_THREADS": "8"}
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, *nodes], env=greedy, cwd=tmp_path
    )
    threads, modules = json.loads(output)
    assert set(threads) == {1} and HEAVY & set(modules) == needed
