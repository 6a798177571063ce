from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mdvpose_ros.calibration import sources
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.camera import Intrinsics
from mdvpose_ros.geometry.rotations import from_rotation_vector, unit
from mdvpose_ros.settings import CameraSettings

K = np.array([[800.0, 0, 640], [0, 810, 360], [0, 0, 1]])
ZERO = np.zeros(3)


@pytest.fixture
def points(rng):
    return np.column_stack([rng.uniform(-0.7, 0.7, (50, 2)), np.ones(50)])


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("", []),
        ("plumb_bob", [-0.3, 0.1, 0.001, -0.002, 0.0]),
        ("rational_polynomial", [0.4, 0.1, 0.001, 0.001, 0.01, 0.7, 0.1, 0.02]),
        ("equidistant", [0.05, -0.02, 0.004, -0.001]),
        ("equidistant", [0.0, 0, 0, 0]),
    ],
)
def test_rays_undo_opencv_projection(points, model, distortion):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(points[:, None], ZERO, ZERO, K, np.array(distortion))[0][:, 0]
    assert np.allclose(
        Intrinsics(K, model, np.array(distortion)).rays(pixels), unit(points), atol=1e-6
    )


def test_a_fisheye_sees_behind_itself():
    ray = Intrinsics(K, "equidistant", np.zeros(4)).rays(np.array([640 + 800 * 1.7, 360]))
    assert np.allclose(ray, [np.sin(1.7), 0, np.cos(1.7)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((K.T,), "K must be"),
        ((K * [[0], [1], [1]],), "K must be"),
        ((K * np.nan,), "finite"),
        ((K, "kannala", np.ones(4)), "kannala"),
        ((K, "plumb_bob", np.ones(3)), "3 numbers"),
    ],
)
def test_bad_lenses_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Intrinsics(*arguments)


def info(**fields):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    usual = {"k": K.ravel(), "d": [], "distortion_model": "plumb_bob", "width": 1280, "height": 720}
    return SimpleNamespace(**usual | {"binning_x": 0, "binning_y": 0, "roi": roi} | fields)


def test_camera_info_with_binning_and_roi(points):
    roi = SimpleNamespace(x_offset=100, y_offset=40, width=800, height=600)
    lens, _ = sources.from_camera_info(info(binning_x=2, binning_y=2, roi=roi), (400, 300), False)
    assert np.allclose(lens.rays(((points @ K.T)[:, :2] - [100, 40]) / 2), unit(points))


def test_camera_info_for_another_size(points):
    lens, _ = sources.from_camera_info(info(), (640, 360), False)
    assert np.allclose(lens.rays(((points @ K.T)[:, :2] + 0.5) / 2 - 0.5), unit(points))
    with pytest.raises(InputError, match="1280 x 720 images, but these are 640 x 480"):
        sources.from_camera_info(info(), (640, 480), False)


def test_rectified_images_use_p_and_r(points):
    r, p = (
        from_rotation_vector(np.array([0, 0.05, 0])),
        [[700, 0, 600, -70], [0, 700, 350, 0], [0, 0, 1, 0]],
    )
    fields = info(d=[-0.3, 0, 0, 0, 0], r=r.ravel(), p=np.ravel(p))
    lens, optical_from_image = sources.from_camera_info(fields, (1280, 720), True)
    seen = points @ r.T @ np.array(p)[:, :3].T
    assert np.allclose(
        lens.rays(seen[:, :2] / seen[:, 2:]) @ optical_from_image[:3, :3].T, unit(points)
    )


def test_all_zero_k_means_uncalibrated():
    assert sources.from_camera_info(info(k=np.zeros(9)), (1280, 720), False)[0] is None


def test_rig_angles_turn_a_body_frame():
    camera = CameraSettings(position=(1, 2, 3), rpy_degrees=(0, 30, 90))
    matrix = sources.from_settings(camera, "map")[1].world_from_camera
    assert np.allclose(matrix[:3, 2], [0, np.sqrt(0.75), -0.5])
    assert np.allclose(matrix[:3, 0], [1, 0, 0])
    assert np.allclose(sources.rpy_degrees(matrix[:3, :3]), [0, 30, 90])
