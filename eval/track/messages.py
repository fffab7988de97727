"""ROS's Image, CompressedImage and CameraInfo messages, as arrays and calibrations."""

import io
import re
import struct
from typing import Any

import cv2
import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.lens import Calibration
from zs6d_bop.io.camera_fields import calibration_of
from zs6d_bop.io.camera_keys import find_cameras
from zs6d_bop.io.documents import Pairs
from zs6d_bop.io.images import as_rgb, opened, to_eight_bits

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"

# Each encoding's type of number, its channels, and OpenCV's conversion to RGB. Bare 8UC3 is BGR, as OpenCV made it.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "mono8": ("u1", 1, None),
    "8uc1": ("u1", 1, None),
    "mono16": ("u2", 1, None),
    "16uc1": ("u2", 1, None),
    "32fc1": ("f4", 1, None),
    "64fc1": ("f8", 1, None),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc4": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
}
for _bits, _number in (("8", "u1"), ("16", "u2")):
    _ENCODINGS |= {
        f"rgb{_bits}": (_number, 3, None),
        f"rgba{_bits}": (_number, 4, None),
        f"bgr{_bits}": (_number, 3, cv2.COLOR_BGR2RGB),
        f"bgra{_bits}": (_number, 4, cv2.COLOR_BGRA2RGB),
        f"bayer_rggb{_bits}": (_number, 1, cv2.COLOR_BayerRGGB2RGB),
        f"bayer_bggr{_bits}": (_number, 1, cv2.COLOR_BayerBGGR2RGB),
        f"bayer_gbrg{_bits}": (_number, 1, cv2.COLOR_BayerGBRG2RGB),
        f"bayer_grbg{_bits}": (_number, 1, cv2.COLOR_BayerGRBG2RGB),
    }
_DEPTH_ENCODINGS = ("16uc1", "32fc1", "64fc1")
_PNG_MARK = b"\x89PNG"
_DEPTH_HEADER = struct.Struct("<iff")  # of compressedDepth: a format's number, and A and B of depth = A / (value - B)


def seconds_of(message: Any, recorded: int) -> float:
    """Its header's stamp or, if the driver set none, when it was recorded (ns)."""
    stamp = message.header.stamp
    return (stamp.sec + stamp.nanosec / 1e9) or recorded / 1e9


def is_depth(message: Any, topic: str) -> bool:
    """Infrared and grey cameras have 16 bits too, and then the topic's name decides."""
    encoding = _encoding(message)
    if encoding == "16uc1" and re.search(r"(?<![a-z])(ir|infra\w*)(?![a-z])", topic.lower()):
        return False
    if encoding in _DEPTH_ENCODINGS or "compresseddepth" in getattr(message, "format", "").lower():
        return True
    return encoding in ("mono16", "png") and "depth" in topic.lower()


def colour_of(message: Any) -> np.ndarray:
    """RGB, RGBA or grey, with 8 bits."""
    encoding = _encoding(message)
    if hasattr(message, "format"):
        with opened(io.BytesIO(message.data)) as image:
            pixels = as_rgb(image)
        if "compressed rgb" in message.format.lower():  # OpenCV took these for BGR when it wrote them
            return pixels[..., ::-1]
        if not encoding.startswith("bayer") or encoding not in _ENCODINGS:
            return pixels
        pixels = pixels[..., 0]
    else:
        pixels = _raw_pixels(message)
    if (conversion := _ENCODINGS[encoding][2]) is not None:
        pixels = cv2.cvtColor(pixels, conversion)
    return to_eight_bits(pixels) if pixels.dtype == np.uint16 else pixels


def depth_of(message: Any) -> tuple[np.ndarray, float]:
    """The sensor's values, and the mm for each unit: by ROS's convention, integers are mm and floats are metres."""
    values = _compressed_depth(message) if hasattr(message, "format") else _raw_pixels(message)
    return values, 1000.0 if values.dtype.kind == "f" else 1.0


def calibration_in(info: Any, rectified: bool) -> Calibration:
    """For the raw image, or for the `rectified` one, which has the intrinsics of P and no distortion."""
    K, D, P = (np.array(getattr(info, name if hasattr(info, name) else name.lower())) for name in "KDP")  # ROS 1, or 2
    if not K.any():
        raise InputError("the camera was not calibrated when it was recorded; give --camera")
    if rectified and P.any():
        K, D = P.reshape(3, 4)[:, :3], np.zeros(0)
    region = [(name, getattr(info.roi, name)) for name in ("x_offset", "y_offset", "width", "height")]
    fields = [("K", K.ravel().tolist()), ("roi", Pairs(region))]
    fields += [(name, getattr(info, name)) for name in ("binning_x", "binning_y")]
    if info.width and info.height:
        fields += [("width", info.width), ("height", info.height)]
    if D.any():
        fields += [("D", D.tolist()), ("distortion_model", info.distortion_model or "plumb_bob")]
    (camera,) = find_cameras(Pairs(fields)).values()
    return calibration_of(camera)


def _encoding(message: Any) -> str:
    """A compressed image's format reads "rgb8; jpeg compressed bgr8", or just "jpeg"."""
    return (message.format.partition(";")[0] if hasattr(message, "format") else message.encoding).strip().lower()


def _raw_pixels(message: Any) -> np.ndarray:
    if _encoding(message) not in _ENCODINGS:
        raise InputError(f"the encoding {message.encoding[:40]!r} is not read; RGB, BGR, mono, Bayer and YUV 4:2:2 are")
    number, channels, _ = _ENCODINGS[_encoding(message)]
    dtype = np.dtype((">" if message.is_bigendian else "<") + number)
    height, width = message.height, message.width
    used = width * channels * dtype.itemsize  # bytes of each row, which may be padded
    step = len(message.data) // max(height, 1)
    if not 0 < used <= step or not height or (channels == 2 and width % 2):
        raise InputError(f"its {len(message.data)} bytes are no {width}x{height} image in {message.encoding}")
    step = message.step if used <= message.step <= step else step  # some programs count it in pixels
    rows = np.ascontiguousarray(message.data[: height * step].reshape(height, step)[:, :used])
    pixels = rows.view(dtype).astype(number, copy=False)
    return pixels if channels == 1 else pixels.reshape(height, width, channels)


def _compressed_depth(message: Any) -> np.ndarray:
    data = message.data.tobytes()
    if "rvl" in message.format.lower():
        raise InputError("depth compressed as RVL is not read; republish it raw, or with the PNG format")
    has_header = data[_DEPTH_HEADER.size :].startswith(_PNG_MARK)
    with opened(io.BytesIO(data[_DEPTH_HEADER.size :] if has_header else data)) as image:
        values = np.asarray(image)
    if not has_header or _encoding(message) != "32fc1":
        return values
    _, a, b = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, a / (values.astype(np.float32) - b), 0)
