"""Joining the copies of a vertex that files make at seams and creases."""

import numpy as np


def welded(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first vertex at each distinct position (n,), and each vertex's place among those (V,) int32."""
    order = np.lexsort(vertices.T)
    ordered = vertices[order]
    new = np.ones(len(order), bool)
    new[1:] = (ordered[1:] != ordered[:-1]).any(1)
    places = np.empty(len(order), np.int32)
    places[order] = np.cumsum(new) - 1
    return order[new], places
