"""What the photo shows along a pose's outline: an edge, something that may hide it, or only the backdrop."""

import numpy as np

from ..compiled import compiled
from ..refine.contour import fineness_of
from ..refine.observation import Observation
from ..refine.outline import NORMAL_X, NORMAL_Y, THICKNESS, X, Y
from ..refine.pixels import sample, within

ACROSS = 7  # samples along a normal
SPACING, ALONG = 0.8, 1.8  # units between the samples across the outline, and along it
FAINT_EDGE = 3.0  # Lab units
SAME_COLOUR = 9.0  # Lab units
USUAL_BACKDROP = 0.25  # share of the seen outline that a colour must border on to be the backdrop's for sure

# The columns of the evidence: an edge is near the point, the strongest is on it, the mask holds it, and ends there.
EDGE, TIGHT, ON_MASK, ENDS = range(4)


def outline_cues(outline: np.ndarray, seen: Observation) -> dict[str, float]:
    """`cut` is the share of the outline beyond the photo's edge, and the others are shares of the rest."""
    fineness = fineness_of(outline, seen.unit)
    lab, scale = seen.pyramid.level(seen.unit * float(np.median(fineness)) if len(outline) else 1)
    evidence, colours = _evidence(outline, fineness * seen.unit, lab, scale, seen.mask)
    count, no_edge, off_mask = len(evidence) + 8, 1 - evidence[:, EDGE], 1 - evidence[:, ON_MASK]
    return {
        "tight": float(evidence[:, TIGHT].sum() / count),
        "bare": float(off_mask @ no_edge / count),
        "backdrop": float(off_mask * no_edge @ _like_backdrop(colours, evidence[:, ENDS].copy()) / count),
        "cut": 1 - len(evidence) / max(len(outline), 1),
    }


@compiled(fastmath=True, error_model="numpy")
def _evidence(
    outline: np.ndarray, units: np.ndarray, lab: np.ndarray, scale: float, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the points in the photo: (n, 4) evidence from 0 to 1, and (n, 2, 3) the colours just inside and outside."""
    evidence, colours, count = np.zeros((len(outline), 4)), np.empty((len(outline), 2, 3)), 0
    patch, steps, clearness = np.empty((ACROSS, 3, 3)), np.empty(ACROSS - 2), np.empty(ACROSS - 2)
    for i in range(len(outline)):
        x, y, nx, ny = outline[i, X], outline[i, Y], outline[i, NORMAL_X], outline[i, NORMAL_Y]
        if not within(mask, x, y):
            continue
        unit = max(units[i], 0.8)
        for k in range(ACROSS):
            for side in range(3):
                out, along = (k - ACROSS // 2) * SPACING * unit, (side - 1) * ALONG * unit
                column, row = (x + out * nx - along * ny) * scale, (y + out * ny + along * nx) * scale
                for channel in range(3):
                    patch[k, side, channel] = sample(lab, column, row, channel) * (0.3 if channel == 0 else 1.0)

        # The object's edge runs along the outline. Texture and other things' edges run any way.
        for k in range(ACROSS - 2):
            across = along = 0.0
            for channel in range(3):
                inner, outer = patch[k, :, channel], patch[k + 2, :, channel]
                across += ((outer[0] + outer[1] + outer[2] - inner[0] - inner[1] - inner[2]) / 3) ** 2
                along += ((inner[2] - inner[0]) ** 2 + (outer[2] - outer[0]) ** 2) / 4
            steps[k], clearness[k] = across, max(across - along, 0.0) / (across + along + FAINT_EDGE**2)
        found, strongest = evidence[count], steps.max() + 1e-6
        for k in range(ACROSS - 2):
            apart = abs(k + 1 - ACROSS // 2)
            found[EDGE] = max(found[EDGE], clearness[k] * (1 - 0.06 * apart**2))
            found[TIGHT] = max(found[TIGHT], clearness[k] * steps[k] / strongest * (1 - 0.25 * apart**2))

        depth = min(2 * unit, outline[i, THICKNESS] / 2)
        found[ON_MASK] = sample(mask, x - depth * nx, y - depth * ny, 0)
        found[ENDS] = found[ON_MASK] * (1 - sample(mask, x + 2 * unit * nx, y + 2 * unit * ny, 0))
        colours[count, 0], colours[count, 1] = patch[0, 1], patch[ACROSS - 1, 1]
        count += 1
    return evidence[:count], colours[:count]


@compiled(fastmath=True, error_model="numpy")
def _like_backdrop(colours: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(n,) 0..1. What lies beyond the outline where that is seen is behind the object, and so cannot hide it."""
    likeness, total = np.zeros(len(colours)), USUAL_BACKDROP * ends.sum() + 1
    for i in range(len(colours)):
        for j in range(len(colours)):
            squared = 0.0
            for channel in range(3):
                squared += (colours[i, 0, channel] - colours[j, 1, channel]) ** 2
            likeness[i] += ends[j] * max(1 - squared / SAME_COLOUR**2, 0.0)
        likeness[i] = min(likeness[i] / total, 1.0)
    return likeness
