import numpy as np
import pytest

from mdvpose_ros.io.video import Video, write_video


def test_gives_the_newest_frame_once_with_its_own_time(tmp_path):
    write_video(tmp_path / "a.mp4", (np.full((48, 64, 3), 5 * i, np.uint8) for i in range(50)), 10)
    with Video(tmp_path / "a.mp4") as video:
        assert (video.size, video.duration) == ((64, 48), pytest.approx(5))
        for asked, moment in ((0, 0), (0.37, 0.3), (3.5, 3.5), (4.95, 4.9)):
            stated, image = video.newest(asked)
            assert stated == pytest.approx(moment) and abs(image.mean() - 50 * moment) < 4
            assert video.newest(asked) is None
        assert video.ended
        video.rewind()
        assert video.newest(0)[0] == 0
