"""From `Image` and `CompressedImage` messages to RGB."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.errors import InputError

MAX_PIXELS = 64_000_000
# Not every cv_bridge converts YUV and Bayer. Bytes for each pixel of a row, and OpenCV's code:
YUV = {"yuv422": (2, cv2.COLOR_YUV2RGB_UYVY), "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2)}
YUV |= {"uyvy": YUV["yuv422"], "yuyv": YUV["yuv422_yuy2"]}
YUV |= {"nv21": (1, cv2.COLOR_YUV2RGB_NV21), "nv12": (1, cv2.COLOR_YUV2RGB_NV12)}
# OpenCV names Bayer patterns from the second row and column.
BAYER = {"bayer_rggb": cv2.COLOR_BayerBG2RGB, "bayer_bggr": cv2.COLOR_BayerRG2RGB}
BAYER |= {"bayer_gbrg": cv2.COLOR_BayerGR2RGB, "bayer_grbg": cv2.COLOR_BayerGB2RGB}
CHANNELS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "mono": 1}
CHANNELS |= dict.fromkeys(BAYER, 1)
TO_RGB = {"bgr8": cv2.COLOR_BGR2RGB, "rgba8": cv2.COLOR_RGBA2RGB, "bgra8": cv2.COLOR_BGRA2RGB}
TO_RGB |= {"mono8": cv2.COLOR_GRAY2RGB}


def _with_opencv(pixels: Array, encoding: str) -> Array:
    return cv2.cvtColor(pixels, TO_RGB[encoding])


def to_rgb(message: Any, convert: Callable[[Array, str], Array] = _with_opencv) -> Array:
    """`convert` takes pixels (H, W, C) and their encoding, which is one of `TO_RGB`."""
    if hasattr(message, "format"):
        return _decompress(message)
    encoding, height, width = message.encoding[:32], message.height, message.width
    if re.fullmatch(r"(16U|16S|32F|64F)C1", encoding):
        raise InputError(
            f"encoding {encoding} is a depth image; give the camera's colour or mono topic"
        )
    if not 0 < height * width <= MAX_PIXELS:
        raise InputError(f"the image is empty, or has over {MAX_PIXELS} pixels")
    if encoding in YUV:
        size, code = YUV[encoding]
        if width % 2 or (size == 1 and height % 2):
            raise InputError(f"a {encoding} image needs an even size")
        rows = _rows(message, height if size == 2 else height * 3 // 2, width * size)
        return cv2.cvtColor(rows.reshape(len(rows), width, size), code)
    if encoding == "nv24":  # a plane of luma, then one of interleaved chroma
        planes = _rows(message, 3 * height, message.step)
        chroma = planes[height:].reshape(height, -1)[:, : 2 * width].reshape(height, width, 2)
        return cv2.cvtColor(np.dstack([planes[:height, :width], chroma]), cv2.COLOR_YUV2RGB)
    named = re.fullmatch(r"(\D+)(8|16)", encoding)
    if not named or named[1] not in CHANNELS:
        raise InputError(
            f"encoding {encoding!r} is unknown or has no channel order; use rgb8 or bgr8"
        )
    pixels = _rows(message, height, width * CHANNELS[named[1]] * int(named[2]) // 8)
    if named[2] == "16":
        pixels = _eight_bits(pixels.view(">u2" if message.is_bigendian else "<u2"))
    if named[1] in BAYER:
        return cv2.cvtColor(pixels, BAYER[named[1]])
    pixels = pixels.reshape(height, width, -1)
    return pixels if named[1] == "rgb" else convert(pixels, f"{named[1]}8")


def _rows(message: Any, count: int, length: int) -> Array:
    """`count` rows of `length` bytes, without padding, which some versions of cv_bridge misread."""
    if not message.width <= length <= message.step or len(message.data) != message.step * count:
        raise InputError("the image's data do not fit its height, width and step")
    return np.ascontiguousarray(
        np.frombuffer(message.data, np.uint8).reshape(count, -1)[:, :length]
    )


def _eight_bits(pixels: Array) -> Array:
    """Cameras put 10, 12 or 14 bits in 16, so the highest bit in use sets the scale."""
    return (pixels >> max(int(pixels.max()).bit_length() - 8, 0)).astype(np.uint8)


def _decompress(message: Any) -> Array:
    if re.search("compressedDepth|^(16U|32F)C1", message.format):
        raise InputError("this is a compressed depth image; give the camera's colour or mono topic")
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        pixels = cv2.imdecode(np.frombuffer(message.data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.dtype.kind != "u" or pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise InputError("the compressed image is broken, too large, or neither JPEG nor PNG")
    pixels = _eight_bits(pixels) if pixels.itemsize > 1 else pixels
    if pixels.ndim == 2 and (order := message.format[:10]) in BAYER:  # compressed as it is
        return cv2.cvtColor(pixels, BAYER[order])
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB if pixels.ndim == 2 else cv2.COLOR_BGR2RGB)
