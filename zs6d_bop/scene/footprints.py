"""Poses drawn on a coarse grid over the photo, and how much each two of them have in common there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..compiled import compiled


class Footprint(NamedTuple):
    top: int
    left: int
    depths: np.ndarray  # (rows, columns) float32 in mm: 0 off the silhouette, and negative where the mask lacks it


def overlaps(footprints: Sequence[Footprint], known: np.ndarray) -> np.ndarray:
    """(4, n, n) on the cells that the row's pose explains. `known` is this for the first so many footprints.

    The layers count those that the column's pose explains too and those in its silhouette. On the latter, they then sum
    the row's depths and the column's.
    """
    counts = np.zeros((4, len(footprints), len(footprints)), np.float32)
    counts[:, : known.shape[1], : known.shape[1]] = known
    boxes = np.array([(one.top, one.left, *one.depths.shape) for one in footprints])
    starts = np.cumsum([0, *(one.depths.size for one in footprints)])
    _count(np.concatenate([one.depths.ravel() for one in footprints]), starts, boxes, known.shape[1], counts)
    return counts


@compiled(fastmath=True)
def _count(depths: np.ndarray, starts: np.ndarray, boxes: np.ndarray, known: int, counts: np.ndarray) -> None:
    for i in range(len(boxes)):
        for j in range(known if i < known else 0, len(boxes)):
            left = max(boxes[i, 1], boxes[j, 1])
            width = min(boxes[i, 1] + boxes[i, 3], boxes[j, 1] + boxes[j, 3]) - left
            if width <= 0:
                continue
            shared = covered = own_sum = their_sum = np.float32(0)
            for y in range(max(boxes[i, 0], boxes[j, 0]), min(boxes[i, 0] + boxes[i, 2], boxes[j, 0] + boxes[j, 2])):
                own = depths[starts[i] + (y - boxes[i, 0]) * boxes[i, 3] + left - boxes[i, 1] :]
                theirs = depths[starts[j] + (y - boxes[j, 0]) * boxes[j, 3] + left - boxes[j, 1] :]
                for x in range(width):
                    both = np.float32((own[x] > 0) & (theirs[x] != 0))
                    shared += np.float32((own[x] > 0) & (theirs[x] > 0))
                    covered, own_sum, their_sum = (
                        covered + both,
                        own_sum + both * own[x],
                        their_sum + both * abs(theirs[x]),
                    )
            counts[0, i, j], counts[1, i, j], counts[2, i, j], counts[3, i, j] = shared, covered, own_sum, their_sum
