"""Points of a mesh's visible surface, which tell whether a motion leaves the mesh looking the same."""

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..geometry.camera import project
from ..geometry.closest import Closest, FaceTree
from ..geometry.directions import unit
from ..geometry.mesh import Mesh
from ..render.zbuffer import rasterise, to_pixels

# Lengths are shares of the object's scale, which is its diameter unless it is a rod.
FINEST = 0.005  # the tolerance for an exact model: the facets of a 24-sided cylinder, or a pixel of a template
COARSEST = 0.03  # the tolerance for the noisiest scan
REACH = 0.06
_NOISE_TO_TOLERANCE = 60  # from the lowest fifth of the distances, which an exact model has at 0, to the largest

_COLOUR_TOLERANCE = 25.0  # in Lab, with lightness at half weight since scans have shadows baked in
_MOST_MISCOLOURED = 0.03  # share of the surface, however scattered
_BY_AREA, _BY_FACE, _FEW = 20_000, 6_000, 250


class Probes:
    """Motions are (4, 4) and act on points relative to `centre`. Probes are in random order, so a prefix is fair."""

    def __init__(self, mesh: Mesh) -> None:
        self.centre, covariance = mesh.moments
        self.spreads, axes = np.linalg.eigh(covariance)
        self.principal_axes = axes.T
        off_long_axis = np.linalg.norm((mesh.extremes - self.centre) @ axes[:, :2], axis=1).max()
        self.scale = min(mesh.diameter, 4 * float(off_long_axis))
        self._mesh, self._tree = mesh, FaceTree(mesh)
        self._texture = (
            None if mesh.texture is None else cv2.resize(mesh.texture, (512, 512), None, 0, 0, cv2.INTER_AREA)
        )

        # Small features have little area but many faces, so some probes are drawn by face.
        random, areas = np.random.default_rng(0), np.linalg.norm(mesh.face_normals, axis=1)
        by_area = random.choice(len(areas), _BY_AREA, p=areas / areas.sum())
        faces = np.concatenate([by_area, random.choice(np.flatnonzero(areas), _BY_FACE)])
        weights = random.dirichlet(np.full(3, 1.0), len(faces))
        points = self._positions(faces, weights)
        seen = _visible(mesh, points + self.centre)
        self.points, self._colours = points[seen], self._lab(faces[seen], weights[seen])
        self._even = int(seen[:_BY_AREA].sum())  # this many, at the start, are spread evenly
        self._neighbours = KDTree(self.points[: self._even])

    def holds(self, motion: np.ndarray) -> bool:
        """Whether the motion is a symmetry. One probe far from the surface, or one patch of another colour, says no."""
        distances, colour_gaps = self.gaps(motion[None], np.s_[:_FEW])
        if distances.max() > COARSEST * self.scale or (colour_gaps > 1).mean() > 3 * _MOST_MISCOLOURED:
            return False
        tolerance = self.tolerance(motion)
        (distances,), (colour_gaps,) = self.gaps(motion[None], np.s_[:], reach=1.01 * tolerance)
        miscoloured = colour_gaps[: self._even] > 1
        if distances.max() > tolerance or miscoloured.mean() > _MOST_MISCOLOURED:
            return False
        patches = self._neighbours.query(self.points[: self._even][miscoloured], 8)[1]
        return not miscoloured[patches].all(1).any()

    def tolerance(self, motion: np.ndarray) -> float:
        """In mm: wide for a scan, whose noise shows everywhere, and narrow where much of the surface fits exactly."""
        aligned = self.fitted(motion, np.arange(0))  # or a slight misalignment would pass for noise
        noise = np.quantile(self.gaps(aligned[None], np.s_[:_FEW])[0], 0.2)
        return float(np.clip(_NOISE_TO_TOLERANCE * noise, FINEST * self.scale, COARSEST * self.scale))

    def gaps(
        self, motions: np.ndarray, chosen: slice | np.ndarray, reach: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(M, n) twice: how far from the surface each probe lands in mm, and its change of colour in tolerances."""
        moved = self.points[chosen] @ motions[:, :3, :3].transpose(0, 2, 1) + motions[:, None, :3, 3]
        closest = self._closest(moved.reshape(-1, 3), reach)
        found = self._lab(closest.faces, closest.weights).reshape(moved.shape)
        colour_gaps = np.linalg.norm(found - self._colours[chosen], axis=-1) / _COLOUR_TOLERANCE
        return closest.distances.reshape(moved.shape[:2]), colour_gaps

    def misfits(self, motions: np.ndarray, chosen: slice | np.ndarray) -> np.ndarray:
        """(M, n) shape and colour in one number, for ranking."""
        distances, colour_gaps = self.gaps(motions, chosen)
        return distances / (0.01 * self.scale) + np.minimum(colour_gaps, 3)

    def witnesses(self, motion: np.ndarray, count: int) -> np.ndarray:
        """Probes on the features that a motion disturbs, and as many at random."""
        chosen = np.arange(0, len(self.points), 3)
        misfits = self.misfits(motion[None], chosen)[0]
        disturbed = chosen[misfits >= misfits.max() / 3]
        return np.concatenate([disturbed[:: max(len(disturbed) // count, 1)][:count], np.arange(count)])

    def fitted(self, motion: np.ndarray, also: np.ndarray) -> np.ndarray:
        """The nearby motion that best maps the shape onto itself, by point-to-plane ICP on a few probes and `also`."""
        points = self.points[np.concatenate([np.arange(_FEW), also])]
        for _ in range(12):
            moved = points @ motion[:3, :3].T + motion[:3, 3]
            closest = self._closest(moved)
            normals = self._mesh.face_normals[closest.faces] * (closest.faces >= 0)[:, None]
            normals = unit(normals)
            gaps = ((self._positions(closest.faces, closest.weights) - moved) * normals).sum(1)
            slopes = np.hstack([np.cross(moved, normals) / self.scale, normals])
            usual = max(3 * np.median(np.abs(gaps)), 0.001 * self.scale)
            weighted = slopes.T / (1 + (gaps / usual) ** 2)
            step = np.linalg.solve(
                weighted @ slopes + 0.02 * np.eye(6), weighted @ gaps
            )  # damped: a cylinder can slide
            update = np.eye(4)
            update[:3, :3], update[:3, 3] = Rotation.from_rotvec(step[:3] / self.scale).as_matrix(), step[3:]
            motion = update @ motion
            if np.abs(step).max() < 1e-4 * self.scale:
                break
        return motion

    def _closest(self, points: np.ndarray, reach: float | None = None) -> Closest:
        return self._tree.closest(points + self.centre, reach or REACH * self.scale)

    def _positions(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.einsum("nc,nck->nk", weights, self._mesh.vertices[self._mesh.faces[faces]]) - self.centre

    def _lab(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        mesh = self._mesh
        if self._texture is not None and mesh.face_uvs is not None:
            u, v = (np.einsum("nc,nck->kn", weights, mesh.face_uvs[faces]) % 1 * 511.999).astype(int)
            rgb = self._texture[::-1][v, u]
        elif mesh.vertex_colours is not None:
            rgb = np.einsum("nc,nck->nk", weights, mesh.vertex_colours[mesh.faces[faces]])
        else:
            return np.zeros((len(faces), 3))
        return cv2.cvtColor((rgb[None] / 255).astype(np.float32), cv2.COLOR_RGB2Lab)[0] * [0.5, 1, 1]


def _visible(mesh: Mesh, points: np.ndarray, views: int = 24, size: int = 192) -> np.ndarray:
    """(n,) whether some view sees each point. What is sealed inside an assembly does not change its looks."""
    distance, seen = 20 * mesh.radius, np.zeros(len(points), bool)
    K = np.array([[9.5 * size, 0, size / 2], [0, 9.5 * size, size / 2], [0, 0, 1]])
    for R in Rotation.random(views, rng=0).as_matrix():
        t = np.array([0, 0, distance]) - R @ mesh.centre
        depth, _ = rasterise(to_pixels(mesh.vertices, np.ascontiguousarray(R), t, K), mesh.faces, size, size)
        placed = points @ R.T + t
        x, y = project(placed, K).round().astype(int).T
        seen |= placed[:, 2] < depth[y, x] + 0.005 * mesh.radius
    return seen
