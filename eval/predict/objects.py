"""The meshes and the method that a command line names, and the estimator for them."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.io.meshes import read_meshes, units_by_name
from zs6d_bop.io.shots import Shot
from zs6d_bop.records import Counts, ObjectId
from zs6d_bop.scale import ScaleCheck

from ..progress import progress
from .options import for_each

if TYPE_CHECKING:
    from zs6d_bop.estimator import Estimator
    from zs6d_bop.method import Method


@dataclass(frozen=True)
class Objects:
    meshes: dict[ObjectId, Mesh]
    units: dict[ObjectId, str | None]  # that each mesh was read with
    counts: int | Counts | None
    files: list[Path]
    true_size: bool
    longest_side: int | None
    overrides: list[str]

    def check_scale(self, shot: Shot, within: tuple[float, float] | None = None) -> None:
        """Before any network loads."""
        scale = ScaleCheck(self.meshes, self.units, shot.calibration.K, shot.rgb.shape)
        if not self.true_size:
            scale.before(self.meshes)
        if within:
            scale.range(self.meshes, within)

    def estimator(self) -> Estimator:
        """Prints the device."""
        from zs6d_bop.estimator import LONGEST_SIDE, Estimator
        from zs6d_bop.networks.runtime import describe_runtime

        longest_side = LONGEST_SIDE if self.longest_side is None else self.longest_side
        method = self._method()
        estimator = Estimator(self.meshes, method, longest_side, true_size=self.true_size)
        estimator.units = self.units
        print(f"Device: {describe_runtime(method) or "the plug-ins' own choice"}", flush=True)
        return estimator

    def _method(self) -> Method:
        """Only overrides are worth the time that Hydra takes to import."""
        from zs6d_bop.method import Method

        if not self.overrides:
            return Method()
        from ..run.config import method_from_overrides

        return method_from_overrides(self.overrides)


def read_objects(arguments: argparse.Namespace) -> Objects:
    stems = [path.stem for path in arguments.mesh]
    names: list[ObjectId] = [path.stem if stems.count(path.stem) == 1 else str(path) for path in arguments.mesh]
    if len(set(names)) < len(names):
        raise InputError("a mesh is given twice; for several instances of one object, give it once and use --count")
    units, counts = for_each(names, arguments.units, "--units"), for_each(names, arguments.count, "--count")
    if min(arguments.count, default=1) < 1:
        raise InputError(f"--count must be 1 or more, not {min(arguments.count)}")
    paths = dict(zip(names, arguments.mesh))
    return Objects(
        meshes=read_meshes(paths, units, not arguments.no_colours),
        units=units_by_name(paths, units),
        counts=counts,
        files=arguments.mesh,
        true_size=arguments.true_size,
        longest_side=arguments.longest_side,
        overrides=arguments.overrides,
    )


def onboard(estimator: Estimator, name: ObjectId) -> Symmetries:
    """Prints what is assumed of the object, and shows progress."""
    mesh, symmetries = estimator.meshes[name], estimator.symmetries(name)
    colour = "textured" if mesh.texture is not None else "coloured" if mesh.coloured else "colourless"
    print(f"{name}: {mesh.diameter:.4g} mm across, {colour}, {_described(symmetries)}", flush=True)
    with progress(f"onboarding {name}", 100) as update:
        estimator.onboard(name, progress=lambda share: update(100 * share))
    return symmetries


def _described(symmetries: Symmetries) -> str:
    if len(symmetries.axes) > 1:
        return "looks the same from every side"
    if len(symmetries.axes):
        axis = ", ".join(f"{value + 0:.2f}" for value in symmetries.axes[0].round(2))
        return f"looks the same at any turn about ({axis})" + " and end over end" * len(symmetries.discrete)
    return f"looks the same in {len(symmetries.discrete) + 1} poses" if len(symmetries.discrete) else "no symmetry"
