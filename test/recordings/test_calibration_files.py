import re

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mdvpose_ros.calibration.sources import from_settings
from mdvpose_ros.errors import InputError
from mdvpose_ros.geometry.rotations import optical_from_angles, rigid
from mdvpose_ros.recordings.calibration_files import read_calibration
from mdvpose_ros.recordings.levelling import levelled
from mdvpose_ros.recordings.request import Request

# Cameras, and the first one's width, fx, distortion model and number of terms.
SAMPLES = {
    "calibration_toml/caliscope_camera_array.toml": (4, 1280, 903.55, "plumb_bob", 5),
    "calibration_toml/pose2sim_Calib.toml": (4, 1088, 1681.24, "plumb_bob", 4),
    "calibration_toml/pose2sim_Calib_scene.toml": (4, 1088, 1671.50, "plumb_bob", 4),
    "camera_info/calib5.ini": (1, 640, 369.34, "plumb_bob", 5),
    "camera_info/calib8.ini": (1, 640, 369.34, "rational_polynomial", 8),
    "camera_info/test_calibration.yaml": (1, 640, 1168.68, "plumb_bob", 5),
    "kalibr/euroc_mav_imucam_chain.yaml": (2, 752, 458.65, "plumb_bob", 4),
    "kalibr/mono_camchain.yaml": (1, 1280, 863.73, "plumb_bob", 4),
    "kalibr/rs_t265_imucam_chain.yaml": (2, 848, 282.02, "equidistant", 4),
}
K = [[900, 0, 640], [0, 900, 360], [0, 0, 1]]


def ring(count=3, pitch=0.3, roll=0.0):
    yaws = np.arange(count) * 2 * np.pi / max(count, 3)
    turns = optical_from_angles(yaws, 0 * yaws + pitch, 0 * yaws + roll)
    return rigid(turns, [0, 0, 1] - 4 * turns[:, :, 2])


def anipose(path, poses, names="ABC"):
    lines = []
    for index, (name, pose) in enumerate(zip(names, np.linalg.inv(poses), strict=False)):
        turn = cv2.Rodrigues(pose[:3, :3])[0].ravel().tolist()
        lines += [f"[cam_{index}]", f'name = "{name}"', "size = [1280, 720]", f"matrix = {K}"]
        lines += ["distortions = [0.1, 0, 0, 0, 0]", f"rotation = {turn}"]
        lines += [f"translation = {pose[:3, 3].tolist()}"]
    path.write_text("\n".join([*lines, "[metadata]", "error = 0.3"]))
    return path


def poses_of(path, names, **options):
    cameras = Request([], {"calibration": path, **options}).cameras
    poses = [from_settings(cameras.settings(name), "map")[1] for name in names]
    return np.array([pose.world_from_camera for pose in poses if pose])


def plain(cameras):
    return [
        (c.size, c.lens.model, c.lens.matrix.tolist(), c.lens.distortion.tolist(), str(c.pose))
        for c in cameras
    ]


