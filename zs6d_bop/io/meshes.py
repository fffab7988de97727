"""Mesh files to a checked `Mesh` in millimetres.

Each format's module is imported when first needed, so that the scorer, which reads only PLY, never loads trimesh.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.mesh import Mesh
from ..records import MILLIMETRES_PER
from .files import blamed_on, read_bytes
from .other_formats import advice_for


@dataclass(frozen=True)
class _Format:
    module: str  # has `read_MODULE(path, data, colours) -> Mesh`, and is imported when first needed
    most_megabytes: int = 1000
    standard_units: str | None = None  # which exporters also write when they do not know, so users may override them
    declares_units: bool = False  # the module has `declared_millimetres(data) -> float`

    def function(self, name: str) -> Any:
        return getattr(import_module(f".{self.module}", __package__), name)


_GLTF, _STEP = _Format("gltf", standard_units="m"), _Format("step", 200, "m")
_FORMATS = {
    ".ply": _Format("ply"),
    ".obj": _Format("obj"),
    ".stl": _Format("stl"),
    ".off": _Format("off"),
    ".glb": _GLTF,
    ".gltf": _GLTF,
    ".dae": _Format("dae", standard_units="m", declares_units=True),
    ".3mf": _Format("threemf", standard_units="mm", declares_units=True),
    ".step": _STEP,
    ".stp": _STEP,
}


def read_mesh(path: Path | str, units: str | None = None, colours: bool = True) -> Mesh:
    """The mesh in the file's own frame. `units` is a key of MILLIMETRES_PER; PLY, OBJ, STL and OFF need one.

    Without `colours`, no texture is opened, and a PLY's vertices are exactly the file's.
    """
    path = Path(path)
    with blamed_on(path), np.errstate(all="ignore"):  # non-finite values are reported below
        _check_units(units)
        kind = _format_of(path)
        data = read_bytes(path, kind.most_megabytes)
        mesh: Mesh = kind.function(f"read_{kind.module}")(path, data, colours)
        _check(mesh)
        units = units or kind.standard_units
        if units is None:
            choices = sizes_by_units(mesh, "mm")
            raise InputError(f"this format has no units, so give --units. The object's size with each is {choices}")
        scale = _fixed_millimetres(kind, data) or MILLIMETRES_PER[units]
        vertices, faces = np.ascontiguousarray(mesh.vertices * scale), np.ascontiguousarray(mesh.faces)
        return Mesh(vertices, faces) if _placeholder_colour(mesh) else replace(mesh, vertices=vertices, faces=faces)


def read_meshes[Name](
    paths: Mapping[Name, Path | str], units: str | Mapping[Name, str] | None = None, colours: bool = True
) -> dict[Name, Mesh]:
    """`units` is given by name, or once for all the files that carry none."""
    given = _given_units(paths, units)
    return {name: read_mesh(path, given.get(name), colours) for name, path in paths.items()}


def units_by_name[Name](
    paths: Mapping[Name, Path | str], units: str | Mapping[Name, str] | None
) -> dict[Name, str | None]:
    """The key of MILLIMETRES_PER that each file is read with, or None where its own units cannot be overridden."""
    given = _given_units(paths, units)
    chosen: dict[Name, str | None] = {}
    for name, path in paths.items():
        with blamed_on(path):
            kind = _format_of(Path(path))
            data = read_bytes(Path(path), kind.most_megabytes) if kind.declares_units else b""
            chosen[name] = None if _fixed_millimetres(kind, data) else given.get(name) or kind.standard_units
    return chosen


def sizes_by_units(mesh: Mesh, units: str) -> str:
    """The size that a mesh, which was read with `units`, would have with each choice of them."""
    extents = np.ptp(mesh.vertices, axis=0) / MILLIMETRES_PER[units]
    choices = []
    for name, millimetres in MILLIMETRES_PER.items():
        sides = [np.format_float_positional(side, 4, fractional=False, trim="-") for side in extents * millimetres]
        choices.append(f"{name}: {' x '.join(sides)} mm")
    return "; ".join(choices)


def _given_units[Name](paths: Mapping[Name, Path | str], units: str | Mapping[Name, str] | None) -> Mapping[Name, str]:
    _check_arguments(paths, units)
    if isinstance(units, Mapping):
        return units
    kinds = {name: _FORMATS.get(Path(path).suffix.lower()) for name, path in paths.items()}
    without_units = [name for name, kind in kinds.items() if kind and not kind.standard_units]
    return dict.fromkeys(without_units or paths, units) if units else {}


def _check_arguments(paths: object, units: object) -> None:
    if not isinstance(paths, Mapping):
        raise InputError(f"meshes are given by name, as in {{'mug': 'mug.obj'}}, not as a {type(paths).__name__}")
    for name, path in paths.items():
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"the mesh {name!r} must be a file's path, not a {type(path).__name__}")
    if not isinstance(units, Mapping):
        _check_units(units)
        return
    for name, given in units.items():
        if name not in paths:
            raise InputError(f"units are given for {name!r}, but the meshes are {', '.join(map(repr, paths))}")
        _check_units(given)


def _check_units(units: object) -> None:
    if units is not None and not (isinstance(units, str) and units in MILLIMETRES_PER):
        raise InputError(f"units must be one of {', '.join(MILLIMETRES_PER)}, or a dict of them by name, not {units!r}")


def _format_of(path: Path) -> _Format:
    if kind := _FORMATS.get(path.suffix.lower()):
        return kind
    raise InputError(advice_for(path) or f"a mesh's name must end in one of {', '.join(_FORMATS)}")


def _fixed_millimetres(kind: _Format, data: bytes) -> float | None:
    """Per unit of the reader's output, if the file's exporter must have known them."""
    if kind is _STEP:
        return MILLIMETRES_PER["m"]
    if not (kind.declares_units and kind.standard_units):
        return None
    declared: float = kind.function("declared_millimetres")(data)
    return None if declared == MILLIMETRES_PER[kind.standard_units] else declared


def _check(mesh: Mesh) -> None:
    if not len(mesh.vertices):
        raise InputError("the file holds no vertices: it is empty, or not the kind of mesh that its name says")
    if not len(mesh.faces):
        raise InputError(f"it has {len(mesh.vertices):,} points and no faces: a point cloud, or a file that is cut off")
    if not (np.abs(mesh.vertices) < 1e15).all():
        raise InputError("some vertices are not finite (NaN, infinite or beyond 1e15)")
    if mesh.face_uvs is not None and not np.isfinite(mesh.face_uvs).all():
        raise InputError("some texture coordinates are not finite (NaN or infinite)")
    if not (replace(mesh, faces=mesh.faces[:100]).face_normals.any() or mesh.face_normals.any()):
        raise InputError("its faces have no area")


def _placeholder_colour(mesh: Mesh) -> bool:
    """One flat grey, white or black is what exporters write for a mesh that has no colours."""
    colours = mesh.vertex_colours
    return colours is not None and colours.min() == colours.max()
