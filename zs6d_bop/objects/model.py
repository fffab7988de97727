"""One object's geometry. Each part is made when it is first needed, and never changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..clock import onboarding
from ..errors import InputError
from ..geometry.flatness import flat_share
from ..geometry.mesh import Mesh
from ..geometry.resting import resting_faces
from ..geometry.symmetry import Symmetries
from ..io.paint import selected
from ..records import ObjectId
from .contours import Contours, contours_of
from .meshes import symmetries_of, with_fewer_faces
from .solid import Solid
from .surfaces import Surfaces, surfaces_of

MOST_FACES = 100_000  # finer detail than this does not show in a template
LOW_POLY_FACES = 6000
LEAST_FLAT = 0.2  # of a CAD model, whose curved sides are flat facets too. Scans have under a tenth
SYMMETRY_STEPS = 36  # around a continuous axis

type Models = Mapping[ObjectId, ObjectModel]


@dataclass(frozen=True, eq=False)
class ObjectModel:
    load_mesh: Callable[[], Mesh]  # in mm
    known_symmetries: Symmetries | None = None  # None: find them from the mesh

    @cached_property
    def identity(self) -> tuple[str, Symmetries | None]:
        """Of the mesh as it is read, whichever files that takes. One that cannot be read matters only if it is used."""
        try:
            return self.whole_mesh.identity, self.known_symmetries
        except InputError:
            return "unreadable", self.known_symmetries

    @cached_property
    def whole_mesh(self) -> Mesh:
        """With all its faces, but without stray vertices, which would count towards its size."""
        mesh = self.load_mesh()
        return selected(mesh, np.arange(len(mesh.faces)))

    @cached_property
    @onboarding()
    def mesh(self) -> Mesh:
        return with_fewer_faces(self.whole_mesh, MOST_FACES)

    @cached_property
    @onboarding()
    def low_poly(self) -> Mesh:
        return with_fewer_faces(self.mesh, LOW_POLY_FACES)

    @cached_property
    @onboarding()
    def symmetries(self) -> Symmetries:
        # Searched on the mesh as it came, since simplifying would blur small differences.
        return self.known_symmetries or symmetries_of(self.whole_mesh)

    @cached_property
    def symmetry_transforms(self) -> np.ndarray:
        """(n, 4, 4), the identity first."""
        return self.symmetries.transforms(SYMMETRY_STEPS)

    @cached_property
    @onboarding()
    def contours(self) -> Contours:
        return contours_of(self.low_poly)

    @cached_property
    @onboarding()
    def surfaces(self) -> Surfaces:
        return surfaces_of(self.low_poly)

    @cached_property
    @onboarding()
    def resting_faces(self) -> np.ndarray:
        return resting_faces(self.low_poly)

    @cached_property
    def scanned(self) -> bool:
        return flat_share(self.mesh) < LEAST_FLAT

    @cached_property
    def solid(self) -> Solid:
        points = (self.low_poly.extremes - self.low_poly.centre) / self.low_poly.diameter
        return Solid(self.surfaces, np.array([points.min(0), points.max(0)]))

    def sampled(self) -> ObjectModel:
        """Itself, with the solver's samples made now, and not later on whichever thread first needs them."""
        _ = self.contours, self.surfaces, self.scanned
        return self
