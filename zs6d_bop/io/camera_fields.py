"""One camera's fields as a `Calibration`. Every field about the lens is used, or the camera is refused."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.camera import resized_intrinsics
from ..geometry.lens import Calibration
from .camera_keys import COEFFICIENTS, Field, is_zero, plain
from .documents import Pairs

# Kalibr calls a fisheye "pinhole" too, so an "ideal" name leaves the lens to the other fields.
_MODEL_NAMES = {
    "ideal": "pinhole simple_pinhole perspective rectified none camera color",
    "ordinary": "plumb_bob rational_polynomial radtan radial-tangential pinhole-radtan opencv full_opencv "
    "simple_radial radial brown brown_conrady modified_brown_conrady",
    "inverse": "inverse_brown_conrady",
    "fisheye": "fisheye equidistant equi pinhole-equi opencv_fisheye simple_radial_fisheye radial_fisheye "
    "kannala_brandt kannala_brandt4 KannalaBrandt8 kb4",
}
_MODELS = {plain(name): kind for kind, names in _MODEL_NAMES.items() for name in names.split()}
_MATLAB_KEYS = {"IntrinsicMatrix", "PrincipalPoint", "RadialDistortion", "TangentialDistortion"}
_LARGEST_TANGENTIAL = 0.01  # p1 and p2 of real lenses are a few thousandths at most


class _Values(dict[str, float]):
    """Named numbers. A file may give one twice, but not differently."""

    def add(self, names: Iterable[str], numbers: Iterable[float]) -> None:
        for name, number in zip(names, numbers):
            if not math.isclose(self.setdefault(name, float(number)), number, rel_tol=1e-3, abs_tol=1e-6):
                raise InputError(f"it gives {name} twice, as {self[name]:g} and as {number:g}")


def calibration_of(fields: list[Field]) -> Calibration:
    models = _models(fields)
    for field in fields:
        if field.meaning == "unknown":
            raise InputError(
                f"{field.key!r} looks like lens distortion or a crop, which cannot be read under that name; "
                "give distortion_model and distortion_coefficients or, if it means something else, remove it"
            )
    matlab = any(field.key in _MATLAB_KEYS for field in fields)
    values = _Values()
    for field in fields:
        _read(field, values, models, matlab)
    for field in fields:  # only where nothing else says it, since beside K a focal length is often in mm
        if field.meaning == "focal" and "fx" not in values:
            values.add(("fx", "fy"), np.resize(_numbers(field, 1, 2), 2))
    if missing := [name for name in ("fx", "fy", "cx", "cy") if name not in values]:
        raise InputError(f"it has no {' or '.join(missing)}")
    origin = 1 if matlab else 0  # MATLAB's first pixel is (1, 1)
    K = [[values["fx"], values.get("skew", 0), values["cx"] - origin], [0, values["fy"], values["cy"] - origin]]
    distortion = _distortion(values, models)
    calibration = Calibration(np.array([*K, [0, 0, 1]]), distortion, _size(values), "fisheye" in models)
    return _as_published(calibration, values)


def depth_scale_of(fields: list[Field]) -> float | None:
    values = _Values()
    for field in fields:
        values.add(["depth_scale"], _numbers(field, 1))
    return values.get("depth_scale")


def _models(fields: list[Field]) -> set[str]:
    models = set()
    for field in fields:
        if field.meaning == "fisheye":
            models.add("ideal" if is_zero(field.value) else "fisheye")
        elif field.meaning == "model":
            written = field.value if isinstance(field.value, str | int | float) else ""
            name = re.sub(r"^(\w+\.|rs2distortion)", "", plain(str(written)))  # as RealSense's enum prints
            if name not in _MODELS:
                raise InputError(
                    f"{field.key} is {str(written)[:40]!r}, and the lens models that can be read are pinhole, "
                    "plumb_bob (radtan), rational_polynomial and equidistant (fisheye)"
                )
            models.add(_MODELS[name])
    if "fisheye" in models and models & {"ordinary", "inverse"} and not _flagged(fields):
        raise InputError("it names both a fisheye and an ordinary lens model")
    return models


def _flagged(fields: list[Field]) -> bool:
    """Tools without a name for a fisheye set a flag beside their usual model."""
    return any(field.meaning == "fisheye" and not is_zero(field.value) for field in fields)


def _read(field: Field, values: _Values, models: set[str], matlab: bool) -> None:
    match field.meaning:
        case "model" | "fisheye" | "focal":
            pass
        case "matrix":
            K = _matrix(field, matlab)
            values.add(("fx", "skew", "cx", "fy", "cy"), (*K[0], *K[1, 1:]))
        case "centre":
            values.add(("cx", "cy"), _numbers(field, 2))
        case "size":
            rows_first = matlab and field.key == "ImageSize"
            values.add(("height", "width") if rows_first else ("width", "height"), _numbers(field, 2))
        case "shape":
            values.add(("height", "width"), _numbers(field, 2, 3))
        case "radial":
            values.add(("k1", "k2", "k3", "k4", "k5", "k6"), _numbers(field, 1, 2, 3, 4, 6))
        case "tangential":
            values.add(("p1", "p2"), _numbers(field, 2))
        case "distortion" if is_zero(field.value):
            pass
        case "distortion" if "fisheye" in models:
            values.add(("k1", "k2", "k3", "k4", "k5"), _numbers(field, 4, 5))  # RealSense pads them with a 0
        case "distortion":
            numbers = _numbers(field, 4, 5, 8, 12, 14)
            column = _array(field).shape == (4, 1)  # as cv2.fisheye.calibrate returns them
            if len(numbers) == 4 and not models and (column or matlab or abs(numbers[2:]).max() > _LARGEST_TANGENTIAL):
                raise InputError(
                    f"the 4 numbers of {field.key} may be a fisheye's; add distortion_model: equidistant or radtan"
                )
            values.add(COEFFICIENTS, numbers)
        case "roi" if isinstance(field.value, Pairs):
            for key, value in field.value:
                if plain(key) in ("xoffset", "yoffset", "width", "height"):
                    values.add([f"roi {plain(key)}"], _numbers(Field("", f"roi's {key}", value), 1))
                elif plain(key) != "dorectify":
                    raise InputError(f"roi must have x_offset, y_offset, width and height, not {key[:40]!r}")
        case "roi":
            pass  # a list: the valid part of an undistorted picture, from cv2.getOptimalNewCameraMatrix
        case _:
            values.add([field.meaning], _numbers(field, 1))


def _matrix(field: Field, matlab: bool) -> np.ndarray:
    numbers = _numbers(field, 4, 9, 16)
    if len(numbers) == 4:
        fx, fy, cx, cy = numbers
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    if len(numbers) == 16 and not np.array_equal(numbers[[3, 7, 11, 12, 13, 14, 15]], [0, 0, 0, 0, 0, 0, 1]):
        raise InputError(f"{field.key} has 16 numbers, but is not K padded to 4x4")
    K = numbers.reshape(math.isqrt(len(numbers)), -1)[:3, :3]
    by_columns = matlab or plain(field.key) == "intrinsicmatrix"  # as Open3D writes it, and MATLAB did
    return Calibration(K.T if by_columns and not K[:2, 2].any() else K).K


def _distortion(values: _Values, models: set[str]) -> np.ndarray:
    given = {name for name in COEFFICIENTS if values.get(name)}
    if "fisheye" in models:
        names: tuple[str, ...] = ("k1", "k2", "k3", "k4")
        if others := given - set(names):
            raise InputError(f"a fisheye with {', '.join(sorted(others))} cannot be read; it may have k1 to k4")
    elif given and "inverse" in models:
        raise InputError(
            "versions of the RealSense SDK apply inverse_brown_conrady in opposite directions; "
            "to apply it as RealSense's ROS driver does, rename it brown_conrady"
        )
    elif "k4" in given and "k6" not in values:  # a fisheye's, or nerfstudio's factor of r^8, but not OpenCV's divisor
        raise InputError("k4 without k5 and k6 is ambiguous; for a fisheye, add distortion_model: equidistant")
    else:
        names = next(COEFFICIENTS[:n] for n in (0, 5, 8, 12, 14) if given <= set(COEFFICIENTS[:n]))
    return np.array([values.get(name, 0) for name in names])


def _size(values: _Values) -> tuple[int, int] | None:
    if "width" not in values and "height" not in values:
        return None
    width, height = values.get("width", 0.0), values.get("height", 0.0)
    if not all(side.is_integer() and side > 0 for side in (width, height)):
        raise InputError(f"the image's width and height must be two whole numbers above 0, not {width:g}x{height:g}")
    return int(width), int(height)


def _as_published(calibration: Calibration, values: _Values) -> Calibration:
    """ROS states K for the whole sensor, and publishes a region of it, binned. There, 0 stands for neither."""
    left, top, width, height = (values.get(f"roi {name}", 0.0) for name in ("xoffset", "yoffset", "width", "height"))
    across, down = values.get("binning_x") or 1.0, values.get("binning_y") or 1.0
    if not all(number.is_integer() and 0 <= number < 1e6 for number in (left, top, width, height, across, down)):
        raise InputError("binning and roi must be whole numbers of pixels")
    size = (width, height) if width and height else calibration.size
    K = calibration.K - np.outer([left, top, 0], [0, 0, 1])
    if (across, down) != (1, 1):
        K = resized_intrinsics(K, 1 / across, 1 / down)
    return replace(calibration, K=K, size=size and (int(size[0] // across), int(size[1] // down)))


def _numbers(field: Field, *lengths: int) -> np.ndarray:
    numbers = _array(field).ravel()
    if len(numbers) not in lengths:
        raise InputError(f"{field.key} must have {' or '.join(map(str, lengths))} numbers, not {len(numbers)}")
    if not np.isfinite(numbers).all():
        raise InputError(f"{field.key} has entries that are not finite")
    return numbers


def _array(field: Field) -> np.ndarray:
    """From a number, a list, a list of rows, or a matrix with its `data`."""
    matrix: dict[str, Any] = dict(field.value) if isinstance(field.value, Pairs) else {"data": field.value}
    try:
        numbers = np.array(matrix["data"], float)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{field.key} must consist of numbers ({str(error)[:100]})") from None
    return numbers.reshape(-1, 1) if matrix.get("cols") in (1, "1") else numbers
