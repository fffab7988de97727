"""Masks."""

import numpy as np


def overlap(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The share of each mask that lies in the other."""
    shared = np.count_nonzero(first & second)
    return (shared / np.count_nonzero(first), shared / np.count_nonzero(second)) if shared else (0.0, 0.0)