def test_every_sample_is_listed(data):
    folders = {name.split("/")[0] for name in SAMPLES}
    found = [p for folder in folders for p in (data / "data/formats" / folder).iterdir()]
    assert {f"{p.parent.name}/{p.name}" for p in found} == set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_load_however_they_are_saved(data, tmp_path, name):
    path, (count, width, fx, model, terms) = data / "data/formats" / name, SAMPLES[name]
    cameras = read_calibration(path)
    lens = cameras[0].lens
    assert (len(cameras), cameras[0].size[0], lens.model) == (count, width, model)
    assert lens.matrix[0, 0] == pytest.approx(fx, abs=0.01) and len(lens.distortion) == terms
    assert Request([], {"calibration": path}).cameras.settings(cameras[0].names[0]).K[0] > 0

    text, copy = path.read_text(), tmp_path / path.name.upper()
    quoted = re.sub(rf"\b({width}(\.0)?)\b", r'"\1"', text)
    forms = ["\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r")]
    forms += ["\n" + text.replace("\n", " \n\n")] + [quoted] * (path.suffix != ".ini")
    for form in forms:
        copy.write_bytes(form.encode())
        assert plain(read_calibration(copy)) == plain(cameras)
    copy.write_bytes(text.encode("utf-16"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_calibration(copy)


def test_pose2sims_file_agrees_with_the_qualisys_one(data, footage):
    known = [from_settings(c, "map")[1].world_from_camera for c in footage.cameras.values()]
    found = poses_of(data / "data/video/pose2sim_single/Calib.toml", footage.cameras)
    assert np.allclose(found, known, atol=1e-3)


def test_kalibrs_three_kinds_of_transform_agree(data, tmp_path):
    text = (data / "data/formats/kalibr/rs_t265_imucam_chain.yaml").read_text()
    (tmp_path / "chain.yaml").write_text(text.replace("T_cam_imu", "unused"))
    for path, baseline in (
        (data / "data/formats/kalibr/rs_t265_imucam_chain.yaml", 0.0627),
        (tmp_path / "chain.yaml", 0.0627),
        (data / "data/formats/kalibr/euroc_mav_imucam_chain.yaml", 0.110),
    ):
        assert not len(poses_of(path, ["cam0", "cam1"]))  # the rig may move
        left, right = poses_of(path, ["cam0", "cam1"], up="cameras")
        assert np.allclose((np.linalg.inv(left) @ right)[:3, 3], [baseline, 0, 0], atol=1e-3)
        assert np.allclose(left[2, :3], [0, -1, 0], atol=0.02)


def test_anipose_in_millimetres_from_its_first_camera(tmp_path):
    true = ring()
    stated = np.linalg.inv(true[0]) @ true
    stated[:, :3, 3] *= 1000
    path, names = anipose(tmp_path / "a.toml", stated), ["t-camA", "t-camB", "t-camC"]
    with pytest.raises(InputError, match="--units"):
        poses_of(path, names)
    with pytest.raises(InputError, match="--up"):
        poses_of(path, names, units="mm")
    found = poses_of(path, names, units="MM", up="cameras")
    assert np.allclose(np.linalg.inv(found[0]) @ found, np.linalg.inv(true[0]) @ true)
    assert np.allclose(found[:, 2, :3], true[:, 2, :3], atol=0.02)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_world_whose_z_is_not_up_is_never_taken_for_one(count):
    for roll in (0, 0.4, np.pi / 2 * (count > 1)):  # one camera on its side is in doubt
        assert np.allclose(levelled(ring(count, roll=roll), "", ""), ring(count, roll=roll))
    for up, angle in (("y", -90), ("-y", 90), ("-z", 180)):
        turn = rigid(Rotation.from_euler("x", angle, degrees=True).as_matrix(), np.zeros(3))
        assert np.allclose(levelled(turn @ ring(count), "", up), ring(count))
        with pytest.raises(InputError, match="--up"):
            levelled(turn @ ring(count), "", "")


def test_cameras_are_paired_by_name_and_never_by_luck(tmp_path):
    path = anipose(tmp_path / "a.toml", ring(), ["cam_01", "cam_02", "int_cam10_img"])
    assert np.allclose(poses_of(path, ["port_10", "CAM02", "cam1_json"]), ring()[::-1])
    for names in (["left"], ["cam0"], ["cam1", "cam01"]):
        with pytest.raises(InputError, match=r"--cameras.*cam_01, cam_02"):
            poses_of(path, names)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "cam0: {camera_model: omni, distortion_model: radtan}", "omni-radtan is not"),
        ("a.yaml", "camera_matrix: {data: [1]}\nimage_with: 5", "'image_with' a typo"),
        ("a.yaml", "cameras: {}", "no calibrated camera"),
        ("a.yaml", "a: &a [*a]", "limit"),
        ("a.toml", "[a]\nsize = [9, 9]\nmatrix = [1, 2]", "camera 'a': matrix needs 9"),
        ("a.toml", "a = ", "bad TOML"),
        ("a.xml", "", "must end in"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_calibration(tmp_path / name)
