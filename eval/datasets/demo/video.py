"""The demo's video: a mesh that is turned in the air above a table."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.records import Pose
from zs6d_bop.render.surface import draw_surface

FRAMES = 60
WALL = 1500  # mm


def turning(name: int) -> Iterator[Pose]:
    """One for each frame. It turns by about 2° and moves by up to 6 mm a frame."""
    for number in range(FRAMES):
        sway = np.sin(2 * np.pi * number / FRAMES)
        R = Rotation.from_euler("zx", [30 + 2 * number, 115 + 10 * sway], degrees=True).as_matrix()
        yield Pose(name, R, np.array([60 * sway, 0, 520]), 1.0)


def drawn(ground: np.ndarray, K: np.ndarray, mesh: Mesh, poses: Iterable[Pose]) -> tuple[np.ndarray, np.ndarray]:
    """RGB and depth of the mesh at each pose, over a photo that stands for a wall behind them."""
    rgb, depth = ground.copy(), np.full(ground.shape[:2], WALL, np.float32)
    for pose in poses:
        surface = draw_surface(mesh, pose.R, pose.t, K, *depth.shape)
        front = surface.depth < depth
        light = 0.5 + 0.5 * abs(surface.normals[front][:, 2:])
        rgb[front], depth[front] = 255 * light * surface.albedo[front], surface.depth[front]
    return rgb, depth
