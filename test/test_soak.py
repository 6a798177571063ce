import runpy

from support import REPOSITORY


def test_nothing_is_kept_of_people_and_cameras_that_have_gone():
    """Four minutes of the hour that the benchmark runs."""
    script = runpy.run_path(str(REPOSITORY / "benchmarks/soak.py"))
    *_, before, last = script["soak"](script["Node"](), script["ticks_of"](240, rate=10), 3, 80)
    assert last.tracks - before.tracks > 80
    assert last.objects - before.objects < 1000
    assert last.tf_frames - last.camera_names <= 1.1 * (before.tf_frames - before.camera_names)
