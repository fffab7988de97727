"""STL, as text or binary."""

import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.mesh import Mesh
from ..geometry.welding import welded
from .files import parse_numbers
from .polygons import check_triangle_count

_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def read_stl(path: Path, data: bytes, colours: bool) -> Mesh:
    # Some binary files start with "solid" too, but their count of facets always has a zero byte.
    text = data[:_HEADER_BYTES].decode("utf-8-sig", "replace").lstrip().lower()
    corners = _text_corners(data.lower()) if text.startswith("solid") and "\0" not in text else _binary_corners(data)
    distinct, faces = welded(corners)
    return Mesh(corners[distinct].astype(np.float64), faces.reshape(-1, 3))


def _binary_corners(data: bytes) -> np.ndarray:
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    held, spare = divmod(len(data) - _HEADER_BYTES, _FACET.itemsize)
    if count == 0 and not spare:  # streaming writers leave the count open
        count = held
    if not 0 <= count == held:
        raise InputError(f"the file is cut off or not an STL: it announces {count:,} faces and holds {max(held, 0):,}")
    check_triangle_count(count)
    return np.frombuffer(data, _FACET, count, _HEADER_BYTES)["corners"].reshape(-1, 3)


def _text_corners(text: bytes) -> np.ndarray:
    count = text.count(b"endloop")
    check_triangle_count(count)
    if text.rfind(b"endsolid") <= text.rfind(b"endloop"):
        raise InputError("the file is cut off: it does not end with 'endsolid'")
    numbers = parse_numbers(b" ".join(re.findall(rb"[\r\n][ \t]*vertex[ \t]([^\r\n]*)", text)))
    if len(numbers) != 9 * count:
        raise InputError("the file is damaged: each facet must have three vertices of three numbers")
    return numbers.reshape(-1, 3)
