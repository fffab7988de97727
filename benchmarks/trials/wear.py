"""What a real photo has against its mesh, and a simulated one lacks."""

import cv2
import numpy as np

WARP, WARP_CELL = 0.7, 24  # pixels of a photo 640 wide: how far the object departs from its mesh, and over what length
MOST_BLUR = 1.0  # pixels
SWELL = 0.002  # of the distance: how far a real surface departs from its mesh, as a sensor sees it


def worn(rgb: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Bent a little, blurred, and in other colours. The poses stay true."""
    height, width = rgb.shape[:2]
    zoom = max(height, width) / 640
    cells = round(height / zoom / WARP_CELL), round(width / zoom / WARP_CELL), 2
    field = random.normal(0, WARP * zoom, cells).astype(np.float32)
    pixels = np.indices((height, width), np.float32)[::-1] + cv2.resize(field, (width, height)).transpose(2, 0, 1)
    bent = cv2.remap(rgb, pixels[0], pixels[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE) / np.float32(255)
    picture = cv2.GaussianBlur(bent, (0, 0), random.uniform(0.2, MOST_BLUR))

    grey = picture.mean(2, keepdims=True)
    picture = (grey + random.uniform(0.6, 1.3) * (picture - grey)) * np.exp(random.normal(0, 0.04, 3))
    return (255 * picture.clip(0, 1) ** np.exp(random.uniform(-0.3, 0.4))).round().astype(np.uint8)


def worn_depth(depth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With slow waves in it, and rounded edges."""
    cells = [round(side / max(depth.shape) * 640 / WARP_CELL) for side in depth.shape]
    swell = cv2.resize(
        random.normal(1, SWELL, cells).astype(np.float32), depth.shape[::-1], None, 0, 0, cv2.INTER_CUBIC
    )
    return cv2.medianBlur(depth, 5) * swell
