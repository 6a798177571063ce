import os
from pathlib import Path

# Before anything loads ROS: check message fields, and never talk to a network.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_STATIC_PEERS"] = ""
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

import hypothesis
import numpy as np
import pytest
import torch

# Import the installed package now. Later, pytest puts the checkout on the path, whose folder of
# the same name has no generated messages.
import mdvpose_ros  # noqa: F401

hypothesis.settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None
)
hypothesis.settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return torch.device(request.param)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("MDVPOSE_TEST_DATA")):
        pytest.skip("MDVPOSE_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def footage():
    """The demo's calibrated rig. It and the pose model are downloaded on first use."""
    from mdvpose_ros.demo.footage import demo_rig

    return demo_rig()
