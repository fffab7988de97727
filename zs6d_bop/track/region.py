"""The contour term where there is no mask: the outline should lie where the learned colours end, and on an edge."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..compiled import compiled
from ..geometry.vectors import row
from ..objects.contours import Contours
from ..refine.observation import Observation
from ..refine.outline import CLEARANCE, DEPTH, NORMAL_X, NORMAL_Y, THICKNESS, X, Y, outline_seen
from ..refine.pixels import sample, set_jacobian, within
from ..refine.solver import CANDIDATES, COLUMNS, LIKELIHOODS, RESIDUAL, SPACING, VISIBILITY, WEIGHT, set_candidates
from .colours import bin_of, sector_of


class Round(NamedTuple):
    """Lengths are in the observation's units."""

    spacing: float  # of the samples along a normal
    spread: float  # how far away an edge is looked for
    inside: float  # how far inside the outline an edge keeps half of its pull; it may be an occluder's
    outside: float
    colour: float  # the weight of a step in the colours
    gradient: float
    weight: float  # of a row


ROUNDS = (
    Round(2.5, 14.0, 8.0, 16.0, 8.0, 0.5, 0.1),
    Round(1.5, 8.0, 4.0, 8.0, 8.0, 1.0, 0.2),
    Round(1.0, 5.0, 2.5, 5.0, 7.0, 2.5, 0.4),
    Round(0.8, 3.0, 1.5, 3.0, 6.0, 3.5, 0.7),
    Round(0.6, 2.0, 1.2, 2.0, 5.0, 5.0, 1.0),
    Round(0.6, 1.5, 1.0, 1.2, 5.0, 5.0, 1.0),
)
SIDE = 5  # samples to each side of a step
SAMPLES = CANDIDATES + 2 * SIDE
CLEAR_STEP, CLEAR_GRADIENT = 0.45, 0.55  # at which an edge is as likely as none
FAINT_EDGE = 12.0  # grey levels
FINEST_GAP = 0.6  # pixels
ON_EDGE = 1.5  # units


