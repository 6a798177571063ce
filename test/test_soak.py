import runpy

from support import REPOSITORY


def test_nothing_is_kept_of_people_and_cameras_that_have_gone():
    """Four minutes of the hour that the benchmark runs."""
    soak = runpy.run_path(str(REPOSITORY / "benchmarks/soak.py"))["soak"]
    *_, before, last = soak(240, 3, rate=10)
    assert last.tracks - before.tracks > 80
    assert last.objects - before.objects < 1000
    assert last.tf_frames - last.camera_names <= 1.1 * (before.tf_frames - before.camera_names)
