"""Ski-Pose, Human3.6M and EgoBody are read from small files made here, in their layouts."""

import json
import os
import pickle

import h5py
import numpy as np
import pytest
from support import cameras, distance, one_walker, stroller

from mdvpose_ros import skeleton
from mdvpose_ros.errors import InputError
from mdvpose_ros.io import streams
from mdvpose_ros.io.lines import write_lines
from mdvpose_ros.lift import weights
from mdvpose_ros.train import datasets, metrics
from mdvpose_ros.train.config import Data
from mdvpose_ros.train.filming import Sampling
from mdvpose_ros.train.readers import bvh

TIMES = np.arange(12) / 50
THEIRS = [*range(9), 17, *range(10, 17)]


def read(kind, path, **options):
    return datasets.read(Data(format=kind, path=str(path), **options))


def views():
    """The walker's 22 points in each of two cameras, and those cameras' poses."""
    poses = np.array([camera.path(TIMES)[0] for camera in cameras("pose", "pose")])
    return (stroller()(TIMES) - poses[:, None, None, :3, 3]) @ poses[:, None, :3, :3], poses


def check(take, points):
    """The labels are the walker's joints, and the shipped lifter finds them from the keypoints."""
    labelled = np.isfinite(take.joints).all((2, 3))
    joints, true = take.joints[labelled], points[labelled][:, :17]
    assert distance(joints - joints[:, :1], true - true[:, :1]) < 0.006
    assert (
        metrics.score(weights.load(), datasets.for_scoring([take], Sampling()))["p_mpjpe_mm"] < 60
    )


def test_ski_pose(tmp_path):
    points, _ = views()
    rows = [(cam, frame) for cam in (0, 1) for frame in range(4 * cam, 12)][::-1]
    poses = np.array([points[cam, frame, THEIRS] for cam, frame in rows])
    plane = poses[..., :2] / poses[..., 2:]
    for split in ("train", "test"):
        (tmp_path / split).mkdir()
        with h5py.File(tmp_path / split / "labels.h5", "w") as file:
            file["cam"], file["frame"] = np.array(rows, float).T + [[0], [100]]
            file["seq"] = np.full(len(rows), 103.0)
            file["2D"] = (0.5 + 2.5 * (plane - plane[:, :1])).reshape(-1, 34)
            file["3D"] = (poses - poses[:, :1]).reshape(-1, 51)
    (take,) = read("skipose", tmp_path, rate=50)["test"]
    assert take.name == "test/seq_103" and not take.keypoints[1, :4].any()
    assert np.allclose(take.h36m[0, :, 0], [128, 128, 1])
    check(take, points)
    with pytest.raises(InputError, match=r"data\.rate"):
        read("skipose", tmp_path)


@pytest.mark.parametrize("protocol", [4, 5])
def test_human36m(tmp_path, protocol):
    points, _ = views()
    joints = points[:, :, THEIRS].reshape(-1, 17, 3)
    pixels = 1147 * joints[..., :2] / joints[..., 2:] + 500
    depth = (joints[..., 2:] / joints[:, :1, 2:] - 1) * 1147
    part = {
        "joint_2d": np.concatenate([pixels, 0 * depth], -1),
        "confidence": np.full((24, 17), 0.9),
        "joint3d_image": np.concatenate([pixels, depth], -1),
        "camera_name": np.repeat(["55011271", "58860488"], 12),
        "source": [f"s_11_act_02_subact_01_ca_0{cam}" for cam in (1, 2) for _ in range(12)],
    }
    content = {"train": part, "test": part | {"2.5d_factor": 1000 * joints[:, 0, 2] / 1147}}
    (tmp_path / "h36m_sh_conf_cam_source_final.pkl").write_bytes(pickle.dumps(content, protocol))
    splits = read("h36m", tmp_path)
    for (take,) in (splits["train"], splits["test"]):
        assert (take.name, take.rate) == ("s_11_act_02_subact_01", 50)
        check(take, points)


def test_the_human36m_pickle_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="refused"):
        read("h36m", tmp_path / "a.pkl")
    assert not (tmp_path / "sprung").exists()


