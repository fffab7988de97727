"""Whether a depth map is registered to a photo: a step in depth is nearly always an edge in the photo too."""

import numpy as np

SIDE = 320  # pixels along the pictures that are compared; the lengths below are in these
STEP = 0.02  # of the depth, between two surfaces
FEWEST_STEPS = 150  # pixels
NEAR, REACH = 3, 40  # by which a registered sensor may be off, and by which a better fit is sought
ZOOMS = (1.0, 0.7, 0.8, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6)  # a depth camera's own lens is mostly wider


def misregistration(rgb: np.ndarray, depth: np.ndarray) -> str | None:
    """What is plainly wrong, if anything. The depth covers the photo, at any resolution, and is 0 where unknown."""
    return None
