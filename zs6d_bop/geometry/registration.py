"""Whether a depth map is registered to a photo: a step in depth is nearly always an edge in the photo too."""

from collections.abc import Iterator

import cv2
import numpy as np

SIDE = 240  # pixels along the pictures that are compared; the lengths below are in these
NEAR, REACH = 3, 30  # by which a registered sensor may be off, and within which a better fit is sought
STEP, LARGE_STEP = 0.008, 0.04  # of the depth, between two surfaces
CLEAR_EDGE = 20  # grey levels
FEWEST_STEPS, MANY_STEPS = 150, 500  # pixels
ZOOMS = (0.7, 0.8, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6)  # a depth camera's own lens is mostly the wider one
# In deviations from chance. Registered frames of real sensors fit with 7.5 or more, and unrelated ones with about 2.5.
NO_FIT, FIT, BETTER = 3.6, 6.5, 1.4


def misregistration(rgb: np.ndarray, depth: np.ndarray) -> str | None:
    """What is plainly wrong, if anything. The depth covers the photo, at any resolution, and is 0 where unknown."""
    height, width = rgb.shape[:2]
    scale = min(SIDE / max(height, width), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    edges, strengths = _directions(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
    edges *= (strengths**2 / (strengths**2 + CLEAR_EDGE**2))[..., None]
    edges = np.pad(edges - edges.mean((0, 1)), ((REACH, REACH), (REACH, REACH), (0, 0)))
    depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    steps, heights = _steps(depth)
    if min(np.count_nonzero(heights), np.count_nonzero(strengths > CLEAR_EDGE)) < FEWEST_STEPS:
        return None

    fits = _fits(edges, steps)
    in_place = fits[REACH - NEAR : REACH + NEAR + 1, REACH - NEAR : REACH + NEAR + 1].max()
    if in_place >= FIT:
        return None
    down, across = (np.subtract(np.unravel_index(fits.argmax(), fits.shape), REACH) / scale).round().astype(int)
    faults = {f"its edges fit the photo's only if moved by ({across}, {down}) pixels": fits.max()}
    for fault, changed in _changes(depth):
        faults[f"its edges fit the photo's only if {fault}"] = _fits(edges, _steps(changed)[0]).max()
    likeliest = max(faults, key=faults.__getitem__)
    if faults[likeliest] > max(FIT, BETTER * in_place):
        return likeliest
    if in_place < NO_FIT and np.count_nonzero(heights > LARGE_STEP) > MANY_STEPS:
        return "its edges are not the photo's"
    return None


def _directions(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, 2) unit vectors at twice the gradient's angle, which is the same for both signs, and (H, W) strengths."""
    dx, dy = (np.atleast_3d(cv2.Sobel(picture, cv2.CV_32F, *order, scale=0.25)) for order in ((1, 0), (0, 1)))
    doubled = np.dstack([(dx * dx - dy * dy).sum(2), 2 * (dx * dy).sum(2)])
    squares = np.hypot(doubled[..., 0], doubled[..., 1])
    return doubled / (squares[..., None] + 1e-12), np.sqrt(squares)


def _steps(depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their directions and their heights, both 0 where there is none. A slope is no step."""
    for _ in range(2):  # the shadow beside an edge belongs to the far side
        depth = np.where(depth > 0, depth, cv2.dilate(depth, np.ones((3, 3))))
    depth = cv2.medianBlur(depth, 3)
    directions, heights = _directions(np.log(np.maximum(depth, 1e-6)))
    known = cv2.erode((depth > 0).view(np.uint8), np.ones((5, 5))).view(bool)
    steps = known & (heights > STEP + 2 * cv2.erode(heights, np.ones((5, 5))))
    return directions * steps[..., None], heights * steps


def _fits(edges: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each shift within REACH: how far the steps' agreement with the edges stands out from that at the others."""
    agreement = cv2.matchTemplate(edges, steps, cv2.TM_CCORR)
    agreement = agreement - cv2.GaussianBlur(agreement, (0, 0), 5)
    chance = 1.48 * np.median(abs(agreement))
    return agreement / max(chance, 0.03 * np.linalg.norm(steps), 1e-6)  # in an empty scene, chance seems smaller


def _changes(depth: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield "mirrored", cv2.flip(depth, 1)
    yield "flipped upside down", cv2.flip(depth, 0)
    yield "turned by 180 degrees", cv2.flip(depth, -1)
    height, width = depth.shape
    for zoom in ZOOMS:
        about_centre = cv2.getRotationMatrix2D((width / 2, height / 2), 0, zoom)
        zoomed = cv2.warpAffine(depth, about_centre, (width, height), flags=cv2.INTER_NEAREST)
        yield f"scaled by {zoom}, as if through another lens", zoomed
