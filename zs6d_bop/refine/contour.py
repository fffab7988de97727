"""The contour term: each point of the outline should lie where the photo shows the object's edge."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from ..compiled import compiled
from ..geometry.vectors import row
from ..objects.contours import Contours
from .observation import UNKNOWN_OCCLUSION, Observation
from .outline import DEPTH, NORMAL_X, NORMAL_Y, THICKNESS, X, Y, outline_seen
from .pixels import sample, set_jacobian
from .profiles import INSIDE, colour_shares, profiles_along
from .solver import CANDIDATES, COLUMNS, LIKELIHOODS, VISIBILITY, WEIGHT, set_candidates


class Round(NamedTuple):
    """Lengths are in the observation's units."""

    spacing: float  # of the samples along a normal
    spread: float  # how far away an edge is looked for
    reach: float  # how far outside the outline an edge keeps half of its pull
    weights: tuple[float, float, float]  # of the mask, the colours and the gradient
    fine: bool = False  # whether thin parts are sampled more finely, as they may be once the pose is near


# Regions pull from afar, and gradients place an edge exactly.
ROUNDS = (
    Round(1.5, 6.0, 12.0, (3.0, 4.0, 1.0)),
    Round(1.0, 4.0, 8.0, (3.0, 4.0, 1.0)),
    Round(1.0, 4.0, 8.0, (3.0, 4.0, 1.0), fine=True),
    Round(0.7, 2.5, 4.0, (2.0, 2.0, 6.0), fine=True),
    Round(0.5, 1.5, 1.5, (2.0, 2.0, 6.0), fine=True),
    Round(0.5, 1.2, 1.2, (2.0, 2.0, 6.0), fine=True),
)
# Only a wrong pose explains an object that goes on beyond the outline, but an edge well inside may be an occluder's.
# So until the other poses say what is hidden, that pulls only from as far as edges scatter.
REACH_INSIDE = 1.2
EXACT_MASK_WEIGHTS = (10.0, 0.0, 0.0)
CLEAR_EDGE = 0.7  # share of the greatest possible evidence at which an edge is as likely as none
THIN = 8.0  # units; the samples on a thinner part are closer in proportion
FINEST = 0.6  # pixels that a unit shrinks to there, at least
BULKY = 0.5  # sizes; a thinner part's inset falls with its cross-section
WINDOW = 1.33  # sizes around the object, for its colours and its surroundings'


@dataclass(frozen=True, eq=False)
class ContourTerm:
    name: ClassVar[str] = "contour"

    observation: Observation
    contours: Contours
    exact_mask: bool = False
    inset: float = 0.0  # how far inside the outline the edge is expected, as a share of the object's size

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        seen, (spacing, spread, reach, weights, fine) = self.observation, ROUNDS[round]
        weights, inset = (EXACT_MASK_WEIGHTS, 0.0) if self.exact_mask else (weights, self.inset)
        camera, eye = seen.camera(R, centre)
        evidence = (*seen.pyramid.level(seen.unit * min(spacing, 1.0)), seen.mask, self.colours, seen.hidden)
        outline = outline_seen(camera, eye, *self.contours)
        insets = inset * seen.size * np.minimum(outline[:, THICKNESS] / (BULKY * seen.size), 1) ** 2
        reaches = (REACH_INSIDE if seen.hidden is UNKNOWN_OCCLUSION else reach), reach
        return _rows(camera, outline, *evidence, seen.unit, spacing, spread, reaches, weights, fine, insets)

    @cached_property
    def colours(self) -> np.ndarray:
        seen = self.observation
        return colour_shares(*seen.pyramid.level(seen.unit), seen.mask, seen.middle, WINDOW * seen.size)


@compiled(fastmath=True, error_model="numpy")
def fineness_of(outline: np.ndarray, unit: float) -> np.ndarray:
    """(n,) up to 1: how much the unit shrinks at each point."""
    fineness = np.empty(len(outline))
    for i in range(len(outline)):
        fineness[i] = min(max(outline[i, THICKNESS] / THIN, FINEST) / unit, 1.0)
    return fineness


@compiled(fastmath=True, error_model="numpy")
def _rows(
    camera: np.ndarray,
    outline: np.ndarray,
    lab: np.ndarray,
    scale: float,
    mask: np.ndarray,
    colours: np.ndarray,
    hidden: np.ndarray,
    unit: float,
    spacing: float,
    spread: float,
    reaches: tuple[float, float],
    weights: tuple[float, float, float],
    fine: bool,
    insets: np.ndarray,
) -> np.ndarray:
    fineness = fineness_of(outline, unit) if fine else np.ones(len(outline))
    # Samples that step over a thin part would place its edges outside it.
    gaps = np.minimum(spacing * unit * fineness, np.maximum(outline[:, THICKNESS] / 3, FINEST))
    profiles, in_photo = profiles_along(outline, gaps, insets, lab, scale, mask, colours)
    rows = np.zeros((len(outline), COLUMNS), np.float32)
    for i in range(len(outline)):
        one, x, y = rows[i], outline[i, X], outline[i, Y]
        nx, ny = outline[i, NORMAL_X] / unit, outline[i, NORMAL_Y] / unit
        set_jacobian(one, camera, row(outline, i), (x, y, outline[i, DEPTH]), nx, ny)
        below, above = reaches[0] * fineness[i], reaches[1] * fineness[i]
        set_candidates(one, np.float32(gaps[i] / unit), spread * fineness[i], below, above)
        one[WEIGHT], one[VISIBILITY] = 1, in_photo[i] * (1 - sample(hidden, x, y, 0) / 255)
        for k in range(CANDIDATES):
            evidence = 0.0
            for layer in range(3):
                evidence += weights[layer] * (profiles[layer, k, i] - CLEAR_EDGE)
            # Outline that lies off the mask is probably hidden.
            one[LIKELIHOODS + k] = math.exp(np.float32(evidence)) * (0.1 + profiles[INSIDE, k, i])
    return rows
