"""Where hypotheses lie in a photo and in space, and so which of them hide or exclude each other."""

from collections.abc import Sequence

import numpy as np

from ..geometry.directions import unit
from ..objects.model import Models
from ..records import Photo, Pose
from ..render.zbuffer import depth_patch
from ..threads import thread_map
from .footprints import Footprint, overlaps

CELLS_ACROSS = 360  # along the photo's longer side, at most
MOSTLY_TAKEN = 0.6  # share of a mask that other poses explain, at which it is theirs
ALIKE = 0.8  # share of each one's pixels that the other explains
DISTANCE_ERROR = 0.03  # of a right pose, as a share of its distance
SUNKEN = 0.2  # share of a solid's volume inside another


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
        self._counts = np.zeros((4, 0, 0), np.float32)  # as `overlaps` gives them
        self._shared: np.ndarray = np.zeros((0, 0))  # how many the column's pose explains too
        self._covered: np.ndarray = np.zeros((0, 0))  # how many lie in its silhouette
        self._behind = np.zeros((0, 0), bool)  # whether it is surely in front of those
        # Whether the two explain the same pixels, or one of them shows where the other would hide it.
        self.conflicts = np.zeros((0, 0), bool)

    def add(self, poses: Sequence[Pose]) -> None:
        if not poses:
            return
        self._poses += poses
        self._centres += [pose.R @ self._models[pose.object].low_poly.centre + pose.t for pose in poses]
        self._footprints += thread_map(self._footprint, poses)
        self._counts = overlaps(self._footprints, self._counts)
        self._shared, self._covered, own_depths, their_depths = self._counts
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
        areas = np.array([np.count_nonzero(one.depths) for one in self._footprints])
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
        held = pose.region[:: self._stride, :: self._stride][top : top + depth.shape[0], left : left + depth.shape[1]]
        return Footprint(top, left, np.where(np.isfinite(depth), np.where(held, depth, -depth), np.float32(0)))
