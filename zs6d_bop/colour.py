"""Colour spaces."""

import cv2
import numpy as np


def lab(rgb: np.ndarray) -> np.ndarray:
    """(..., 3) sRGB from 0 to 1 to float32 CIELAB, with L from 0 to 100."""
    return cv2.cvtColor(rgb.astype(np.float32).reshape(1, -1, 3), cv2.COLOR_RGB2Lab).reshape(rgb.shape)
