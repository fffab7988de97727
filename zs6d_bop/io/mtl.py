"""The material libraries of OBJ files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from .files import blamed_on, parse_numbers, read_bytes
from .paint import as_colours, find_beside

_OPTION = re.compile(r"-(\w+)((?:\s+(?:on|off|[rgbmlz]|[-+]?[\d.]+(?:[eE][-+]?\d+)?)(?=\s))+)\s+")


@dataclass
class Material:
    colour: np.ndarray | None = None  # (3,) uint8
    texture: str | None = None
    folder: Path = Path()  # that `texture` is relative to
    scale: np.ndarray = field(default_factory=lambda: np.ones(2))  # of the UVs
    offset: np.ndarray = field(default_factory=lambda: np.zeros(2))


def read_materials(libraries: list[str], folder: Path) -> dict[str, Material]:
    """`libraries` holds what follows each `mtllib`: one name, which may have spaces, or several."""
    materials: dict[str, Material] = {}
    for names in dict.fromkeys(libraries):
        for name in re.split(r"(?<=\.mtl)\s+", names, flags=re.IGNORECASE):
            path = find_beside(name, folder, "material file")
            with blamed_on(f"its material file {path}"):
                materials |= _parse(read_bytes(path, 100).decode("utf-8-sig", "surrogateescape"), path.parent)
    return materials


def _parse(text: str, folder: Path) -> dict[str, Material]:
    materials, material = {}, Material()
    for line in text.splitlines():
        match line.strip().split(maxsplit=1):
            case ["newmtl", name]:
                material = materials[name] = Material(folder=folder)
            case [key, values] if key.lower() == "kd":
                colour = parse_numbers(values.partition("#")[0].encode(errors="replace"))
                if len(colour) not in (1, 3, 4):
                    raise InputError(f"Kd needs three numbers, not {values[:40]!r}")
                material.colour = as_colours(np.resize(colour, 3))
            case [key, values] if key.lower() == "map_kd":
                while option := _OPTION.match(values):
                    if option[1] in ("s", "o"):
                        numbers = parse_numbers(option[2].encode())[:2]
                        (material.scale if option[1] == "s" else material.offset)[: len(numbers)] = numbers
                    values = values[option.end() :]
                material.texture = values
    return materials