def test_egobody(tmp_path):
    points, poses = views()
    files = {
        "data_splits.csv": "train,val,test\nrec_a,rec_b,\nrec_c,,\n",
        "calibrations/rec_b/cal_trans/kinect_11to12_color.json": json.dumps(
            {"trans": (np.linalg.inv(poses[0]) @ poses[1]).tolist()}
        ),
    }
    for view in ("master", "sub_1"):
        files[f"kinect_cam_params/kinect_{view}/Color.json"] = '{"f": [920, 920], "c": [960, 540]}'
    for name, text in (files | {"joints/rec_b/.keep": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    np.savez(tmp_path / "joints/rec_b/0.npz", frames=1500 + np.arange(12), joints=points[0, :, :17])
    (take,) = read("egobody", tmp_path)["validation"]
    assert np.allclose(take.joints, points[:, :, :17], atol=1e-5)
    check(take, points)


def test_arrays_with_an_index_and_without(tmp_path):
    joints = stroller()(TIMES)[:, :17]
    np.save(tmp_path / "y_up.npy", 100 * joints[..., [1, 2, 0]])
    (clip,) = read("arrays", tmp_path, rate=50, unit=0.01, up="y")["train"]
    assert np.allclose(clip.points, stroller()(TIMES), atol=1e-5)
    with pytest.raises(InputError, match=r"169 m tall; set `data\.unit`"):
        read("arrays", tmp_path, rate=50)
    (tmp_path / "y_up.npy").unlink()
    np.savez(tmp_path / "s.npz", a=joints, b=joints, c=joints)
    index = "\ufeffFile, Clip, FPS, Split\r\ns.npz,a,24,train\r\n,,,\r\ns.npz,b,12,Test\r\n"
    (tmp_path / "index.csv").write_text(index)
    with pytest.raises(InputError, match=r"s\.npz:c has no row"):
        read("arrays", tmp_path)
    (tmp_path / "index.csv").write_text(index + "s.npz,c,24,train")
    splits = read("arrays", tmp_path, validation=("*:[bc]",))
    assert [[(c.name, c.rate) for c in clips] for clips in splits.values()] == [
        [("s.npz:a", 24)],
        [("s.npz:c", 24)],
        [("s.npz:b", 12)],
    ]


def test_a_keypoint_stream_becomes_takes_of_matching_views(tmp_path, rng):
    arrivals = one_walker("nothing", "intrinsics", "nothing").record(rng)
    write_lines(tmp_path / "a.jsonl", (streams.keypoint_line(*pair) for pair in arrivals))
    (take,) = read("keypoints", tmp_path)["train"]
    assert take.joints is None and sorted(take.calibrated) == [False, False, True]
    assert take.keypoints.shape[1] > 50 and (take.keypoints[..., 2] > 0).mean() > 0.85


def bvh_text():
    def chain(names, offsets):
        if not names:
            return "End Site { OFFSET 0 10 0 }"
        inner = chain(names[1:], offsets[1:])
        return (
            f"JOINT {names[0]} {{ OFFSET {offsets[0]} CHANNELS 2 Yrotation Xrotation {inner} }}\n"
        )

    text = "HIERARCHY\nROOT Hips { OFFSET 0 0 0 CHANNELS 3 Xposition Yposition Zposition\n"
    for side, x in (("Left", 1), ("Right", -1)):
        text += chain(
            [side + n for n in ("UpLeg", "Leg", "Foot")], [f"{9 * x} 0 0", "0 -42 0", "0 -42 0"]
        )
        text += chain(
            [side + n for n in ("Arm", "ForeArm", "Hand")], [f"{18 * x} 50 0", "0 -30 0", "0 -26 0"]
        )
    text += chain(["Spine", "mixamorig:Head"], ["0 25 0", "0 39 0"])
    return (
        text
        + "}\nMOTION\nFrames: 2\nFrame Time: 0.04\n"
        + "0 " * 31
        + "\n0 0 100 90 -90 "
        + "0 " * 26
    )


def test_bvh_applies_channels_in_their_order():
    joints, rate = bvh.parse(bvh_text())
    assert rate == 25 and np.allclose(skeleton.height(joints), 1.7)
    assert np.allclose(joints[1, 0] - joints[0, 0], [1, 0, 0], atol=0.02)
    assert np.allclose(
        joints[1, 5] - joints[1, 4], [0, 0.42, 0], atol=0.01
    )  # lifted, then turned left
    with pytest.raises(InputError, match="2 frames of 31 channels, but 61 values"):
        bvh.parse(bvh_text()[:-2])
    with pytest.raises(InputError, match="l_wrist"):
        bvh.parse(bvh_text().replace("LeftHand", "Paw"))


def test_real_bvh_files(data):
    clips = read("bvh", data / "data/formats/bvh")["train"]
    assert [(len(clip.points), round(clip.rate)) for clip in clips] == [
        (183, 30),
        (120, 120),
        (149, 120),
    ]
    for clip in clips:
        joints = clip.points[len(clip.points) // 2]
        assert joints[10, 2] - joints[[3, 6], 2].min() == pytest.approx(1.55, abs=0.2)
        assert np.allclose(
            skeleton.bone_lengths(joints[:17])[[2, 3, 12, 13]], [0.42, 0.42, 0.3, 0.25], atol=0.09
        )
    for clip in (clips[0], clips[2]):  # these two go forward
        assert (
            np.dot(
                clip.points[-1, 0] - clip.points[-9, 0], clip.points[-1, 17] - clip.points[-1, 9]
            )
            > 0
        )
