"""The colours of an object and of its surroundings, learned along its outline as the video goes on."""

import numpy as np

from ..compiled import compiled
from ..refine.outline import CLEARANCE, NORMAL_X, NORMAL_Y, THICKNESS, X, Y
from ..refine.pixels import within

BINS = 16**3
BAND = (1.5, 14.0)  # units from the outline, to each side
SAMPLES = 10  # in each band
RATES = (0.15, 0.25)  # how much of the object's and of the surroundings' colours a frame replaces
RARE = 2e-4  # the frequency below which a colour says nothing


class Colours:
    def __init__(self) -> None:
        self._frequencies = np.zeros((2, BINS), np.float32)  # on the object, and around it
        self.shares = np.full(BINS, 0.5, np.float32)  # how much each bin belongs to the object
        self._frames = 0

    def learn(self, rgb: np.ndarray, outline: np.ndarray, trust: np.ndarray, unit: float) -> None:
        """`trust` (n,) says for each point how sure it is that the object shows there."""
        self._frames += 1
        rates = max(RATES[0], 1 / self._frames), max(RATES[1], 1 / self._frames)
        _learn(self._frequencies, self.shares, rgb, outline, trust, unit, rates)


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


@compiled(fastmath=True, error_model="numpy")
def _learn(
    frequencies: np.ndarray,
    shares: np.ndarray,
    rgb: np.ndarray,
    outline: np.ndarray,
    trust: np.ndarray,
    unit: float,
    rates: tuple[float, float],
) -> None:
    for side in range(2):
        counts, total = np.zeros(BINS, np.float32), 0.0
        for i in range(len(outline)):
            room = outline[i, THICKNESS if side == 0 else CLEARANCE]
            near = min(BAND[0] * unit, 0.3 * room)
            far = min(BAND[1] * unit, room - near)
            weight, sign = (trust[i], -1.0) if side == 0 else (1.0, 1.0)
            for k in range(SAMPLES):
                way = sign * (near + (far - near) * k / (SAMPLES - 1))
                x, y = outline[i, X] + way * outline[i, NORMAL_X], outline[i, Y] + way * outline[i, NORMAL_Y]
                if within(rgb, x, y):
                    counts[bin_at(rgb, x, y)] += weight
                    total += weight
        if total > 0:
            kept, added = np.float32(1 - rates[side]), np.float32(rates[side] / total)
            for i in range(BINS):
                # With a floor, as a number that decays for ever becomes subnormal, and slow.
                frequencies[side, i] = max(kept * frequencies[side, i], np.float32(1e-12)) + added * counts[i]
    for i in range(BINS):
        inside, outside = frequencies[0, i] + np.float32(RARE), frequencies[1, i] + np.float32(RARE)
        shares[i] = inside / (inside + outside)
