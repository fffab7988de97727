"""The matches term: each matched point of the mesh should land on its pixel."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..compiled import compiled
from ..geometry.vectors import row
from ..records import Matches
from .observation import Observation
from .pixels import NEAREST, projected, sample, set_jacobian
from .solver import COLUMNS, REACH_ABOVE, REACH_BELOW, RESIDUAL, VISIBILITY, WEIGHT

MOST_MATCHES = 96
TOLERANCE = 5.0  # units


@dataclass(frozen=True, eq=False)
class MatchesTerm:
    name: ClassVar[str] = "matches"

    observation: Observation
    matches: Matches
    weight: float

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        seen = self.observation
        return _rows(seen.camera(R, centre)[0], self._pairs, seen.hidden, seen.unit, self.weight)

    def agreement(self, R: np.ndarray, centre: np.ndarray) -> float:
        """0..1: how near the matches land, on average."""
        return float(np.sqrt(self.rows(R, centre, 0)[:, WEIGHT] / self.weight).mean())

    @cached_property
    def _pairs(self) -> np.ndarray:
        """(n, 5): the point as the solver measures it, and the pixel."""
        mesh = self.observation.mesh
        points = (self.matches.points[:MOST_MATCHES] - mesh.centre) / mesh.diameter
        return np.hstack([points, self.matches.pixels[:MOST_MATCHES]], dtype=np.float64)


@compiled(fastmath=True, error_model="numpy")
def _rows(camera: np.ndarray, pairs: np.ndarray, hidden: np.ndarray, unit: float, weight: float) -> np.ndarray:
    """Two rows a match: across, and down."""
    rows = np.zeros((2 * len(pairs), COLUMNS), np.float32)
    rows[:, REACH_BELOW] = rows[:, REACH_ABOVE] = 3 * TOLERANCE
    for i in range(len(pairs)):
        pixel = projected(camera, row(pairs, i))
        if pixel[2] <= NEAREST:
            continue
        way = (pairs[i, 3] - pixel[0]) / unit, (pairs[i, 4] - pixel[1]) / unit
        for axis in range(2):
            one = rows[2 * i + axis]
            set_jacobian(one, camera, row(pairs, i), pixel, (1 - axis) / unit, axis / unit)
            one[RESIDUAL], one[VISIBILITY] = way[axis], 1 - sample(hidden, pairs[i, 3], pairs[i, 4], 0) / 255
            # A wrong match is wrong on both axes, however near it falls on one.
            one[WEIGHT] = weight / (1 + (way[0] ** 2 + way[1] ** 2) / TOLERANCE**2) ** 2
    return rows
