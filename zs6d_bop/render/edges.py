"""A posed mesh as a line drawing. Edges are found between pixels, so any mesh has them, however it is put together."""

import math
from dataclasses import dataclass

import numpy as np

from ..compiled import compiled
from ..geometry.camera import project
from ..geometry.mesh import Mesh
from .zbuffer import rasterise, to_pixels

CREASE_COSINE = math.cos(math.radians(35))  # faces that meet at a flatter angle are taken for one curved surface
LEAST_STEP = 1.5  # between two parallel faces, in the width of a pixel at their distance


@dataclass(frozen=True, eq=False)
class Patch:
    """A mesh that lies wholly in front of the camera, drawn within its own box of the picture."""

    left: int
    top: int
    K: np.ndarray  # (3, 3) for the box's pixels
    depth: np.ndarray  # (h, w) float32 along z, inf where there is no object
    normals: np.ndarray  # (h, w, 3) float32 in the camera's frame, facing the camera

    @classmethod
    def of(
        cls, mesh: Mesh, R: np.ndarray, t: np.ndarray, K: np.ndarray, size: tuple[int, int], margin: int
    ) -> Patch | None:
        """None if nothing of it is in a picture of this width and height."""
        R, t = (np.array(array, np.float64, order="C") for array in (R, t))
        corners = project(mesh.extremes @ R.T + t, K)
        low, high = corners.min(0), corners.max(0)
        room = margin + 0.02 * (high - low).max()  # the extremes are only nearly the convex hull
        (left, top), (right, bottom) = np.clip([low - room, high + room + 1], 0, size).astype(int).tolist()
        K = K - np.outer([left, top, 0], [0, 0, 1.0])
        depth, seen = rasterise(to_pixels(mesh.vertices, R, t, K), mesh.faces, bottom - top, right - left)
        if seen.max(initial=-1) < 0:
            return None
        return cls(left, top, K, depth, _normals(seen, mesh.face_normals, R, np.linalg.inv(K)))

    @property
    def box(self) -> tuple[slice, slice]:
        height, width = self.depth.shape
        return np.s_[self.top : self.top + height, self.left : self.left + width]

    def edges(self, reach: int) -> np.ndarray:
        """(n, 7) int32, for each two neighbours with an edge between them: the x and y of the first and of the second,
        those of the nearer one, and whether the edge is on the outline. A crease may be rounded over `reach` pixels
        on each side."""
        return _edges(self.depth, self.normals, np.linalg.inv(self.K), reach)


@compiled(fastmath=True, error_model="numpy")
def _normals(seen: np.ndarray, face_normals: np.ndarray, R: np.ndarray, to_ray: np.ndarray) -> np.ndarray:
    height, width = seen.shape
    normals = np.zeros((height, width, 3), np.float32)
    for y in range(height):
        last = -1
        nx = ny = nz = 0.0
        for x in range(width):
            face = seen[y, x]
            if face < 0:
                continue
            if face != last:
                last = face
                a, b, c = face_normals[face, 0], face_normals[face, 1], face_normals[face, 2]
                nx = R[0, 0] * a + R[0, 1] * b + R[0, 2] * c
                ny = R[1, 0] * a + R[1, 1] * b + R[1, 2] * c
                nz = R[2, 0] * a + R[2, 1] * b + R[2, 2] * c
                ray_x, ray_y = _ray(to_ray, x, y)
                scale = math.copysign(1 / math.sqrt(a * a + b * b + c * c + 1e-60), -(nx * ray_x + ny * ray_y + nz))
                nx, ny, nz = nx * scale, ny * scale, nz * scale
            normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = nx, ny, nz
    return normals


@compiled(inline="always")
def _ray(to_ray: np.ndarray, x: int, y: int) -> tuple[float, float]:
    return to_ray[0, 0] * x + to_ray[0, 1] * y + to_ray[0, 2], to_ray[1, 1] * y + to_ray[1, 2]


@compiled(error_model="numpy")
def _edges(depth: np.ndarray, normals: np.ndarray, to_ray: np.ndarray, reach: int) -> np.ndarray:
    height, width = depth.shape
    found = []
    for dx, dy in ((1, 0), (0, 1)):
        for y in range(height - dy):
            for x in range(width - dx):
                z, z2 = depth[y, x], depth[y + dy, x + dx]
                if min(z, z2) == np.inf:
                    continue
                outline = max(z, z2) == np.inf
                if (
                    outline
                    or _is_crease(normals, x, y, dx, dy, reach)
                    or _is_step(depth, normals, to_ray, x, y, dx, dy)
                ):
                    near_x, near_y = (x, y) if z < z2 else (x + dx, y + dy)
                    found.append((x, y, x + dx, y + dy, near_x, near_y, int(outline)))
    return np.array(found, np.int32) if found else np.zeros((0, 7), np.int32)


@compiled(inline="always")
def _cosine(normals: np.ndarray, x: int, y: int, dx: int, dy: int, reach: int) -> float:
    """Between the normals that lie `reach` pixels beyond two neighbours, on either side. 0 if one is off the object."""
    y1, x1, y2, x2 = y - reach * dy, x - reach * dx, y + (reach + 1) * dy, x + (reach + 1) * dx
    cosine = np.float32(0)
    for k in range(3):
        cosine += normals[y1, x1, k] * normals[y2, x2, k]
    return float(cosine)


@compiled(inline="always")
def _is_crease(normals: np.ndarray, x: int, y: int, dx: int, dy: int, reach: int) -> bool:
    """A sharp one, or the middle of one that is rounded, as all are on a scan."""
    if _cosine(normals, x, y, dx, dy, 0) < CREASE_COSINE:
        return True
    place, length = (x, normals.shape[1]) if dx else (y, normals.shape[0])
    if not reach < place < length - reach - 2 or _cosine(normals, x, y, dx, dy, reach) >= CREASE_COSINE:
        return False
    before = here = after = 0.0
    for step in range(reach + 1):
        before += _cosine(normals, x - dx, y - dy, dx, dy, step)
        here += _cosine(normals, x, y, dx, dy, step)
        after += _cosine(normals, x + dx, y + dy, dx, dy, step)
    return here < before and here <= after


@compiled(inline="always")
def _is_step(depth: np.ndarray, normals: np.ndarray, to_ray: np.ndarray, x: int, y: int, dx: int, dy: int) -> bool:
    z, z2 = depth[y, x], depth[y + dy, x + dx]
    least = LEAST_STEP * min(z, z2) * to_ray[0, 0]
    if abs(z2 - z) < least:
        return False
    # A face seen at a slant also changes fast in depth, but each pixel then lies in the other's plane.
    (ray_x, ray_y), (ray_x2, ray_y2) = _ray(to_ray, x, y), _ray(to_ray, x + dx, y + dy)
    gap_x, gap_y, first, second = (
        ray_x2 * z2 - ray_x * z,
        ray_y2 * z2 - ray_y * z,
        normals[y, x],
        normals[y + dy, x + dx],
    )
    off_first = first[0] * gap_x + first[1] * gap_y + first[2] * (z2 - z)
    off_second = second[0] * gap_x + second[1] * gap_y + second[2] * (z2 - z)
    return off_first * off_second > 0 and min(abs(off_first), abs(off_second)) > least