@dataclass(frozen=True, eq=False)
class RegionTerm:
    name: ClassVar[str] = "contour"

    observation: Observation
    contours: Contours
    shares: np.ndarray  # of `Colours`
    inset: float  # as a `ContourTerm`'s

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        return self.measured(R, centre, round)[1]

    def measured(
        self, R: np.ndarray, centre: np.ndarray, round: int, smear: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outline, and a row for each of its points. A blurred edge is measured in units `smear` times as large."""
        seen = self.observation
        camera, eye = seen.camera(R, centre)
        outline, rgb = outline_seen(camera, eye, *self.contours), seen.pyramid.photo.rgb
        inset = self.inset * seen.size
        return outline, _rows(camera, outline, rgb, self.shares, seen.hidden, smear * seen.unit, inset, *ROUNDS[round])


@compiled(fastmath=True, error_model="numpy")
def support_of(rows: np.ndarray) -> np.ndarray:
    """(n,) 0..1: how likely it is that each point's edge lies right on the outline, and not elsewhere or nowhere."""
    support = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        near, total = 0.0, 2.0
        for k in range(CANDIDATES):
            total += rows[i, LIKELIHOODS + k]
            if abs(rows[i, RESIDUAL] + k * rows[i, SPACING]) <= ON_EDGE:
                near += rows[i, LIKELIHOODS + k]
        support[i] = rows[i, VISIBILITY] * near / total
    return support


@compiled(fastmath=True, error_model="numpy")
def _rows(
    camera: np.ndarray,
    outline: np.ndarray,
    rgb: np.ndarray,
    shares: np.ndarray,
    hidden: np.ndarray,
    unit: float,
    inset: float,
    spacing: float,
    spread: float,
    inside: float,
    outside: float,
    colour: float,
    gradient: float,
    weight: float,
) -> np.ndarray:
    rows = np.zeros((len(outline), COLUMNS), np.float32)
    line, bins = np.empty((3, SAMPLES + 1), np.float32), np.empty(SAMPLES + 1, np.int32)
    sums, edges = np.zeros(SAMPLES + 1, np.float32), np.empty(CANDIDATES, np.float32)
    for i in range(len(outline)):
        nx, ny, thickness = outline[i, NORMAL_X], outline[i, NORMAL_Y], outline[i, THICKNESS]
        inward = min(inset, 0.05 * thickness)
        x, y = outline[i, X] - inward * nx, outline[i, Y] - inward * ny
        # Samples that step over a thin part would miss it.
        gap = max(min(spacing * unit, thickness / 2), FINEST_GAP)
        set_candidates(rows[i], gap / unit, spread, inside, outside)
        if not (within(rgb, x - 3 * gap * nx, y - 3 * gap * ny) and within(rgb, x + 3 * gap * nx, y + 3 * gap * ny)):
            continue
        set_jacobian(rows[i], camera, row(outline, i), (x, y, outline[i, DEPTH]), nx / unit, ny / unit)
        rows[i, WEIGHT], rows[i, VISIBILITY] = weight, 1 - sample(hidden, x, y, 0) / 255

        _read_line(rgb, x, y, gap * nx, gap * ny, line)
        for k in range(SAMPLES + 1):
            bins[k] = bin_of(line[0, k], line[1, k], line[2, k])
        sector = sector_of(nx, ny)
        for k in range(SAMPLES):
            sums[k + 1] = sums[k] + shares[sector, np.uint32(bins[k])]
        strongest = np.float32(0)
        for k in range(CANDIDATES):
            red, green = line[0, k + SIDE + 1] - line[0, k + SIDE - 1], line[1, k + SIDE + 1] - line[1, k + SIDE - 1]
            blue = line[2, k + SIDE + 1] - line[2, k + SIDE - 1]
            edges[k] = np.sqrt((red * red + green * green + blue * blue) * np.float32(1 / 3))
            strongest = max(strongest, edges[k])

        behind = max(int(min(thickness / gap, SIDE)), 1)
        before = max(int(min(outline[i, CLEARANCE] / gap, SIDE)), 1)
        on, off = np.float32(colour / behind), np.float32(colour / before)
        steep, bar = np.float32(gradient / (strongest + FAINT_EDGE)), colour * CLEAR_STEP + gradient * CLEAR_GRADIENT
        inner, outer = sums[SIDE - behind :], sums[SIDE + 1 + before :]
        for k in range(CANDIDATES):
            step = on * (sums[k + SIDE] - inner[k]) - off * (outer[k] - sums[k + SIDE + 1])
            rows[i, LIKELIHOODS + k] = _nearly_exp(step + steep * edges[k] - np.float32(bar))
    return rows


@compiled(fastmath=True, inline="always")
def _read_line(rgb: np.ndarray, x: float, y: float, dx: float, dy: float, line: np.ndarray) -> None:
    """Fills (3, n) with the pixels nearest to equal steps around x, y. Beyond the edge they are the edge's."""
    last_column, last_row, flat = np.float32(rgb.shape[1] - 1), np.float32(rgb.shape[0] - 1), rgb.reshape(-1)
    for k in range(line.shape[1]):
        way = np.float32(k - SAMPLES // 2)
        left = np.uint32(min(max(np.float32(x + 0.5) + way * np.float32(dx), np.float32(0)), last_column))
        top = np.uint32(min(max(np.float32(y + 0.5) + way * np.float32(dy), np.float32(0)), last_row))
        at = np.uint64(3) * (top * np.uint64(rgb.shape[1]) + left)
        line[0, k], line[1, k], line[2, k] = flat[at], flat[at + np.uint64(1)], flat[at + np.uint64(2)]


@compiled(fastmath=True, inline="always")
def _nearly_exp(value: np.float32) -> np.float32:
    """As a power, which runs in SIMD."""
    result = max(np.float32(1) + value * np.float32(1 / 64), np.float32(0.6))
    for _ in range(6):
        result *= result
    return result
