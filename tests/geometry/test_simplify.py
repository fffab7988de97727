from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from trimesh import creation

from zs6d_bop.geometry.closest import FaceTree
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.simplify import simplified
from zs6d_bop.render.surface import draw_surface


def fine(*shapes, edge):
    shape = trimesh.util.concatenate(shapes)
    vertices, faces = trimesh.remesh.subdivide_to_size(shape.vertices, shape.faces, edge)
    return Mesh(vertices, faces.astype(np.int32))


def as_soup(mesh):
    return Mesh(mesh.vertices[mesh.faces].reshape(-1, 3), np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3))


def open_sheet():
    return fine(trimesh.Trimesh([[0, 0, 0], [90, 0, 0], [90, 60, 9], [0, 60, 0]], [[0, 1, 2], [0, 2, 3]]), edge=1.5)


SHAPES = {
    "ball": lambda: fine(creation.icosphere(5, 50), edge=9),
    "soup": lambda: as_soup(fine(creation.torus(40, 12, 128, 64), edge=9)),
    "box with an aerial": lambda: fine(creation.box([60, 40, 20]), creation.cylinder(0.4, 90, 8), edge=3),
    "long thin triangles": lambda: fine(creation.cylinder(30, 80, 3000), edge=200),
    "open sheet": open_sheet,
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_surface_stays_where_it_was(name):
    mesh = SHAPES[name]()
    small = simplified(mesh, 4000)
    assert 3500 < len(small.faces) <= 4000 < len(mesh.faces) / 2
    for one, other in ((mesh, small), (small, mesh)):
        points = np.vstack([one.extremes, one.vertices[one.faces[:: len(one.faces) // 2000]].mean(1)])
        assert FaceTree(other).closest(points, 100.0).distances.max() < 0.0025 * mesh.diameter


def test_a_small_mesh_is_left_alone():
    mesh = open_sheet()
    assert simplified(mesh, len(mesh.faces)) is mesh


@pytest.mark.parametrize("textured", [False, True])
def test_a_print_on_flat_faces_survives(textured):
    mesh = fine(creation.box([60, 60, 60]), edge=2)
    if textured:  # each side has a chart of its own, so every edge of the box is a seam
        side = np.abs(mesh.face_normals).argmax(1)
        flat = np.take_along_axis(mesh.vertices[mesh.faces], (side[:, None, None] + [1, 2]) % 3, axis=2)
        uvs = (flat / 64 + 0.5 + side[:, None, None] * [1, 0]) / [3, 1]
        texture = np.random.default_rng(0).integers(0, 256, (5, 15, 3), np.uint8).repeat(20, 0).repeat(20, 1)
        mesh = replace(mesh, texture=texture, face_uvs=uvs.astype(np.float32))
    else:
        mesh = replace(mesh, vertex_colours=np.where(np.sin(mesh.vertices / 6 + 1) > 0, 240, 20).astype(np.uint8))
    R, K = Rotation.from_rotvec([0.6, 0.7, 0.1]).as_matrix(), np.array([[900, 0, 100], [0, 900, 100], [0, 0, 1]])
    before, after = (draw_surface(one, R, [0, 0, 500], K, 200, 200) for one in (mesh, simplified(mesh, 6000)))
    assert np.abs(before.albedo - after.albedo)[before.mask].mean() < (0.001 if textured else 0.02)
