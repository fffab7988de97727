"""Where hypotheses lie in a photo and in space, and so which of them hide or exclude each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..geometry.directions import unit
from ..objects.model import Models
from ..records import Photo, Pose
from ..render.zbuffer import depth_patch
from ..threads import thread_map

CELLS_ACROSS = 360  # along the photo's longer side, at most
MOSTLY_TAKEN = 0.6  # share of a mask that other poses explain, at which it is theirs
ALIKE = 0.8  # share of each one's pixels that the other explains
DISTANCE_ERROR = 0.03  # of a right pose, as a share of its distance
SUNKEN = 0.2  # share of a solid's volume inside another


class Footprint(NamedTuple):
    cells: np.ndarray  # (n,) of the silhouette on a coarse grid, numbered row by row
    depths: np.ndarray  # (n,) mm
    explained: np.ndarray  # (n,) bool: the pose's mask holds the cell


class Layout:
    """Hypotheses are numbered as they are added. In each (n, n) matrix, a row speaks of the cells that one explains."""

    def __init__(self, photo: Photo, models: Models) -> None:
        self._models, self._stride = models, -(-max(photo.rgb.shape[:2]) // CELLS_ACROSS)
        self._K = photo.K / [[self._stride], [self._stride], [1]]
        self._grid = photo.rgb[:: self._stride, :: self._stride].shape[:2]
        self._poses: list[Pose] = []
        self._centres: list[np.ndarray] = []
        self._footprints: list[Footprint] = []
        self._collisions: dict[tuple[int, int], bool] = {}
        self._counts = np.zeros((4, 0, 0), np.float32)  # as `_products` gives them
        self._shared: np.ndarray = np.zeros((0, 0))  # how many the column's pose explains too
        self._covered: np.ndarray = np.zeros((0, 0))  # how many lie in its silhouette
        self._behind = np.zeros((0, 0), bool)  # whether it is surely in front of those
        # Whether the two explain the same pixels, or one of them shows where the other would hide it.
        self.conflicts = np.zeros((0, 0), bool)

    def add(self, poses: Sequence[Pose]) -> None:
        if not poses:
            return
        known = len(self._poses)
        self._poses += poses
        self._centres += [pose.R @ self._models[pose.object].low_poly.centre + pose.t for pose in poses]
        self._footprints += thread_map(self._footprint, poses)
        new, old = self._footprints[known:], self._footprints[:known]
        counts = np.zeros((4, len(self._poses), len(self._poses)), np.float32)
        counts[:, :known, :known] = self._counts
        counts[:, :, known:] = self._products(self._footprints, new)
        if old:
            counts[:, known:, :known] = self._products(new, old)
        self._counts = counts
        self._shared, self._covered, own_depths, their_depths = counts
        self._behind = own_depths > their_depths * (1 + 2 * DISTANCE_ERROR)
        covered = self._shares(self._covered) > MOSTLY_TAKEN
        either = (self._shares(self._shared) > MOSTLY_TAKEN) | (covered & (covered.T | self._behind))
        self.conflicts = either | either.T

    def rivals(self, number: int) -> tuple[list[int], list[int]]:
        """The hypotheses on its pixels: those of its object, itself among them, and those of other objects."""
        name, areas = self._poses[number].object, self._shared.diagonal()
        near = self._shared[number] > MOSTLY_TAKEN * np.minimum(areas, areas[number])
        near[number] = True
        same = np.array([pose.object == name for pose in self._poses])
        return np.flatnonzero(near & same).tolist(), np.flatnonzero(near & ~same).tolist()

    def alike(self) -> np.ndarray:
        """(n, n) bool: the two explain nearly the same pixels."""
        shares = self._shares(self._shared)
        return np.minimum(shares, shares.T) > ALIKE

    def hidden(self, certainties: np.ndarray) -> np.ndarray:
        """(n,) the share of each silhouette that lies off its mask and behind other poses, which are so certain."""
        in_front = ~(self.conflicts | self._behind)
        areas = np.array([len(one.cells) for one in self._footprints])
        return np.minimum(certainties @ ((self._covered - self._shared) * in_front) / np.maximum(areas, 1), 1)

    def company(self, certainties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n,) twice, 0..1: whether each lies at about the other poses' distance, and whether well before or behind.

        Things lie together, while a mesh that is fitted to something of another size lands at any distance.
        A pose that is alone gets neither.
        """
        others = np.flatnonzero(certainties)
        centres, diameters = np.array(self._centres), np.array([self._diameter(pose) for pose in self._poses])
        distances, sights = np.linalg.norm(centres, axis=1), unit(centres)
        across = np.linalg.norm(sights[:, None] - sights[others], axis=2) * distances[others]
        slopes = (distances[:, None] - distances[others]) / (across + (diameters[:, None] + diameters[others]) / 2)
        weights = certainties[others] * ~self.conflicts[:, others]
        weights /= weights.sum(1, keepdims=True) + 0.3
        together = (weights / (1 + slopes**2)).sum(1)
        return together, weights.sum(1) - together

    def collide(self, first: int, second: int) -> bool:
        """Whether the two solids share a volume, even if their distances are a little off."""
        if (first, second) not in self._collisions:
            numbers = sorted((first, second), key=lambda number: self._diameter(self._poses[number]))
            self._collisions[first, second] = self._sunken(*numbers)
        return self._collisions[first, second]

    def _products(self, rows: Sequence[Footprint], columns: Sequence[Footprint]) -> np.ndarray:
        """(4, rows, columns): the shared and the covered cells, and the sum of each one's depths on the latter."""
        explained, _, depths = self._sparse(rows)
        their_explained, silhouettes, their_depths = (matrix.T.tocsr() for matrix in self._sparse(columns))
        pairs = (explained, their_explained), (explained, silhouettes), (depths * explained, silhouettes)
        return np.array([(left @ right).toarray() for left, right in (*pairs, (explained, their_depths))])

    def _sparse(self, footprints: Sequence[Footprint]) -> list[csr_array]:
        """Three (n, cells): what each explains, its silhouette, and its depths."""
        cells, depths, explained = map(np.concatenate, zip(*footprints))
        starts = np.cumsum([0, *(len(one.cells) for one in footprints)])
        shape = len(footprints), self._grid[0] * self._grid[1]
        layers = explained.astype(np.float32), np.ones_like(depths), depths
        return [csr_array((values, cells, starts), shape) for values in layers]

    def _sunken(self, smaller: int, larger: int) -> bool:
        small, large = self._poses[smaller], self._poses[larger]
        inner, outer = self._models[small.object], self._models[large.object]
        centre, other = self._centres[smaller], self._centres[larger]
        if np.linalg.norm(centre - other) > inner.low_poly.radius + outer.low_poly.radius:
            return False
        points = inner.solid.points * self._diameter(small) @ small.R.T + centre - other
        for slide in (0, -DISTANCE_ERROR, DISTANCE_ERROR):
            held = outer.solid.holds((points + slide * centre) @ large.R / self._diameter(large))
            if held.sum() <= SUNKEN * len(held):
                return False
        return True

    def _diameter(self, pose: Pose) -> float:
        return self._models[pose.object].low_poly.diameter

    def _shares(self, counts: np.ndarray) -> np.ndarray:
        return counts / np.maximum(self._shared.diagonal(), 1)[:, None]

    def _footprint(self, pose: Pose) -> Footprint:
        mesh = self._models[pose.object].low_poly
        R, t = np.ascontiguousarray(pose.R, np.float64), np.ascontiguousarray(pose.t, np.float64)
        depth, top, left = depth_patch(mesh.vertices, mesh.faces, R, t, self._K, *self._grid)
        rows, columns = np.nonzero(np.isfinite(depth))
        explained = pose.region[(rows + top) * self._stride, (columns + left) * self._stride]
        return Footprint((rows + top) * self._grid[1] + columns + left, depth[rows, columns], explained)
