"""The colours of an object and of its surroundings, learned along its outline as the video goes on."""

import math

import numpy as np

from ..compiled import compiled
from ..refine.outline import CLEARANCE, NORMAL_X, NORMAL_Y, THICKNESS, X, Y
from ..refine.pixels import within

BINS = 16**3
SECTORS = 6  # of the outline, each with surroundings of its own
LOCAL = 0.8  # how much a sector's own surroundings count against those of all
BAND = (1.5, 14.0)  # units from the outline, to each side
SAMPLES = 10  # in each band
RATES = (0.05, 0.25)  # how much of the object's and of the surroundings' colours a frame replaces
RARE = 2e-4  # the frequency below which a colour says nothing


class Colours:
    def __init__(self) -> None:
        self._frequencies = np.zeros((SECTORS + 1, BINS), np.float32)  # around each sector, and then on the object
        self.shares = np.full((SECTORS + 1, BINS), 0.5, np.float32)  # how much each bin is the object's, by sector
        self.overall = self.shares[SECTORS]
        self._frames = 0

    def learn(self, rgb: np.ndarray, outline: np.ndarray, trust: np.ndarray, unit: float) -> None:
        """`trust` (n,) says for each point how sure it is that the object shows there."""
        self._frames += 1
        rates = max(RATES[0], 1 / self._frames), max(RATES[1], 1 / self._frames)
        _learn(self._frequencies, rgb, outline, trust, unit, rates)
        _share_out(self._frequencies, self.shares)


@compiled(fastmath=True, error_model="numpy", inline="always")
def bin_of(red: np.float32, green: np.float32, blue: np.float32) -> np.int32:
    """Brightness and two hues that shading leaves alone. The bins are finest around grey, where most things are."""
    total = red + green + blue
    warm, cold = red - green, blue - np.float32(0.5) * (red + green)
    soft = np.float32(0.2) * total + np.float32(16)
    first = np.int32(np.float32(8.5) + np.float32(7.49) * warm / (abs(warm) + soft))
    second = np.int32(np.float32(8.5) + np.float32(7.49) * cold / (abs(cold) + soft))
    return np.int32(np.int32(total * np.float32(1 / 48)) * 256 + first * 16 + second)


@compiled(fastmath=True, inline="always")
def bin_at(rgb: np.ndarray, x: float, y: float) -> np.uint32:
    """Of the nearest pixel, which must be in the picture."""
    top, left = np.uint32(y + 0.5), np.uint32(x + 0.5)
    return np.uint32(
        bin_of(np.float32(rgb[top, left, 0]), np.float32(rgb[top, left, 1]), np.float32(rgb[top, left, 2]))
    )


@compiled(fastmath=True, error_model="numpy")
def share_map(rgb: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(H, W) float32: how much each pixel's colour is the object's."""
    result = np.empty(rgb.shape[:2], np.float32)
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            result[y, x] = shares[bin_at(rgb, x, y)]
    return result


@compiled(inline="always")
def sector_of(nx: float, ny: float) -> int:
    """Of the outline, by its normal. Neighbouring sectors have neighbouring numbers."""
    return int((math.atan2(ny, nx) / (2 * math.pi) + 1) * SECTORS) % SECTORS


@compiled(fastmath=True, error_model="numpy")
def _learn(
    frequencies: np.ndarray,
    rgb: np.ndarray,
    outline: np.ndarray,
    trust: np.ndarray,
    unit: float,
    rates: tuple[float, float],
) -> None:
    for sector in range(SECTORS + 1):
        kept = np.float32(1 - rates[0 if sector == SECTORS else 1])
        for i in range(BINS):
            # With a floor, as a number that decays for ever becomes subnormal, and slow.
            frequencies[sector, i] = max(kept * frequencies[sector, i], np.float32(1e-12))
    for side in range(2):
        for i in range(len(outline)):
            nx, ny, room = outline[i, NORMAL_X], outline[i, NORMAL_Y], outline[i, THICKNESS if side == 0 else CLEARANCE]
            near = min(BAND[0] * unit, 0.3 * room)
            far = min(BAND[1] * unit, room - near)
            weight, sign = (trust[i], -1.0) if side == 0 else (1.0, 1.0)
            own = frequencies[SECTORS if side == 0 else sector_of(nx, ny)]
            for k in range(SAMPLES):
                way = sign * (near + (far - near) * k / (SAMPLES - 1))
                x, y = outline[i, X] + way * nx, outline[i, Y] + way * ny
                if within(rgb, x, y):
                    own[bin_at(rgb, x, y)] += rates[side] * weight


@compiled(fastmath=True, error_model="numpy")
def _share_out(frequencies: np.ndarray, shares: np.ndarray) -> None:
    totals, around = np.ones(SECTORS + 1, np.float32), np.zeros(BINS, np.float32)
    for sector in range(SECTORS + 1):
        total = np.float32(0)
        for i in range(BINS):
            total += frequencies[sector, i]
        totals[sector] += total
    for sector in range(SECTORS):
        for i in range(BINS):
            around[i] += frequencies[sector, i]
    for sector in range(SECTORS + 1):
        local = LOCAL if sector < SECTORS else 0.0
        on, near = np.float32(1 / totals[SECTORS]), np.float32(local / totals[sector])
        far = np.float32((1 - local) / totals[:SECTORS].sum())
        for i in range(BINS):
            inside = on * frequencies[SECTORS, i] + np.float32(RARE)
            shares[sector, i] = inside / (inside + near * frequencies[sector, i] + far * around[i] + np.float32(RARE))
