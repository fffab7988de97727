"""Calibrations: four numbers, a 3x3 matrix as text, BOP's JSON, and OpenCV's and ROS's YAML."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..errors import InputError
from ..geometry.lens import Calibration
from .files import blamed_on, read_bytes

# Keys are compared in lower case and without underscores.
_MATRIX_KEYS = ("cameramatrix", "camk", "k", "mtx", "intrinsicmatrix", "intrinsics")
_DISTORTION_KEYS = ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "coeffs", "distortion", "dist", "d")
_MODELS = {"plumbbob": False, "rationalpolynomial": False, "radtan": False, "opencv": False, "pinhole": False}
_MODELS |= {"brownconrady": False, "none": False, "": False, "equidistant": True, "fisheye": True}  # is it a fisheye?


def read_camera(source: Path | str) -> Calibration:
    """`source` is a file, or the text `fx,fy,cx,cy`."""
    with blamed_on(source):
        if isinstance(source, str) and re.fullmatch(r"([-+\d.e\s,;()\[\]]|nan|inf)+", source) and "," in source:
            return _from_text(source)
        text = read_bytes(Path(source), 10).decode("utf-8-sig")
        if re.search(r"^[^#\n]*[\w\"'] *:", text, re.MULTILINE):
            return _from_fields(_parse_fields(text))
        return _from_text(text)


def _from_text(text: str) -> Calibration:
    words = re.findall(r"[^\s,;()\[\]\"']+", re.sub(r"#.*", "", text))
    if len(words) not in (4, 9):
        raise InputError(
            f"a camera is fx,fy,cx,cy or the 9 numbers of K, with decimal points, but here are {len(words)} values"
        )
    return Calibration(_matrix(_numbers(words, "the camera")))


def _parse_fields(text: str) -> dict[str, Any]:
    try:
        if text.lstrip().startswith("{"):
            fields = json.loads(text)
        else:
            # OpenCV's first line is not valid YAML. BaseLoader passes over its tags, and builds no objects.
            fields = next(filter(None, yaml.load_all(re.sub(r"(?m)^%YAML.*", "", text), yaml.BaseLoader)), None)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"this is not valid JSON or YAML ({error})") from None
    if not isinstance(fields, dict):
        raise InputError("the file names no camera matrix")
    return fields


def _from_fields(written: dict[str, Any]) -> Calibration:
    if written and all(key.isdigit() and isinstance(entry, dict) for key, entry in written.items()):
        written, *others = written.values()  # BOP's scene_camera.json
        if any(other.get("cam_K") != written.get("cam_K") for other in others):
            raise InputError("its images have different cameras; give the one for this image as fx,fy,cx,cy")
    fields = {_plain(key): value for key, value in written.items()}
    if all(key in fields for key in ("fx", "fy", "cx", "cy")):
        K = _matrix(_numbers([fields[key] for key in ("fx", "fy", "cx", "cy")], "fx, fy, cx and cy"))
    elif (matrix := _first(fields, _MATRIX_KEYS)) is not None:
        K = _matrix(_numbers(matrix, "the camera matrix"))
    else:
        raise InputError("the file has neither fx, fy, cx and cy nor a camera_matrix, cam_K or K")
    fisheye = _is_fisheye(fields)
    return Calibration(K, _distortion(fields, fisheye), _size(fields), fisheye)


def _is_fisheye(fields: dict[str, Any]) -> bool:
    model = _plain(fields.get("distortionmodel") or "")
    if model not in _MODELS:
        raise InputError(f"the distortion model {model!r} is not plumb_bob, rational_polynomial or equidistant")
    return _MODELS[model] or str(fields.get("fisheyemodel")).lower() in ("1", "true")


def _distortion(fields: dict[str, Any], fisheye: bool) -> np.ndarray:
    if (listed := _first(fields, _DISTORTION_KEYS)) is not None:
        return _numbers(listed, "the distortion")
    if unknown := [key for key in fields if key.startswith("dist") and key != "distortionmodel" and fields[key]]:
        raise InputError(f"{unknown[0]!r} looks like lens distortion; name it distortion_coefficients")
    names = ("k1", "k2", "k3", "k4") if fisheye else ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
    return _numbers([fields.get(name, 0) for name in names], "the distortion")


def _size(fields: dict[str, Any]) -> tuple[int, int] | None:
    sides = [_first(fields, (f"image{side}", side)) for side in ("width", "height")]
    written = _first(fields, ("imagesize", "imsize", "resolution")) if sides == [None, None] else sides
    if written is None:
        return None
    size = _numbers(written, "the image's width and height")
    if len(size) != 2 or not all(side.is_integer() and side > 0 for side in size):
        raise InputError(f"the image's width and height must be two whole numbers above 0, not {size}")
    return int(size[0]), int(size[1])


def _plain(key: Any) -> str:
    return re.sub(r"[\s_-]", "", str(key)).lower()


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _numbers(written: Any, name: str) -> np.ndarray:
    """Flat, from a list, a list of rows, or a matrix with its `data`."""
    values = written.get("data") if isinstance(written, dict) else written
    try:
        if not isinstance(values, list) or len(values) > 16:
            raise TypeError("no short list")
        return np.array([float(value) for row in values for value in (row if isinstance(row, list) else [row])])
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must consist of numbers ({error})") from None


def _matrix(numbers: np.ndarray) -> np.ndarray:
    if len(numbers) == 4:
        fx, fy, cx, cy = numbers
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    if len(numbers) != 9:
        raise InputError(f"the camera matrix must have 9 numbers, not {len(numbers)}")
    return numbers.reshape(3, 3)
