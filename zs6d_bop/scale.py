"""Catching wrong units. A photo fixes only size over distance, so a mesh in the wrong units fits it just as well."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .geometry.mesh import Mesh
from .io.meshes import sizes_by_units
from .records import ObjectId, Pose

NEAREST, FURTHEST = 20, 50_000  # mm; outside these, a slip is likelier than a microscope or a telescope
FEWEST_PIXELS = 20  # across an object that can still be found
MOST_DIAGONALS = 2  # of the image, across an object of which enough is in view


@dataclass(frozen=True)
class ScaleCheck:
    """Judges by distance and not by size, so a tiny part under a macro lens and a lorry across a yard both pass."""

    meshes: Mapping[ObjectId, Mesh]  # in mm
    units: Mapping[ObjectId, str | None]  # that each was read with; None where the file's own hold
    K: np.ndarray
    image_shape: tuple[int, ...]

    def before(self, names: Iterable[ObjectId]) -> None:
        """Refuses an object that this camera could not see at any plausible distance."""
        for name in names:
            near, far = self._visible_range(name)
            if far < NEAREST:
                raise self._refusal(name, f"this camera could see it only within {length_text(far)}")
            if near > FURTHEST:
                raise self._refusal(name, f"it would fit this camera's picture only beyond {length_text(near)}")

    def range(self, names: Iterable[ObjectId], within: tuple[float, float]) -> None:
        """Refuses distances at which none of the objects would fit the picture."""
        if within[1] < (nearest := min(self._visible_range(name)[0] for name in names)):
            raise InputError(
                f"the range ends at {within[1]:g} mm, but nothing sought fits the picture within "
                f"{length_text(nearest)}; give it in mm, not in metres"
            )

    def after(self, poses: Iterable[Pose]) -> None:
        """Refuses an object whose best pose is implausibly near or far. `poses` come most confident first."""
        best: dict[ObjectId, Pose] = {}
        for pose in poses:
            best.setdefault(pose.object, pose)
        for name, pose in best.items():
            distance = float(np.linalg.norm(pose.R @ self.meshes[name].centre + pose.t))
            near, far = self._visible_range(name)
            # Where the object could not be seen so near or far, that is a wrong pose and says nothing of the units.
            if max(distance, near) < NEAREST or min(distance, far) > FURTHEST:
                raise self._refusal(name, f"it would be {length_text(distance)} from the camera")

    def _visible_range(self, name: ObjectId) -> tuple[float, float]:
        pixels_at_one_mm = self.meshes[name].diameter * (self.K[0, 0] + self.K[1, 1]) / 2
        diagonal = math.hypot(*self.image_shape[:2])
        return pixels_at_one_mm / (MOST_DIAGONALS * diagonal), pixels_at_one_mm / FEWEST_PIXELS

    def _refusal(self, name: ObjectId, consequence: str) -> InputError:
        mesh, units = self.meshes[name], self.units[name]
        size = f"{length_text(mesh.diameter)} across, so {consequence}"
        if units is None:
            fault = f"{name} is {size}. Export it again at its true size"
        else:
            fault = f"with units {units}, {name} is {size}. Its size with each is {sizes_by_units(mesh, units)}. "
            fault += "Give the right --units"
        return InputError(f"{fault} or, if this is right, confirm it with --true-size (in Python, true_size=True)")


def length_text(millimetres: float) -> str:
    value, unit = (millimetres / 1000, "m") if millimetres >= 1000 else (millimetres, "mm")
    return f"{np.format_float_positional(value, 3, fractional=False, trim='-')} {unit}"
