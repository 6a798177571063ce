from collections import Counter

import cv2
import numpy as np
import pytest
from support import run

from mdvpose_ros.calibration.sources import from_settings
from mdvpose_ros.detect.models import files, load_detector
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import Frame
from mdvpose_ros.io.video import Video
from mdvpose_ros.settings import DetectorSettings
from mdvpose_ros.sim.stage import EPOCH
from mdvpose_ros.skeleton import to_coco


def first_image(camera):
    with Video(camera.video) as video:
        return cv2.cvtColor(video.newest(0)[1], cv2.COLOR_BGR2RGB)


def test_the_four_demo_cameras_agree_on_where_the_joints_are(footage):
    crossings, origins = [], []
    for camera in footage.cameras.values():
        image = first_image(camera)
        (person,) = to_coco(load_detector(DetectorSettings(), 1)(image, 0), "blazepose33")
        lens, pose = from_settings(camera, "map")
        rays = lens.resized(camera.size, image.shape[1::-1]).rays(person[5:, :2])
        rays = rays @ pose.world_from_camera[:3, :3].T
        crossings.append(np.eye(3) - rays[:, :, None] * rays[:, None])
        origins.append(pose.world_from_camera[None, :3, 3:])
    crossings, origins = np.array(crossings), np.array(origins)
    joints = np.linalg.solve(crossings.sum(0), (crossings @ origins).sum(0))
    assert np.median(np.linalg.norm(crossings @ (joints - origins), axis=2)) < 0.05


def test_follows_two_people_without_doubling_them_and_lets_go(footage):
    image, detector = first_image(footage.cameras["cam03"]), load_detector(DetectorSettings())
    pair = np.hstack([image, image[:, ::-1]])
    assert [len(detector(pair, i * 10**8)) for i in range(12)][-2:] == [2, 2]
    assert detector(np.full_like(pair, 90), 2 * 10**9).shape == (0, 33, 3)


def test_a_model_folder_is_checked(tmp_path):
    assert files("blazepose", str(files("blazepose")[0].parent)) == files("blazepose")
    with pytest.raises(InputError, match=r"pose_detection\.tflite is missing"):
        load_detector(DetectorSettings(model_folder=str(tmp_path)))
    (tmp_path / "pose_detection.tflite").write_text("no")
    with pytest.raises(InputError, match="is not the file"):
        load_detector(DetectorSettings(model_folder=str(tmp_path)))


def test_the_two_person_footage_gives_two_stable_tracks(data, footage):
    arrivals = []
    for name, camera in footage.cameras.items():
        (lens, pose), detector = from_settings(camera, "map"), load_detector(DetectorSettings())
        with Video(data / f"data/video/pose2sim_multi/{name}.mp4") as video:
            for index in range(0, 100, 2):
                people = detector(
                    cv2.cvtColor(video.newest((index + 0.5) / 60)[1], cv2.COLOR_BGR2RGB),
                    index * 10**9 // 60,
                )
                stamp = EPOCH + index * 10**9 // 60
                arrivals.append(
                    (Frame(name, stamp, video.size, detector.layout, people, lens, pose), stamp)
                )
    scenes = run(sorted(arrivals, key=lambda pair: pair[1]))
    ticks = sorted(Counter(person.id for scene in scenes for person in scene.people).values())
    assert len(ticks) in (2, 3) and ticks[-2] > 0.8 * len(scenes), ticks
    assert sorted(len(person.views) for person in scenes[-3].people)[-2] >= 2


def test_follows_a_small_person_through_a_sudden_pan(footage):
    small = cv2.resize(
        first_image(footage.cameras["cam03"]), None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA
    )
    backdrop = cv2.resize(
        np.random.default_rng(0).integers(60, 160, (18, 40, 3), np.uint8), (1280, 576)
    )
    backdrop[200 : 200 + len(small), 500 : 500 + small.shape[1]] = small
    detector = load_detector(DetectorSettings())
    before = [detector(backdrop[:, 200:968].copy(), i * 10**8) for i in range(30)][-1]
    after = detector(backdrop[:, 300:1068].copy(), 30 * 10**8)
    assert len(before) == len(after) == 1
    assert np.allclose(np.median(before - after, 1)[0, :2], (100, 0), atol=4)
