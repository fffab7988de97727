"""Small meshes and photos of them, for the tests of the published system."""

import numpy as np
import trimesh

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.records import Cameras, Photo
from zs6d_bop.render.raster import RasterRenderer


def lumpy(seed, offset=(0, 0, 0)):
    """About 100 mm across, with no symmetry, and painted in patches."""
    rng, sphere = np.random.default_rng(seed), trimesh.creation.icosphere(4)
    bumps = np.exp(6 * (sphere.vertices @ trimesh.unitize(rng.normal(size=(5, 3))).T - 1)).sum(1, keepdims=True)
    patch = (sphere.vertices @ trimesh.unitize(rng.normal(size=(40, 3))).T).argmax(1)
    colours = rng.integers(30, 230, (40, 3), np.uint8)[patch]
    return Mesh(sphere.vertices * (35 + 25 * bumps) + offset, sphere.faces.astype(np.int32), colours)


def photo_of(mesh, R, t, size=400):
    """The photo, on a grey ground, and the object's mask."""
    K = np.array([[700.0, 0, size / 2], [0, 700, size / 2], [0, 0, 1]])
    views = RasterRenderer().render(mesh, Cameras(R[None], np.array([t], float), K[None], size))
    return Photo(np.where(views.mask[0, ..., None], views.rgb[0], np.uint8(128)), K), views.mask[0]
