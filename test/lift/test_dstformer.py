import os
import zipfile

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch
from support import aligned, cameras, stroller

from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import look_at
from mdvpose_ros.lift import conventions, weights
from mdvpose_ros.lift.dstformer import DSTformer
from mdvpose_ros.lift.lifter import Sightings
from mdvpose_ros.lift.resampling import resample
from mdvpose_ros.lift.sequences import Sequences
from mdvpose_ros.lift.shipped import SHIPPED
from mdvpose_ros.lift.windowed import WindowedLifter
from mdvpose_ros.lift.windowed_network import DSTformerConfig
from mdvpose_ros.sim.bodies import COCO
from mdvpose_ros.skeleton import COCO_MIRROR, MIRROR

TINY = {"kind": "dstformer", "width": 16, "hidden": 32, "depth": 2, "representation": 24}
SIZE = (1280, 720)


@pytest.mark.parametrize(
    ("width", "parameters", "expected"),
    [
        (
            512,
            42_466_317,
            [0.70446959, -0.36085571, 0.27440073, 1.31967954, 0.10742296, 0.72994308, 0.42823604],
        ),
        (
            256,
            16_001_549,
            [0.60075873, 0.22307550, 0.13225926, 0.60968593, 0.87632840, 0.23424182, 0.47589479],
        ),
    ],
)
@torch.no_grad()
def test_matches_the_reference_network(width, parameters, expected):
    network = DSTformer(width, 1024, 5, 512).double()
    state = network.state_dict()
    assert (len(state), sum(tensor.numel() for tensor in state.values())) == (260, parameters)
    for number, key in enumerate(sorted(state)):
        index = torch.arange(state[key].numel(), dtype=torch.float64) % 9973
        values = 0.05 * torch.sin(0.001 * index**2 + number) + (
            "norm" in key and key.endswith("weight")
        )
        state[key].copy_(values.view_as(state[key]))
    out = network(torch.sin(0.37 * torch.arange(9 * 17 * 3, dtype=torch.float64)).view(1, 9, 17, 3))
    assert np.allclose(
        [*out[0, 0, 0], *out[0, 8, 16], out.abs().mean()], expected, atol=1e-8, rtol=0
    )


