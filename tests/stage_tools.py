"""Scenes with a known answer, for the stages that need no network."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import trimesh
from bop_eval.datasets.demo import shapes
from scipy.spatial.transform import Rotation

from zs6d_bop.geometry.camera import rays
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.records import Photo
from zs6d_bop.render.surface import draw_depth, draw_surface

K = np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
AROUND_Z = Symmetries(axes=np.array([[0.0, 0, 1]]), offsets=np.zeros((1, 3)))


def bracket():
    parts = shapes.box(100, 60, 15), shapes.moved(shapes.box(20, 35, 60), (35, 10, 30))
    return shapes.painted(shapes.joined(*parts), (200, 90, 40))


def rod():
    """50 times as long as it is thick, with a short hook."""
    parts = shapes.box(200, 4, 4), shapes.moved(shapes.box(4, 24, 4), (98, 10, 0))
    return shapes.painted(shapes.joined(*parts), (220, 220, 80))


def washer():
    return shapes.painted(shapes.ring(25, 50, 20), (150, 190, 220))


def spotted_ball():
    ball = shapes.ellipsoid(50, 50, 50)
    waves = np.sin(ball.vertices @ np.random.default_rng(1).normal(0, 0.08, (3, 4))).sum(1)
    return replace(ball, vertex_colours=np.repeat((150 + 25 * waves)[:, None], 3, 1).astype(np.uint8))


def printed_ball():
    """With a pattern as fine as print, a few pixels wide."""
    ball = trimesh.creation.icosphere(4, 50)
    waves = np.sin(ball.vertices @ np.random.default_rng(1).normal(0, 0.25, (3, 6))).sum(1)
    colours = np.repeat((150 + 17 * waves)[:, None], 3, 1).astype(np.uint8)
    return Mesh(np.array(ball.vertices), ball.faces.astype(np.int32), colours)


def models_of(meshes, symmetries=None):
    return {name: ObjectModel(lambda m=mesh: m, symmetries or Symmetries()) for name, mesh in meshes.items()}


@cache
def model_of(make):
    """Shared, since its samples take a second."""
    return ObjectModel(make, Symmetries())


def turned(R, degrees):
    return Rotation.from_rotvec(degrees, degrees=True).as_matrix() @ R


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(first @ second.T).magnitude())


def photograph(mesh, R, t, K=K):
    """Lit from one side, unlike the templates, on a mottled ground. Returns the photo and the silhouette."""
    surface = draw_surface(mesh, R, t, K, 480, 640)
    light = 0.4 + 0.6 * (surface.normals @ [0.5, -0.5, -0.7]).clip(0)
    ground = cv2.resize(np.random.default_rng(0).uniform(0, 0.35, (30, 40, 3)), (640, 480))
    rgb = np.where(surface.mask[..., None], surface.albedo * light[..., None], ground)
    return Photo((cv2.GaussianBlur(rgb, (0, 0), 0.7) * 255).clip(0, 255).astype(np.uint8), K), surface.mask


def on_table(mesh, R, t):
    """As `photograph`, with the depth of the mesh on a tilted table, which it touches."""
    photo, mask = photograph(mesh, R, t)
    up = np.array([0, -0.5, -np.sqrt(0.75)])
    table = ((mesh.vertices @ R.T + t) @ up).min() / (rays(np.indices((640, 480), float).T, K) @ up)
    depth = np.minimum(draw_depth(mesh, R, t, K, 480, 640), table)
    return replace(photo, depth=depth + np.random.default_rng(0).normal(0, 0.5, depth.shape)), mask
