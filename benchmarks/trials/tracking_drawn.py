"""Drawn videos with true poses: an object tumbles before a real photo, with motion blur, while an arm passes."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from zs6d_bop.geometry.camera import project
from zs6d_bop.geometry.directions import unit
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.render.surface import draw_surface

WIDTH, HEIGHT = 640, 480
K = np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
WIDE_K = np.array([[900.0, 0, 479.5], [0, 900, 199.5], [0, 0, 1]])  # of 960x400
SHUTTER, EXPOSURES = 0.35, 4  # frames, and the drawings that are averaged over it
ARM_EVERY, ARM_WIDTH = 40, 0.35  # frames, and the object's diameters
SKIN = np.array([0.78, 0.56, 0.45], np.float32)
NOISE = 3.0  # grey levels


@dataclass(frozen=True, eq=False)
class DrawnVideo:
    mesh: Mesh  # as the object really is
    backdrop: np.ndarray  # (H, W, 3) uint8
    speed: float  # degrees a frame on average; it swings between nothing and about twice that
    seed: int
    frames: int = 80

    def pose(self, frame: float) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(self.seed)
        first, phases, paces = Rotation.random(rng=random), random.uniform(0, 7, 6), random.uniform(0.7, 1.3, 6)
        turned = np.radians(self.speed) * (frame + 2.2 * np.sin(0.4 * frame))
        waves = np.sin(0.6 * turned * paces + phases)
        R = (Rotation.from_euler("zxy", [0.7 * turned + 0.5 * waves[0], 0.5 * turned, waves[1]]) * first).as_matrix()
        distance = self.mesh.diameter * (3.4 + 0.6 * waves[2])
        return R, distance * np.array([0.25 * waves[3], 0.16 * waves[4], 1]) - R @ self.mesh.centre

    def __iter__(self) -> Iterator[np.ndarray]:
        random = np.random.default_rng(self.seed)
        light = unit(np.array([*random.uniform(-1, 1, 2), -0.8], np.float32))
        backdrop = cv2.resize(self.backdrop, (WIDTH + 160, HEIGHT + 120), interpolation=cv2.INTER_AREA)
        grain = random.normal(0, NOISE, (2 * HEIGHT, WIDTH, 3)).astype(np.float32)
        for frame in range(self.frames):
            left, top = round(80 + 80 * np.sin(0.07 * frame)), round(60 + 60 * np.sin(0.05 * frame + 1))
            picture = backdrop[top : top + HEIGHT, left : left + WIDTH] / np.float32(255)
            self._add_object(picture, frame, light)
            self._add_arm(picture, frame)
            picture = 255 * cv2.GaussianBlur(picture, (0, 0), 0.7) + grain[random.integers(HEIGHT) :][:HEIGHT]
            yield picture.clip(0, 255).astype(np.uint8)

    def _add_object(self, picture: np.ndarray, frame: int, light: np.ndarray) -> None:
        R, t = self.pose(frame)
        x, y, z = K @ (R @ self.mesh.centre + t)
        reach = round(1.15 * K[0, 0] * self.mesh.radius / z) + 12
        left, top = max(round(x / z) - reach, 0), max(round(y / z) - reach, 0)
        window = picture[top : top + 2 * reach, left : left + 2 * reach]
        behind, window[:] = window.copy(), 0
        for moment in frame + SHUTTER * np.linspace(-0.5, 0.5, EXPOSURES):
            shifted = K - np.outer([left, top, 0], [0, 0, 1])
            surface = draw_surface(self.mesh, *self.pose(moment), shifted, *window.shape[:2])
            gloss = 0.3 * (surface.normals @ unit(light - np.array([0, 0, 1], np.float32))).clip(0) ** 30
            lit = surface.albedo * (0.35 + 0.7 * (surface.normals @ light).clip(0))[..., None] + gloss[..., None]
            window += np.where(surface.mask[..., None], lit, behind) / EXPOSURES

    def _add_arm(self, picture: np.ndarray, frame: int) -> None:
        """A slanted, rounded bar that crosses the whole picture."""
        middle = (frame % ARM_EVERY / ARM_EVERY * 1.6 - 0.4) * WIDTH
        half = ARM_WIDTH * K[0, 0] / 3.4 / 2
        across = (np.arange(WIDTH) - middle + 0.3 * (np.arange(HEIGHT)[:, None] - HEIGHT / 2)) / half
        on = abs(across) < 1
        cover = np.minimum(6 * (1 - abs(across[on])), 1)[:, None]
        picture[on] += cover * (SKIN * (0.55 + 0.45 * np.sqrt(1 - across[on] ** 2))[:, None] - picture[on])


def side_by_side(mesh: Mesh, count: int) -> tuple[list[np.ndarray], list[tuple[np.ndarray, np.ndarray]]]:
    """Forty frames of up to ten copies that turn by a degree in each, and their first poses."""
    turns = Rotation.from_euler("xy", [[30, 20 + frame] for frame in range(40)], degrees=True).as_matrix()
    centres = [mesh.diameter * np.array([1.2 * (i % 5 - 2), 1.2 * (i // 5 - 0.5), 6.3]) for i in range(count)]
    frames = []
    for R in turns:
        frames.append(picture := np.full((400, 960, 3), 40, np.uint8))
        for centre in centres:
            left, top = (project(centre, WIDE_K) - 90).astype(int)
            surface = draw_surface(
                mesh, R, centre - R @ mesh.centre, WIDE_K - np.outer([left, top, 0], [0, 0, 1]), 180, 180
            )
            picture[top : top + 180, left : left + 180][surface.mask] = 255 * surface.albedo[surface.mask]
    return frames, [(turns[0], centre - turns[0] @ mesh.centre) for centre in centres]
