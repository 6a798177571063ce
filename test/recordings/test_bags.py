import subprocess
import sys

import numpy as np
import pytest
import yaml
from recording_bags import image, info, keypoint_records, tf, write_bag
from support import one_walker, run

from mdvpose_ros import api
from mdvpose_ros.cli.main import main
from mdvpose_ros.frame import SECOND
from mdvpose_ros.geometry.rotations import BODY_FROM_OPTICAL, rigid
from mdvpose_ros.recordings.inputs import Inputs
from mdvpose_ros.recordings.request import Request

T, K = 1_700_000_000 * SECOND, [[80, 0, 32], [0, 80, 24], [0, 0, 1]]
PIXELS = np.full((48, 64, 3), (10, 20, 30), np.uint8)


@pytest.fixture
def arrivals(rng):
    return one_walker("pose", "pose", seconds=1).record(rng)


@pytest.fixture
def car(tmp_path):
    """It drives at 10 m/s in `odom`, with tf that comes after its images, and much else."""
    records = [(T, "/tf_static", tf("base", "lens", 0, rigid(BODY_FROM_OPTICAL, [1, 0, 2])))]
    for step in range(6):
        now = T + step * SECOND // 10
        seen = now + SECOND // 20
        records += [
            (now + SECOND // 25, "/tf", tf("odom", "base", now, rigid(np.eye(3), [step, 0, 0]))),
            (seen, "/car/front/image_raw", image(PIXELS + 9 * step, seen, "lens")),
            (
                seen,
                "/car/front/image_raw/compressed",
                image(PIXELS + 9 * step, seen, "lens", "jpeg"),
            ),
            (seen, "/car/front/image_rect", image(PIXELS + 9 * step, seen, "lens")),
            (seen, "/car/depth/image_raw", image(np.zeros((4, 4), "u2"), seen, "lens", "16UC1")),
            (seen, "/mdvpose/front/overlay", image(PIXELS + 9 * step, seen, "lens")),
            (seen, "/rear/compressed", image(PIXELS + 9 * step, seen, "", "jpeg")),
            (seen + 1, "/car/lens_info", info(K, (64, 48), seen, "lens")),
        ]
    return write_bag(tmp_path / "car", [*records, (seen + 2, "/rear/compressed", b"\0\1\0\0junk")])


def shots(*paths, **options):
    request = Request(paths, options)
    with Inputs(request) as inputs:
        return [shot for shot, _ in inputs.sources[0]], "\n".join(request.notes)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_keypoints_in_a_folder_or_a_lone_file(tmp_path, arrivals, storage):
    bag = write_bag(tmp_path / "a.bag", keypoint_records(arrivals), storage)
    expected = run(arrivals)[20].people[0].joints
    for path in (bag, *(each for each in bag.iterdir() if each.suffix != ".yaml")):
        assert np.allclose(
            list(api.process(path, device="cpu"))[20].people[0].joints, expected, atol=1e-3
        )


def test_a_simulation_recorded_in_wall_time(tmp_path, arrivals):
    slow = [(frame, 3 * time - 2 * arrivals[0][1] + 500 * SECOND) for frame, time in arrivals]
    scenes = list(api.process(write_bag(tmp_path / "bag", keypoint_records(slow))))
    assert abs(len(scenes) - 30) < 3 and len(scenes[20].people[0].views) == 2


def test_each_camera_is_found_once_with_its_lens_and_moving_pose(car):
    found, notes = shots(car)
    assert [shot.camera for shot in found] == ["car_front", "rear"] * 6
    front = found[::2]
    assert front[0].image[0, 0].tolist() == [30, 20, 10] and not found[1].intrinsics
    assert all(shot.intrinsics.matrix.tolist() == K for shot in front)
    assert np.allclose([s.pose.world_from_camera[0, 3] for s in front[:5]], np.arange(5) + 1.5)
    assert front[0].pose.world == "odom" and front[5].pose is None
    for cause in ("depth image", "camera of /car/front/image_raw", "older than", "not a whole"):
        assert cause in notes


def test_init_writes_a_rig_that_reads_the_bag_the_same(car, tmp_path, capsys):
    rig = tmp_path / "rig.yaml"
    assert main(["init", str(car), "-o", str(rig)]) == 0
    assert yaml.safe_load(rig.read_text()) == {
        "cameras": {
            "car_front": {"topic": "/car/front/image_raw", "camera_info": "/car/lens_info"},
            "rear": {"topic": "/rear/compressed"},
        },
        "world_frame": "odom",
    }
    assert "camera rear: no intrinsics" in capsys.readouterr().err
    rig.write_text(text := rig.read_text().replace("car_front", "mine"))
    assert main(["init", str(car), "-o", str(rig)]) == 1 and rig.read_text() == text
    first = shots(car, rig)[0][0]
    assert (first.camera, first.pose.world) == ("mine", "odom")
    assert {s.camera for s in shots(car, topics="rear/compressed", cameras="b")[0]} == {"b"}


def test_the_sample_bag_is_processed_with_no_ros_to_be_had(data, tmp_path):
    code = "import sys; from mdvpose_ros.cli.main import main;"
    code += "sys.modules.update(dict.fromkeys(['rclpy', 'cv_bridge', 'sensor_msgs', 'std_msgs']));"
    command = ["process", data / "data/formats/rosbag2/images.bag", "-o", tmp_path / "a.mcap"]
    result = subprocess.run(
        [sys.executable, "-c", code + "sys.exit(main())", *command], capture_output=True, text=True
    )
    assert result.returncode == 0 and " frames, 0 tracks" in result.stderr, result.stderr


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_that_was_cut_off_leaves_no_output(tmp_path, arrivals, capsys, storage):
    bag = write_bag(tmp_path / "bag", keypoint_records(arrivals), storage)
    (file,) = bag.glob("bag*")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    assert main(["process", str(bag), "-o", str(tmp_path / "out.csv")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "cut off" in line and list(tmp_path.iterdir()) == [bag]


def test_a_bag_with_nothing_to_use_says_what_it_has(tmp_path, capsys):
    bag = write_bag(tmp_path / "bag", [(T, "/tf", tf("a", "b", T, np.eye(4)))])
    assert main(["process", str(bag), "-o", str(tmp_path / "out.csv")]) == 1
    assert "no images or keypoints to use: it has /tf" in capsys.readouterr().err
