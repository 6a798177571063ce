import os
import subprocess
import sys

import pytest
from support import run

from mdvpose_ros.numerics import compiled
from mdvpose_ros.sim import scenes

PROGRAM = """
import numpy as np
from mdvpose_ros.fuse import detections
from mdvpose_ros.numerics import compiled
compiled.warm()
print(len(detections._usable(np.ones((2, 17, 3)).cumsum(1), np.arange(17), 99.0, 99.0, 1.0)))
"""


def start(cache):
    environment = os.environ | {"MDVPOSE_CACHE": str(cache)}
    options = {"capture_output": True, "text": True, "check": True, "cwd": cache.parent}
    result = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, **options)
    assert result.stdout == "2\n"
    return "Compiling" in result.stderr


def test_only_the_first_start_compiles_and_a_damaged_cache_mends_itself(tmp_path):
    assert start(tmp_path / "cache") and not start(tmp_path / "cache")
    for pattern in ("*.nbc", "*.nbi"):
        for path in tmp_path.rglob(pattern):
            path.write_bytes(path.read_bytes()[:50])
        assert start(tmp_path / "cache")
    assert not start(tmp_path / "cache")


@pytest.mark.parametrize("level", ["pose", "mixed", "nothing"])
def test_no_tick_has_to_compile(rng, level):
    run([])
    before = [len(kernel.signatures) for kernel in compiled.KERNELS]
    assert run(scenes.calibrate(scenes.street(4, rng), level).record(rng))[-5].people
    assert [len(kernel.signatures) for kernel in compiled.KERNELS] == before


def test_the_cache_follows_every_file_that_a_kernel_takes_from():
    found = compiled._imported("mdvpose_ros.fuse.measuring", set())
    assert {"mdvpose_ros.fuse.drift", "mdvpose_ros.numerics.triples"} <= found
