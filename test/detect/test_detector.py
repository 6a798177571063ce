from collections import Counter

import cv2
import numpy as np
import pytest
from support import run

from mdvpose_ros.detect.detector import Detector
from mdvpose_ros.detect.models import blazepose_files
from mdvpose_ros.errors import InputError
from mdvpose_ros.frame import Frame
from mdvpose_ros.geometry.calibration import from_settings
from mdvpose_ros.io.video import Video
from mdvpose_ros.sim.stage import EPOCH
from mdvpose_ros.skeleton import to_coco


def first_image(camera):
    with Video(camera.video) as video:
        return cv2.cvtColor(video.newest(0)[1], cv2.COLOR_BGR2RGB)


def test_the_four_demo_cameras_agree_on_where_the_joints_are(footage):
    crossings, origins = [], []
    for camera in footage.cameras.values():
        image = first_image(camera)
        (person,) = to_coco(Detector(max_people=1)(image), "blazepose33")
        lens, pose = from_settings(camera, "map")
        rays = lens.resized(camera.size, image.shape[1::-1]).rays(person[5:, :2])
        rays = rays @ pose.world_from_camera[:3, :3].T
        crossings.append(np.eye(3) - rays[:, :, None] * rays[:, None])
        origins.append(pose.world_from_camera[None, :3, 3:])
    crossings, origins = np.array(crossings), np.array(origins)
    joints = np.linalg.solve(crossings.sum(0), (crossings @ origins).sum(0))
    assert np.median(np.linalg.norm(crossings @ (joints - origins), axis=2)) < 0.05


def test_follows_two_people_without_doubling_them_and_lets_go(footage):
    image, detector = first_image(footage.cameras["cam03"]), Detector()
    pair = np.hstack([image, image[:, ::-1]])
    assert [len(detector(pair)) for _ in range(12)][-2:] == [2, 2]
    assert detector(np.full_like(pair, 90)).shape == (0, 33, 3)


def test_a_model_folder_is_checked(tmp_path):
    assert blazepose_files(str(blazepose_files()[0].parent)) == blazepose_files()
    with pytest.raises(InputError, match=r"pose_detection\.tflite is missing"):
        Detector(str(tmp_path))
    (tmp_path / "pose_detection.tflite").write_text("no")
    with pytest.raises(InputError, match="is not the file"):
        Detector(str(tmp_path))


def test_the_two_person_footage_gives_two_stable_tracks(data, footage):
    arrivals = []
    for name, camera in footage.cameras.items():
        (lens, pose), detector = from_settings(camera, "map"), Detector()
        with Video(data / f"data/video/pose2sim_multi/{name}.mp4") as video:
            for index in range(0, 100, 2):
                people = detector(
                    cv2.cvtColor(video.newest((index + 0.5) / 60)[1], cv2.COLOR_BGR2RGB)
                )
                stamp = EPOCH + index * 10**9 // 60
                arrivals.append(
                    (Frame(name, stamp, video.size, detector.layout, people, lens, pose), stamp)
                )
    scenes = run(sorted(arrivals, key=lambda pair: pair[1]))
    ticks = sorted(Counter(person.id for scene in scenes for person in scene.people).values())
    assert len(ticks) in (2, 3) and ticks[-2] > 0.8 * len(scenes), ticks
    assert sorted(len(person.views) for person in scenes[-3].people)[-2] >= 2
