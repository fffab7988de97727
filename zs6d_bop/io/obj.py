"""Wavefront OBJ, with its materials."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.mesh import Mesh
from .files import parse_numbers
from .mtl import Material, read_materials
from .paint import as_colours, joined, painted, read_texture, selected
from .polygons import check_indices, check_triangle_count, triangulate

_RUN = re.compile(rb"^(v|vt|f) .*\n(?:\1 .*\n)*+|^(usemtl|mtllib) (.*)", re.MULTILINE)  # lines of one kind in a row

log = logging.getLogger(__name__)


@dataclass
class _Statements:
    """The file's lines, sorted by kind and without their keywords."""

    text: dict[bytes, bytearray] = field(default_factory=lambda: defaultdict(bytearray))
    libraries: list[str] = field(default_factory=list)
    materials: dict[str, int] = field(default_factory=lambda: {"": 0})
    runs: list[tuple[int, int, int, int]] = field(default_factory=list)  # faces, material, vertices and UVs so far


def read_obj(path: Path, data: bytes, colours: bool) -> Mesh:
    statements = _sorted_statements(data)
    rows = _rows(statements.text[b"v"], least=3, most=6)
    vertices = rows[:, :3]
    if not statements.runs:
        return Mesh(vertices, np.zeros((0, 3), np.int32))
    runs = np.array(statements.runs)
    material, vertices_before, uvs_before = runs[:, 1:].repeat(runs[:, 0], axis=0).T
    sizes, corners, uv_corners = _face_indices(statements.text[b"f"])
    corners = _from_zero(corners, vertices_before.repeat(sizes))
    triangles, polygon = triangulate(vertices, corners, sizes)
    _check_complete(data, len(vertices), corners, sizes)
    mesh = Mesh(vertices, corners[triangles].astype(np.int32))
    if not colours:
        return mesh

    if rows.shape[1] == 6:
        mesh = replace(mesh, vertex_colours=as_colours(rows[:, 3:]))
    if not statements.libraries or (mesh.coloured and not uv_corners.any()):
        return mesh
    try:
        library = read_materials(statements.libraries, path.parent)
    except InputError as error:
        if uv_corners.any():
            raise
        log.warning("%s is read without colours: %s", path, error)  # without UVs, no texture can be lost
        return mesh
    if len(library) == 1:  # files with one material often never select it
        library[""] = next(iter(library.values()))
    materials = [library.get(name, Material()) for name in statements.materials]
    uvs = _rows(statements.text[b"vt"], least=1, most=2)
    uv_faces = _from_zero(uv_corners, uvs_before.repeat(sizes))[triangles]
    return _with_materials(mesh, materials, material[polygon], uvs, uv_faces)


def _with_materials(
    mesh: Mesh, materials: list[Material], chosen: np.ndarray, uvs: np.ndarray, uv_faces: np.ndarray
) -> Mesh:
    """`chosen` (F,) indexes `materials`, and `uv_faces` (F, 3) indexes `uvs` or is -1."""
    parts, texture_of = [], cache(read_texture)
    for number in np.unique(chosen):
        material, plain = materials[number], chosen == number
        mapped = plain & (uv_faces >= 0).all(1)
        if material.texture and mapped.any():
            check_indices(uv_faces[mapped], len(uvs), "texture coordinate")
            face_uvs = (uvs[uv_faces[mapped]] * material.scale + material.offset).astype(np.float32)
            part = selected(mesh, mapped)
            parts.append(Mesh(part.vertices, part.faces, None, texture_of(material.texture, material.folder), face_uvs))
            plain &= ~mapped
        part = selected(mesh, plain)
        parts.append(part if part.coloured or material.colour is None else painted(part, material.colour))
    return joined(parts)


def _sorted_statements(data: bytes) -> _Statements:
    text = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").translate(bytes.maketrans(b"\r\t", b"\n "))
    text = re.sub(rb"\n +", b"\n", b"\n" + text + b"\n")
    text = re.sub(rb"\n#.*", b"", text).replace(b"\\\n", b" ")
    check_triangle_count(text.count(b"\nf "))
    statements, material, seen = _Statements(), 0, {b"v": 0, b"vt": 0, b"f": 0}
    for run in _RUN.finditer(text):
        if kind := run[1]:
            lines = run[0].count(b"\n")
            statements.text[kind] += (b"\n" + run[0]).replace(b"\n" + kind, b"\n")[1:]
            seen[kind] += lines
            if kind == b"f":
                statements.runs.append((lines, material, seen[b"v"], seen[b"vt"]))
        elif run[2] == b"usemtl":
            name = run[3].strip().decode(errors="surrogateescape")
            material = statements.materials.setdefault(name, len(statements.materials))
        else:
            statements.libraries.append(run[3].strip().decode(errors="surrogateescape"))
    return statements


def _word_starts(text: bytes) -> np.ndarray:
    ink = np.frombuffer(text, np.uint8) > ord(" ")
    return np.flatnonzero(ink & np.diff(ink, prepend=False))


def _words_per_line(text: bytes, word_starts: np.ndarray) -> np.ndarray:
    line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return np.diff(np.searchsorted(word_starts, line_ends), prepend=0)


def _rows(lines: bytearray, least: int, most: int) -> np.ndarray:
    """(n, columns) of as many leading numbers as every line has, up to `most`."""
    text = re.sub(rb"#.*", b"", lines)
    numbers, sizes = parse_numbers(text), _words_per_line(text, _word_starts(text))
    if sizes.min(initial=most) < least:
        raise InputError(f"the file is cut off or damaged: a vertex has fewer than {least} numbers")
    return numbers[(np.cumsum(sizes) - sizes)[:, None] + np.arange(sizes.min(initial=most))]


def _face_indices(lines: bytearray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Corners per face, then each corner's vertex and UV as the file counts them; 0 stands for no UV."""
    text = re.sub(rb"#.*", b"", lines).replace(b"//", b"/0/")
    apart = text.replace(b"/", b" ")
    numbers = np.append(np.nan_to_num(parse_numbers(apart)).clip(-(2**40), 2**40).astype(np.int64), 0)
    corner_starts = _word_starts(text)
    first = np.searchsorted(_word_starts(apart), corner_starts)
    has_uv = np.diff(first, append=len(numbers) - 1) > 1
    return _words_per_line(text, corner_starts), numbers[first], numbers.take(first + 1, mode="clip") * has_uv


def _from_zero(indices: np.ndarray, count_so_far: np.ndarray) -> np.ndarray:
    """OBJ counts from 1, or back from the latest entry."""
    return np.where(indices < 0, count_so_far + indices, indices - 1)


def _check_complete(data: bytes, vertex_count: int, corners: np.ndarray, sizes: np.ndarray) -> None:
    """OBJ has no end mark, so a cut shows only as an unfinished last line and vertices whose faces never came."""
    unused = int((np.bincount(corners, minlength=vertex_count) == 0).sum())
    last_line = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :].split()
    uneven = len({corner.count(b"/") for corner in last_line[1:]}) > 1
    if last_line[:1] == [b"f"] and (unused or uneven or len(last_line) < 4):
        raise InputError(f"the file is cut off in the middle of a line, after {len(sizes):,} faces")
    if last_line[:1] in ([b"v"], [b"vt"], [b"vn"]):
        raise InputError("the file is cut off in the middle of a list of vertices")
    if unused > vertex_count / 4:
        log.warning("%d of an OBJ's %d vertices belong to no face. Check that the file is whole.", unused, vertex_count)
