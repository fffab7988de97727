"""Masks."""

import cv2
import numpy as np


def overlap(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The share of each mask that lies in the other."""
    shared = np.count_nonzero(first & second)
    return (shared / np.count_nonzero(first), shared / np.count_nonzero(second)) if shared else (0.0, 0.0)


def without_specks(mask: np.ndarray) -> np.ndarray:
    """Stray islands would widen the crop around a mask, and pinholes would be taken for edges."""
    for value, share in ((True, 0.04), (False, 0.015)):
        _, labels, stats, _ = cv2.connectedComponentsWithStats((mask == value).view(np.uint8))
        small = stats[:, cv2.CC_STAT_AREA] < share * np.count_nonzero(mask)
        small[0] = False
        if small.any():
            mask = mask ^ small[labels]
    return mask