@pytest.mark.parametrize("spelling", [b"numpy.core", b"numpy._core"])
def test_loads_a_training_checkpoint_of_either_numpy(tmp_path, spelling):
    original = DSTformer(16, 32, 2, 24)
    state = {f"module.{key}": value for key, value in original.state_dict().items()}
    torch.save({"epoch": 3, "model_pos": state, "min_loss": np.float64(39.2)}, tmp_path / "a.bin")
    with (
        zipfile.ZipFile(tmp_path / "a.bin") as old,
        zipfile.ZipFile(tmp_path / "b.bin", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(
                name,
                old.read(name)
                .replace(b"numpy._core", b"numpy.core")
                .replace(b"numpy.core", spelling),
            )
    network = weights.load(tmp_path / "b.bin", "motionbert_box")
    x = torch.rand(1, 5, 17, 3)
    assert torch.equal(network.backbone(x), original(x))
    with pytest.raises(InputError, match="set `convention`"):
        weights.load(tmp_path / "b.bin")


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model_pos": Trap()}, tmp_path / "a.bin")
    with pytest.raises(InputError, match="refused"):
        weights.load(tmp_path / "a.bin", "motionbert_h36m")
    assert not (tmp_path / "sprung").exists()


def test_our_files_carry_version_config_and_recipe(tmp_path):
    with safetensors.safe_open(SHIPPED, "pt") as file:
        metadata = file.metadata()
    assert metadata["format_version"] == "1" and '"muon_rate"' in metadata["recipe"]
    assert SHIPPED.stat().st_size < 12e6
    safetensors.torch.save_file(
        {}, tmp_path / "new.safetensors", metadata | {"format_version": "2"}
    )
    with pytest.raises(InputError, match="needs a newer"):
        weights.load(tmp_path / "new.safetensors")


@pytest.fixture
def filmed():
    """Nine exact frames of a walker, and the walker's 22 points in the camera's frame."""
    times = np.arange(9) / 30
    pose = cameras("nothing")[0].path(times)[0]
    points = (stroller()(times) - pose[:3, 3]) @ pose[:3, :3]
    lens = Intrinsics.guess(SIZE)
    pixels = (points / points[..., 2:] @ lens.matrix.T)[None, :, COCO, :2]
    known, up = np.zeros(1, bool), np.zeros((1, 9, 3))
    ones, rays = np.ones((1, 9, 17)), lens.rays(pixels)
    return Sequences(
        pixels,
        np.array([SIZE]),
        rays,
        ones,
        times[None],
        known,
        up,
        times[None],
        np.arange(9)[None],
    ), points


def test_each_convention_normalises_as_its_checkpoints_expect():
    keypoints = np.ones((1, 2, 17, 3)) * [600, 300, 0.9]
    keypoints[0, :, 10, :2], keypoints[0, 1, 3, :2], keypoints[0, 0, 13] = (
        (640, 100),
        (560, 500),
        (9, 9, 0),
    )
    expected = {
        "motionbert_h36m": (0, 2 * 100 / 1280 - 720 / 1280),
        "motionbert_pixel": (0, -260 / 360),
        "motionbert_box": (0.2, -1),
        "mdvpose_h36m": (40 / 640, -200 / 640),
        "mdvpose_ski": (40 / 560, -200 / 560),
    }
    for name, head in expected.items():
        normalised = conventions.normalise(name, keypoints, np.array([SIZE]))
        assert np.allclose(normalised[0, 1, 10], [*head, 0.9]), name
        assert not normalised[0, 0, 13].any()


@pytest.mark.parametrize("convention", ["motionbert_h36m", "motionbert_box", "mdvpose_ski"])
@torch.no_grad()
def test_both_networks_give_the_same_17_joints(filmed, convention):
    """A perfect checkpoint's output must become the joints that the default lifter gives."""
    sequences, points = filmed
    theirs = points[:, [*range(9), 17, *range(10, 17)]]  # their joint 9 is the nose
    if convention != "mdvpose_ski":  # image coordinates, and depth at the root's scale
        root = theirs[:, :1, 2:]
        theirs = 1.6 * np.concatenate(
            [theirs[..., :2] / theirs[..., 2:], theirs[..., 2:] / root - 1], -1
        )
    network = weights.build(DSTformerConfig(**TINY, convention=convention, flip_test=False))
    network.backbone.register_forward_hook(lambda *_: torch.tensor(theirs[None]).float())
    estimate, centre = network(sequences), points[-1, :17].mean(0)
    shape, true = estimate.shape[0, -1].numpy(), (points[-1, :17] - centre) @ look_at(centre)
    assert np.linalg.norm(shape - true, axis=1).max() < 0.025
    assert np.linalg.norm(estimate.centre[0, -1].numpy() - centre) < 0.2
    apart = np.linalg.norm(
        aligned(weights.load()(sequences).shape[0, -1].numpy(), shape) - shape, axis=1
    )
    assert apart.mean() < 0.05 and apart[[9, 10]].max() < 0.05


@torch.no_grad()
def test_the_flip_test_makes_mirrored_input_give_mirrored_output(filmed):
    sequences, network = filmed[0], weights.build(DSTformerConfig(**TINY)).eval()
    plain = network(sequences).shape.numpy()
    sequences.rays = sequences.rays[:, :, COCO_MIRROR] * [-1, 1, 1]
    assert np.allclose(
        network(sequences).shape.numpy()[:, :, MIRROR] * [-1, 1, 1], plain, atol=1e-6
    )


@pytest.mark.parametrize("step", [1, 2])
@torch.no_grad()
def test_the_sliding_window_is_resampled_from_real_stamps(filmed, device, step):
    sequences = filmed[0]
    network = weights.build(DSTformerConfig(**TINY, window=9)).eval()
    whole, lifter = network(sequences), WindowedLifter(network, device)
    for frame in range(0, 9, step):
        stamp = np.array([10**18 + round(frame / 30 * 1e9)])
        parts = (
            sequences.pixels[:, frame],
            sequences.size,
            sequences.rays[:, frame],
            sequences.scores[:, frame],
        )
        lifter.observe(
            Sightings(np.array([7]), stamp, *parts, sequences.calibrated, sequences.up[:, 0])
        )
    lifted = lifter.query([7, 7], np.r_[stamp, stamp - 10**8])
    assert np.allclose(lifted.shape, whole.shape[0, [8, 5]], atol=1e-5 if step == 1 else 2e-4)


def test_resampling_interpolates_but_bridges_no_long_gap():
    times, values = np.array([0, 0.1, 1.0]), np.array([0.0, 1, 2]).reshape(3, 1, 1)
    points, scores = resample(
        times, values, np.ones((3, 1)), np.array([-0.1, 0.025, 0.5, 1.0, 1.1])
    )
    assert scores.ravel().tolist() == [0, 1, 0, 1, 0]
    assert np.allclose(points.ravel()[[1, 3]], [0.25, 2])
