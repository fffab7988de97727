"""A mesh drawn over a real photo. Such pictures say how fast a method is, and not how accurate."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.records import Pose
from zs6d_bop.render.surface import draw_surface

from .workbench import OBJECT

NAME = f"obj_{OBJECT:06d}"  # as the commands call it
WALL = 1500  # mm


def posed(degrees: float, t: np.ndarray) -> Pose:
    """Seen from above, and turned so far about the mesh's y axis."""
    return Pose(NAME, Rotation.from_euler("yx", [degrees, 150], degrees=True).as_matrix(), t, 1.0)


def drawn(ground: np.ndarray, K: np.ndarray, mesh: Mesh, poses: Iterable[Pose]) -> tuple[np.ndarray, np.ndarray]:
    """RGB and depth."""
    rgb, depth = ground.copy(), np.full(ground.shape[:2], WALL, np.float32)
    for pose in poses:
        surface = draw_surface(mesh, pose.R, pose.t, K, *depth.shape)
        front = surface.depth < depth
        light = 0.5 + 0.5 * abs(surface.normals[front][:, 2:])
        rgb[front], depth[front] = 255 * light * surface.albedo[front], surface.depth[front]
    return rgb, depth
