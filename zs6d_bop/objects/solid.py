"""The space that an object fills. It is carved from views of the surface, so the mesh need not be closed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .surfaces import DEPTH, Surfaces

VIEW_STEP = 7  # about 30 of the views, from all sides
POINTS, TRIES = 200, 20_000


@dataclass(frozen=True, eq=False)
class Solid:
    """Points are in the mesh's axes, in diameters from its centre."""

    surfaces: Surfaces
    box: np.ndarray  # (2, 3) its lowest and highest corner

    def holds(self, points: np.ndarray) -> np.ndarray:
        """(n,) whether each point lies behind the surface in every view."""
        left = np.arange(len(points))
        for (layers, placement), to_cells in zip(self.surfaces[::VIEW_STEP], self._to_cells):
            columns, rows, levels = ((points[left] - placement[3]) @ to_cells).round().astype(int).T
            surface = layers[DEPTH, rows.clip(0, layers.shape[1] - 1), columns.clip(0, layers.shape[2] - 1)]
            left = left[(surface > 0) & (levels >= surface)]
            if not len(left):
                break
        return np.bincount(left, minlength=len(points)).astype(bool)

    @cached_property
    def points(self) -> np.ndarray:
        """(n, 3) spread evenly inside. A sheet has none."""
        tries = np.random.default_rng(0).uniform(self.box[0], self.box[1], (TRIES, 3))
        return tries[self.holds(tries)][:POINTS]

    @cached_property
    def _to_cells(self) -> np.ndarray:
        return np.linalg.inv([view.placement[:3] for view in self.surfaces[::VIEW_STEP]])
