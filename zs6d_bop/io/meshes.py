"""Mesh files to a checked `Mesh` in millimetres."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.mesh import Mesh
from .files import blamed_on, read_bytes
from .ply import read_ply

MILLIMETRES_PER = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}


def read_mesh(path: Path | str, units: str | None = None, colours: bool = True) -> Mesh:
    with blamed_on(path):
        mesh = read_ply(Path(path), read_bytes(Path(path), 2000), colours)
        if units is None or not len(mesh.faces):
            raise InputError("needs units and faces")
        return replace(mesh, vertices=np.ascontiguousarray(mesh.vertices * MILLIMETRES_PER[units]))
