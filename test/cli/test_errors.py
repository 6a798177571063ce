import pytest
import torch

from mdvpose_ros.cli.main import main

TOPIC = "cameras: {a: {topic: /a}}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cameras: {a: {vidoe: a.mp4}}", "cameras.a: unknown key 'vidoe'; did you mean 'video'?"),
        ("camera: {a: {topic: /a}}", "did you mean 'cameras'?"),
        ("cameras: {a: {video: gone.mp4}}", "camera a: video not found"),
        ("cameras: {a: {video: rig.yaml}}", "not a video"),
        ("cameras: {a: {webcam: /dev/null}}", "cannot be opened"),
        ("cameras: {a: {topic: /a, video: a.mp4}}", "exactly one of"),
        ("cameras: {a: {topic: /a}, a: {topic: /b}}", "repeats 'a'"),
        ("cameras: {a/b: {topic: /a}}", "'a/b' is not a name"),
        ("cameras: {a: {topic: $(boom)}}", "not a topic name"),
        ("cameras: {a: {topic: /a, K: [1, 2]}}", "K needs 9 numbers"),
        ("cameras: {a: {topic: /a, position: [1, 2, 3]}}", "needs rpy_degrees"),
        ("cameras:\n\ta: 1", "bad YAML"),
        ("", "expected keys"),
        (TOPIC + "rate: fast", "rate: Input should be a valid number"),
        (TOPIC + "device: gpu", "'gpu' is not auto, cpu"),
        (TOPIC + "weights: gone.safetensors", "weights not found"),
        (TOPIC + "model_folder: .", "is missing"),
        (TOPIC + "speed: 2", "speed must be 1"),
        pytest.param(
            TOPIC + "device: cuda",
            "device cuda was asked for",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_a_bad_rig_stops_with_one_line(tmp_path, capfd, text, cause):
    (tmp_path / "rig.yaml").write_text(text)
    assert main(["plan", str(tmp_path / "rig.yaml")]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
