"""Calibrations: four numbers, a matrix, or a calibration tool's file."""

import io
import re
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..geometry.lens import Calibration
from .camera_fields import calibration_of, depth_scale_of
from .camera_keys import Field, find_cameras
from .colmap import is_colmap_text, parse_colmap_binary, parse_colmap_text
from .depths import checked_scale
from .documents import Pairs, parse_mat, parse_npy, parse_npz, parse_text
from .files import blamed_on, read_bytes

_MOST_LISTED = 12


def read_camera(source: Path | str) -> Calibration:
    """`source` is a file, `FILE#NAME` for one of a file's cameras, or the text `fx,fy,cx,cy`."""
    with blamed_on(source):
        return calibration_of(_fields(source, about_depth=False))


def read_depth_scale(source: Path | str) -> float | None:
    """The mm for each unit of that camera's depth files, if its file has a `depth_scale`."""
    with blamed_on(source):
        scale = depth_scale_of(_fields(source, about_depth=True))
        return None if scale is None else checked_scale(scale)


def _fields(source: Path | str, about_depth: bool) -> list[Field]:
    """Those about the lens, or else those about depth. Cameras that differ only in the others count as one."""
    if isinstance(source, str) and is_typed_camera(source):
        cameras, name = find_cameras(_bare_numbers(source)), None
    else:
        path, name = camera_file(source)
        data = read_bytes(path, 10)
        cameras = find_cameras(_tree(data, path.suffix.lower()))
        if not cameras and data.startswith(b"MATLAB"):
            raise InputError("it has no K, and MATLAB's objects cannot be read; save toStruct(cameraParams)")
    for camera, fields in cameras.items():
        cameras[camera] = [field for field in fields if (field.meaning == "depth_scale") == about_depth]
    return _chosen(cameras, name)


def is_typed_camera(text: str) -> bool:
    """Whether it is the numbers themselves, and no file's name."""
    return bool(re.fullmatch(r"([-+\d.eE\s,;()\[\]]|nan|inf)+", text)) and "," in text


def camera_file(source: Path | str) -> tuple[Path, str | None]:
    """The file, and the name after its `#`. A file may also have a `#` in its own name."""
    file, _, name = str(source).rpartition("#")
    return (Path(file), name) if Path(file).is_file() and not Path(source).exists() else (Path(source), None)


def _tree(data: bytes, suffix: str) -> Any:
    if data.startswith(b"\x93NUMPY"):
        return Pairs([("K", parse_npy(data))])
    if data.startswith(b"PK"):
        return parse_npz(data)
    if data.startswith(b"MATLAB"):
        return parse_mat(data)
    if suffix == ".bin":
        return parse_colmap_binary(data)
    if data.startswith(b"\x80"):
        raise InputError("this is a pickle, which is never loaded; use numpy.savez(FILE, K=K, dist=dist)")
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    uncommented = re.sub(r"#.*", "", text)
    if is_colmap_text(uncommented):
        return parse_colmap_text(uncommented)
    return parse_text(text) if ":" in uncommented or "<" in uncommented else _bare_numbers(uncommented)


def _bare_numbers(text: str) -> Pairs:
    word = r"[^\s,;()\[\]\"']+"
    count = re.subn(word, "", text)[1]
    if count not in (4, 9, 16):
        raise InputError(
            f"a camera is fx,fy,cx,cy or the 9 numbers of K, with decimal points, but here are {count} values"
        )
    return Pairs([("K", re.findall(word, text))])


def _chosen(cameras: dict[str, list[Field]], name: str | None) -> list[Field]:
    if not cameras:
        raise InputError("the file has neither fx, fy, cx and cy nor a camera_matrix, cam_K or K")
    names = ", ".join(list(cameras)[:_MOST_LISTED])
    if len(cameras) > _MOST_LISTED:
        names += f" and {len(cameras) - _MOST_LISTED} more"
    if name in cameras:
        return cameras[name]
    meant = [fields for path, fields in cameras.items() if name is None or path.endswith(f"/{name}")]
    if not meant:
        raise InputError(f"it has no camera called {name!r}, only {names}")
    if any(fields != meant[0] for fields in meant):
        raise InputError(f"it holds different cameras: {names}; choose one by adding #NAME to the file's name")
    return meant[0]
