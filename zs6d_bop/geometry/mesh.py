"""A triangle mesh in millimetres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..fingerprint import fingerprint


@dataclass(frozen=True, eq=False)
class Mesh:
    """Coloured by a texture, by its vertices, or not at all."""

    vertices: np.ndarray  # (V, 3) float64
    faces: np.ndarray  # (F, 3) int32, wound either way
    vertex_colours: np.ndarray | None = None  # (V, 3) uint8
    texture: np.ndarray | None = None  # (H, W, 3) uint8
    face_uvs: np.ndarray | None = None  # (F, 3, 2) float32; v points up, and the texture repeats beyond 0..1

    @cached_property
    def identity(self) -> str:
        return fingerprint(self.vertices, self.faces, self.vertex_colours, self.texture, self.face_uvs)

    @property
    def coloured(self) -> bool:
        return self.vertex_colours is not None or self.texture is not None

    @cached_property
    def extremes(self) -> np.ndarray:
        """(n, 3) vertices that reach furthest in a few hundred directions: nearly the convex hull, even if flat."""
        directions = np.random.default_rng(0).normal(size=(256, 3))
        furthest = [(some @ self.vertices.T).argmax(1) for some in np.split(np.vstack([directions, -directions]), 32)]
        return self.vertices[np.unique(furthest)]

    @cached_property
    def diameter(self) -> float:
        return float(np.linalg.norm(self.extremes[:, None] - self.extremes, axis=-1).max())

    @cached_property
    def centre(self) -> np.ndarray:
        """(3,) near the centre of the smallest enclosing sphere, so it does not depend on the file's frame."""
        centre = self.extremes.mean(0)
        for step in range(2, 300):  # Badoiu and Clarkson's iteration
            centre = centre + (self.extremes[((self.extremes - centre) ** 2).sum(1).argmax()] - centre) / step
        return centre

    @cached_property
    def radius(self) -> float:
        """Of the sphere about `centre` that holds every vertex."""
        return float(np.linalg.norm(self.vertices - self.centre, axis=1).max())

    @cached_property
    def face_normals(self) -> np.ndarray:
        """(F, 3), each as long as twice its face's area."""
        corners = self.vertices[self.faces]
        return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The surface's centroid and covariance. The midpoints of a triangle's edges integrate both exactly."""
        corners = self.vertices[self.faces]
        midpoints = ((corners + np.roll(corners, 1, axis=1)) / 2).reshape(-1, 3)
        weights = np.linalg.norm(self.face_normals, axis=1).repeat(3)
        return np.average(midpoints, 0, weights), np.cov(midpoints.T, aweights=weights, bias=True)

    @cached_property
    def box(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Along the principal axes, the shortest side first: the axes (3, 3), the sides (3,) and the middle (3,)."""
        axes = np.linalg.eigh(self.moments[1])[1].T
        along = (self.extremes - self.centre) @ axes.T
        sides = np.ptp(along, axis=0)
        return axes[sides.argsort()], np.sort(sides), self.centre + (along.min(0) + sides / 2) @ axes
