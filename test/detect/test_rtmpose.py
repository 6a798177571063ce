"""The real weights cannot be assumed, so small graphs with their tensors stand in."""

import functools
import http.server
import io
import threading
import zipfile

import cv2
import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from mdvpose_ros.cli.main import main
from mdvpose_ros.detect import models
from mdvpose_ros.detect.rtmpose import RtmEstimator, YoloxFinder
from mdvpose_ros.detect.stages import CLEAR, Crop
from mdvpose_ros.errors import InputError
from mdvpose_ros.settings import DetectorSettings

# One box around whatever is red, if the input is BGR.
YOLOX = """
finder (float[1, 3, 416, 416] input) => (float[1, 1, 5] dets)
<int64 two = {2}, float limit = {150}, int64[2] not_x = {0, 1}, int64[2] not_y = {0, 2},
 int64[3] shape = {1, 1, 5}> {
    red = Gather<axis = 1>(input, two)
    bright = Greater(red, limit)
    mask = Cast<to = 1>(bright)
    xs = ReduceMax<keepdims = 0>(mask, not_x)
    ys = ReduceMax<keepdims = 0>(mask, not_y)
    x0 = ArgMax(xs)
    y0 = ArgMax(ys)
    x1 = ArgMax<select_last_index = 1>(xs)
    y1 = ArgMax<select_last_index = 1>(ys)
    corners = Concat<axis = 0>(x0, y0, x1, y1)
    box = Cast<to = 1>(corners)
    score = ReduceMax(xs)
    row = Concat<axis = 0>(box, score)
    dets = Reshape(row, shape)
}
"""
# Joint j is wherever green is nearest to its own level, if the input is normalised RGB.
LEVELS = 40 + 12 * np.arange(17)
RTMPOSE = """
estimator (float[BATCH, 3, 256, 192] input)
    => (float[BATCH, 17, 384] simcc_x, float[BATCH, 17, 512] simcc_y)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] y = {2}, int64[1] x = {3},
 float[3] twice = {1, 1, 2},
 float[17, 1, 1] levels = {LEVELS}, float peak = {0.5}, float sharp = {8}> {
    red = Gather<axis = 1>(input, zero)
    green = Gather<axis = 1>(input, one)
    apart = Sub(green, levels)
    size = Abs(apart)
    miss = Mul(size, sharp)
    lit = Mul(red, peak)
    fit = Sub(lit, miss)
    heat = Relu(fit)
    wide = AveragePool<kernel_shape = [13, 13], pads = [6, 6, 6, 6]>(heat)
    xs = ReduceMax<keepdims = 0>(wide, y)
    ys = ReduceMax<keepdims = 0>(wide, x)
    simcc_x = Resize<mode = "linear", coordinate_transformation_mode = "asymmetric">(xs, , twice)
    simcc_y = Resize<mode = "linear", coordinate_transformation_mode = "asymmetric">(ys, , twice)
}
""".replace("LEVELS", ", ".join(map(str, (LEVELS - 116.28) / 57.12)))


def graph(text, batch="N"):
    header = '<ir_version: 8, opset_import: ["" : 18]>'
    return onnx.parser.parse_model(header + text.replace("BATCH", batch)).SerializeToString()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "yolox.onnx").write_bytes(graph(YOLOX))
    (tmp_path / "rtmpose.onnx").write_bytes(graph(RTMPOSE))
    return tmp_path


def figure(x=300, y=100):
    """An RGB image of 17 red spots, each with its own green, and where they are."""
    image, points = (
        np.zeros((480, 640, 3), np.uint8),
        np.array([(x + 30 * (j % 3), y + 35 * (j // 3)) for j in range(17)]),
    )
    for point, level in zip(points.tolist(), LEVELS.tolist(), strict=True):
        cv2.circle(image, point, 6, (255, level, 0), -1)
    return image, points


def test_finds_and_follows_and_an_empty_scene_gives_nobody(folder):
    detector = models.load_detector(DetectorSettings(model="rtmpose-s", model_folder=str(folder)))
    for step in range(4):
        image, points = figure(300 + 6 * step)
        (person,) = detector(image, step * 10**8)
        assert np.abs(person[:, :2] - points).max() < 2
        assert (person[:, 2] > 0.5).all() and (person[:, 2] <= CLEAR).all()
    assert detector(0 * image, 10**9).shape == (0, 17, 3)


def test_a_batch_gives_what_single_crops_do(folder):
    (folder / "single.onnx").write_bytes(graph(RTMPOSE, "1"))
    image, up = figure(100)[0] + figure(400, 200)[0], np.array([0, -130.0])
    crops = [Crop(np.array([130.0, 190]), up), Crop(np.array([430.0, 290]), up)]
    batched, single = (
        RtmEstimator(folder / name, "cpu").estimate(image, crops)
        for name in ("rtmpose.onnx", "single.onnx")
    )
    assert np.allclose([each.keypoints for each in batched], [each.keypoints for each in single])
    assert np.abs(batched[1].keypoints[:, :2] - figure(400, 200)[1]).max() < 2


def test_agrees_with_rtmlib(folder):
    rtmlib, image = pytest.importorskip("rtmlib"), figure()[0]
    (box,) = rtmlib.YOLOX(str(folder / "yolox.onnx"), (416, 416))(image[..., ::-1].copy())
    points, _ = rtmlib.RTMPose(str(folder / "rtmpose.onnx"))(
        image, [box]
    )  # it does not turn BGR to RGB
    crops = YoloxFinder(folder / "yolox.onnx", "cpu").find(
        image, Crop(np.array([320.0, 240]), np.array([0, -320.0]))
    )
    crops = [crop for crop, _ in crops]
    assert np.allclose(crops[0].centre, box.reshape(2, 2).mean(0), atol=1e-3)
    (found,) = RtmEstimator(folder / "rtmpose.onnx", "cpu").estimate(image, crops)
    assert np.allclose(found.keypoints[:, :2], points[0], atol=0.01)


@pytest.mark.parametrize("model", ["blazepose", "rtmpose-m"])
def test_cuda_never_falls_back(folder, model):
    if model != "blazepose" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("ONNX Runtime has CUDA here")
    with pytest.raises(InputError, match="cuda was asked for"):
        models.load_detector(
            DetectorSettings(model=model, model_folder=str(folder), model_device="cuda")
        )


class Maker(http.server.BaseHTTPRequestHandler):
    def __init__(self, cut, *arguments):
        self.cut = cut
        super().__init__(*arguments)

    def do_GET(self):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(
                "20230928/x/end2end.onnx", graph(YOLOX if "yolox" in self.path else RTMPOSE)
            )
        self.send_response(200)
        self.send_header("Content-Length", str(content.tell()))
        self.end_headers()
        self.wfile.write(content.getvalue()[: self.cut.pop() if self.cut else None])


def test_an_interrupted_download_leaves_nothing_and_a_second_succeeds(
    tmp_path, monkeypatch, capsys
):
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Maker, [300])) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(models, "OPENMMLAB", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MDVPOSE_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            assert main(["models", "rtmpose-s"]) == 1
            assert "could not download" in capsys.readouterr().err
            assert not [path for path in tmp_path.rglob("*") if path.is_file()]
            assert main(["models", "rtmpose-s"]) == 0
        finally:
            server.shutdown()
    capsys.readouterr()
    assert main(["models"]) == 0
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == [
        "not",
        "ready",
        "not",
    ]
    assert len(models.load_detector(DetectorSettings(model="rtmpose-s"))(figure()[0], 0)) == 1
