"""Which of the chosen poses hides which, pixel by pixel."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from ..objects.model import Models
from ..records import Photo, Pose
from ..render.surface import draw_depth
from ..threads import thread_map
from .layout import DISTANCE_ERROR

CLEAR_CLAIM = 0.3  # share of two silhouettes' overlap that one mask must hold more of than the other
_SQUARE = np.ones((3, 3), np.uint8)


def occlusions(photo: Photo, poses: Sequence[Pose], models: Models) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each pose, two (H, W) masks: where the others are in front of it, and all the pixels that are theirs."""
    meshes = {pose: models[pose.object].low_poly for pose in poses}
    depths = thread_map(lambda pose: draw_depth(meshes[pose], pose.R, pose.t, photo.K, *photo.rgb.shape[:2]), poses)
    silhouettes = [np.isfinite(depth) for depth in depths]
    hidden = [np.zeros_like(silhouette) for silhouette in silhouettes]
    for pair in combinations(range(len(poses)), 2):
        left, top, width, height = cv2.boundingRect((silhouettes[pair[0]] & silhouettes[pair[1]]).view(np.uint8))
        if width:
            box = np.s_[max(top - 3, 0) : top + height + 3, max(left - 3, 0) : left + width + 3]
            first = _first_in_front(
                photo.rgb[box], [depths[i][box] for i in pair], [poses[i].region[box] for i in pair]
            )
            front, back = pair if first else pair[::-1]
            hidden[back] |= silhouettes[front]
    anyones = np.any(silhouettes, axis=0)
    return [(front, front | (anyones & ~own)) for front, own in zip(hidden, silhouettes)]


def _first_in_front(rgb: np.ndarray, depths: list[np.ndarray], masks: list[np.ndarray]) -> bool:
    """By their distances; where those are too close to tell, by their masks; and else by whose outline shows."""
    silhouettes = [np.isfinite(depth) for depth in depths]
    both = silhouettes[0] & silhouettes[1]
    nearer = np.log(depths[1][both] / depths[0][both]).mean()
    if abs(nearer) > 2 * DISTANCE_ERROR:
        return bool(nearer > 0)
    claim = masks[0][both].mean() - masks[1][both].mean()
    if abs(claim) > CLEAR_CLAIM:
        return bool(claim > 0)

    steps = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, _SQUARE).max(2)
    evidence = []
    for own, other in (silhouettes, silhouettes[::-1]):
        outline = cv2.morphologyEx(own.view(np.uint8), cv2.MORPH_GRADIENT, _SQUARE)
        across = np.logical_and(outline, cv2.erode(other.view(np.uint8), _SQUARE, iterations=2))
        evidence.append(steps[across].mean() if across.any() else 0.0)
    return bool((evidence[0], nearer) > (evidence[1], 0))
