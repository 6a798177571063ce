import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image

from mdvpose_ros.errors import InputError
from mdvpose_ros.nodes.images import ImageDecoder

Y, X = np.mgrid[:48, :64]
RGB = np.dstack([60 + 3 * X, 200 - 2 * Y, 40 + X + Y]).astype(np.uint8)
RGBA = np.dstack([RGB, 0 * X + 255]).astype(np.uint8)


def mosaic(order):
    channel = np.reshape(["rgb".index(letter) for letter in order], (2, 2))[Y % 2, X % 2]
    return RGB[Y, X, channel]


def yuv_forms():
    planes = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420)
    luma, (u, v) = planes[:48], planes[48:].reshape(2, 24, 32)
    chroma = np.dstack([u, v]).reshape(24, 64)
    uyvy, yuyv = np.dstack([chroma.repeat(2, 0), luma]), np.dstack([luma, chroma.repeat(2, 0)])
    forms = {"yuv422": uyvy, "uyvy": uyvy, "yuv422_yuy2": yuyv, "yuyv": yuyv}
    return forms | {
        "nv12": np.vstack([luma, chroma]),
        "nv21": np.vstack([luma, np.dstack([v, u]).reshape(24, 64)]),
    }


EIGHT = {
    "rgb": RGB,
    "bgr": RGB[..., ::-1],
    "rgba": RGBA,
    "bgra": RGBA[..., [2, 1, 0, 3]],
    "mono": RGB[..., 0],
}
EIGHT |= {f"bayer_{order}": mosaic(order) for order in ("rggb", "bggr", "gbrg", "grbg")}
FORMS = {f"{name}8": pixels for name, pixels in EIGHT.items()} | yuv_forms()
FORMS |= {f"{name}16": pixels.astype("<u2") * 257 for name, pixels in EIGHT.items()}


def message(encoding, pixels, padding=0, **fields):
    rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    image = Image(encoding=encoding, height=48, width=64, step=rows.shape[1] + padding, **fields)
    image.data.frombytes(np.pad(rows, ((0, 0), (0, padding))).tobytes())
    return image


def assert_shows(image, expected=RGB):
    assert image.dtype == np.uint8 and np.abs(image.astype(int) - expected)[2:-2, 2:-2].max() <= 6


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", FORMS)
def test_each_encoding(encoding, padding):
    expected = RGB[..., [0, 0, 0]] if encoding.startswith("mono") else RGB
    assert_shows(ImageDecoder()(message(encoding, FORMS[encoding], padding)), expected)


def test_nv24_big_endian_and_twelve_bits():
    decode, yuv = ImageDecoder(), cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV)
    assert_shows(decode(message("nv24", np.vstack([yuv[..., 0], yuv[..., 1:].reshape(96, 64)]))))
    assert_shows(decode(message("rgb16", (RGB * np.uint16(256)).astype(">u2"), is_bigendian=1)))
    assert_shows(decode(message("rgb16", RGB.astype("<u2") * 16)))


@pytest.mark.parametrize(
    ("form", "suffix", "pixels"),
    [
        ("rgb8; jpeg compressed bgr8", ".jpg", RGB[..., ::-1]),
        ("png", ".png", FORMS["bgra16"]),
        *(
            (f"bayer_{o}8; png compressed ", ".png", mosaic(o))
            for o in ("rggb", "bggr", "gbrg", "grbg")
        ),
    ],
)
def test_compressed(form, suffix, pixels):
    image = CompressedImage(format=form, data=cv2.imencode(suffix, pixels)[1].tobytes())
    assert_shows(ImageDecoder()(image))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (message("16UC1", FORMS["mono16"]), "depth"),
        (message("32FC1", np.zeros((48, 64), np.float32)), "depth"),
        (CompressedImage(format="16UC1; compressedDepth png"), "depth"),
        (message("8UC3", RGB), "no channel order"),
        (message("rgb8", RGB[:40]), "do not fit"),
        (message("rgba8", RGB), "do not fit"),
        (Image(encoding="rgb8"), "empty"),
        (CompressedImage(format="jpeg"), "broken"),
        (CompressedImage(format="jpeg", data=b"\xff\xd8\xff"), "broken"),
    ],
)
def test_refusals_name_the_cause(image, cause):
    with pytest.raises(InputError, match=cause):
        ImageDecoder()(image)


def test_a_broken_cv_bridge_gets_one_line(tmp_path):
    """This one fails as a build for NumPy 1 does under NumPy 2."""
    (tmp_path / "cv_bridge.py").write_text(
        "import sys\nprint('A module that was compiled using NumPy 1.x\\n' * 9, file=sys.stderr)\n"
        "raise AttributeError('_ARRAY_API not found')"
    )
    code = f"import sys; sys.path[0] = {str(tmp_path)!r}; from mdvpose_ros.cli.main import main;"
    code += "sys.exit(main(['node', 'camera', '--ros-args', '-p', 'name:=a']))"
    result = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=60,
        env=os.environ | {"PYTHONSAFEPATH": ""},
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 78 and "pip install 'numpy<2'" in line
