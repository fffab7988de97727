"""Masks for what the poses so far leave unexplained of a pile."""

import cv2
import numpy as np

from ..geometry.regions import overlap
from ..networks.segmenter import Sam2Segmenter
from ..records import Photo
from .relief import relief_of

SHALLOWEST = 0.06  # of an instance's width in the photo; a narrower leftover is a rim or a shadow
MOST_EXPLAINED = 0.4  # share of a new mask
SMALLEST, LARGEST = 0.12, 2.5  # of a new mask, in areas of an instance


def leftover_masks(
    photo: Photo, leftover: np.ndarray, explained: np.ndarray, area: float, count: int, segmenter: Sam2Segmenter
) -> list[np.ndarray]:
    """From prompts at up to so many of the deepest spots of the (H, W) `leftover`. An instance has `area` pixels.

    The spots are taken out of `leftover`, so that another call gives others.
    """
    free = leftover & ~explained
    if relief := relief_of(photo):
        free &= ~relief.steps
    depths = cv2.distanceTransform(np.pad(free, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    width, pixels = area**0.5, list[tuple[int, int]]()
    while len(pixels) < count and depths.max() > max(SHALLOWEST * width, 2):
        row, column = divmod(int(depths.argmax()), depths.shape[1])
        pixels.append((column, row))
        cv2.circle(leftover.view(np.uint8), (column, row), round(0.45 * width), (0,), -1)
        depths *= leftover
    masks = []
    for choices in segmenter.around_points(photo, np.array(pixels, float)) if pixels else []:
        fitting = [mask for mask in choices if SMALLEST < np.count_nonzero(mask) / area < LARGEST]
        if new := [mask for mask in fitting if overlap(mask, explained)[0] < MOST_EXPLAINED]:
            masks.append(max(new, key=np.count_nonzero))
    return masks
