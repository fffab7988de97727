"""How much of a mesh is exactly flat, which tells a CAD model from a scan."""

import numpy as np

from .directions import unit
from .mesh import Mesh

STEPS = 3000  # to a radian and to a diameter, in which two planes must agree


def flat_share(mesh: Mesh) -> float:
    """The share of the surface whose triangles lie in one plane with another."""
    normals = unit(mesh.face_normals)
    offsets = ((mesh.vertices[mesh.faces[:, 0]] - mesh.centre) * normals).sum(1) / mesh.diameter
    planes = np.round(np.column_stack([normals, offsets]) * STEPS).astype(np.int16).view(np.int64).ravel()
    _, plane, triangles = np.unique(planes, return_inverse=True, return_counts=True)
    return float(np.average(triangles[plane] > 1, weights=np.linalg.norm(mesh.face_normals, axis=1)))
