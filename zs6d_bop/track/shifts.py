"""Where in a frame an object may have gone: its last look and its colours, slid over a small copy of the frame."""

import math

import cv2
import numpy as np

from ..geometry.camera import project, rays, resized_intrinsics, turn_towards
from ..records import Photo
from ..refine.observation import Observation
from ..render.surface import draw_depth
from .colours import share_map
from .frame import Frame
from .motion import CentredPose

ACROSS = 22  # pixels that the object shrinks to
RING = 3  # pixels around the silhouette, where its colours should end
PLAIN = 8.0  # grey levels of deviation, below which a pattern counts for little


def likely_shifts(
    last: Observation, placement: CentredPose, shares: np.ndarray, frame: Frame, reach: float, count: int
) -> list[CentredPose]:
    """So many at most, best first, within `reach` times the object's size of where the `last` observation had it."""
    before = last.pyramid.photo
    shrunk = _resized(before, min(ACROSS / last.size, 1))
    t = placement.centre - placement.R @ last.mesh.centre
    inside = np.isfinite(draw_depth(last.mesh, placement.R, t, shrunk.K, *shrunk.rgb.shape[:2]))
    around = cv2.dilate(inside.view(np.uint8), np.ones((2 * RING + 1,) * 2, np.uint8))
    left, top, width, height = cv2.boundingRect(around)
    ring = around.view(bool) & ~inside
    if not inside.any() or not ring.any():
        return []
    box = np.s_[top : top + height, left : left + width]
    anchor = project(placement.centre, shrunk.K) - (left + width // 2, top + height // 2)

    zoom = shrunk.K[0, 0] / frame.view.K[0, 0]
    now = _resized(Photo(frame.view.picture(frame.rgb), frame.view.K), zoom)
    scores = _likeness(now.rgb, shrunk.rgb[box], inside[box])
    step = inside[box] / inside.sum() - ring[box] / ring.sum()
    scores += 1.5 * _correlated(share_map(now.rgb, shares) - np.float32(0.5), step)

    rows, columns = np.nonzero(scores == cv2.dilate(scores, np.ones((7, 7), np.uint8)))
    pixels = np.column_stack([columns, rows]) + anchor
    away = np.linalg.norm(pixels - project(placement.centre, now.K), axis=1) / ACROSS
    order = np.argsort(0.1 * away / reach - scores[rows, columns], kind="stable")
    return [_seen_along(placement, ray) for ray in rays(pixels[order[away[order] < reach][:count]], now.K)]


def _resized(photo: Photo, zoom: float) -> Photo:
    rgb, (height, width) = photo.rgb, photo.rgb.shape[:2]
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    # Averaging is fast only by halves.
    halvings = max(math.floor(-math.log2(zoom)), 0)
    rgb = cv2.resize(rgb, (size[0] << min(halvings, 2), size[1] << min(halvings, 2)))
    for _ in range(min(halvings, 2)):
        rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return Photo(rgb, resized_intrinsics(photo.K, size[0] / width, size[1] / height))


def _likeness(rgb: np.ndarray, template: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(H, W) -1..1: the correlation with the template's pixels `inside`, over the three channels."""
    mean = inside / inside.sum()
    pattern = (template - template[inside].mean(0)) * inside[..., None]
    values = rgb.astype(np.float32)
    covariance = sum(_correlated(values[..., k], pattern[..., k] * mean) for k in range(3))
    variance = _correlated((values**2).sum(2), mean) - (_correlated(values, mean) ** 2).sum(2)
    own, floor = float((pattern[inside] ** 2).sum(1).mean()), 3 * PLAIN**2
    return covariance / np.sqrt((np.maximum(variance, 0) + floor) * (own + floor))


def _correlated(values: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return cv2.filter2D(values, -1, kernel.astype(np.float32), borderType=cv2.BORDER_REPLICATE)


def _seen_along(placement: CentredPose, ray: np.ndarray) -> CentredPose:
    """Swung about the camera, so that it looks the same there."""
    swing = turn_towards(ray).T @ turn_towards(placement.centre)
    return CentredPose(swing @ placement.R, swing @ placement.centre)
