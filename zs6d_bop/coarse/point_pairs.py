"""Poses from shape alone, by voting with point-pair features (Drost et al. 2010).

Oriented points are (n, 6): a position in diameters, and a unit normal that points out of the object.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..compiled import compiled
from ..geometry.vectors import Vector, cross, dot, edge, row

ANGLES = 10  # bins from 0 to 180 degrees, wide since a sensor's normals are noisy
LENGTHS = 32  # bins, at most
TURNS = 32  # bins of a whole turn about a normal
FULLEST = 96  # pairs in a bucket; those on a flat face are all alike, and say little
PEAKS = 2  # for each reference point


@dataclass(frozen=True, eq=False)
class PairTable:
    points: np.ndarray
    spacing: float  # between the points, and of the bins of length
    starts: np.ndarray  # (features + 1,) of each bucket in `pairs`
    pairs: np.ndarray  # (n, 2) uint16: the first point, and the second's turn about its normal in 256ths

    @classmethod
    def of(cls, points: np.ndarray, spacing: float) -> PairTable:
        order = np.random.default_rng(0).permutation(len(points) ** 2)  # so that a full bucket holds a fair sample
        return cls(points, spacing, *_table(points, order, max(spacing, 1 / LENGTHS)))

    def poses(self, seen: np.ndarray, references: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """R (n, 3, 3), t (n, 3) and votes (n,), from the object's points to the `seen` ones. So many of those lead."""
        return _voted(self.points, self.starts, self.pairs, seen, references, max(self.spacing, 1 / LENGTHS))


@compiled(fastmath=True, inline="always")
def _normal(points: np.ndarray, i: int) -> Vector:
    return points[i, 3], points[i, 4], points[i, 5]


@compiled(fastmath=True, error_model="numpy")
def _tangents(normal: Vector) -> tuple[Vector, Vector]:
    x, y, z = cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0))
    length = math.sqrt(x * x + y * y + z * z)
    first = x / length, y / length, z / length
    return first, cross(normal, first)


@compiled(fastmath=True, error_model="numpy")
def _feature(points: np.ndarray, i: int, j: int, bin_length: float) -> tuple[int, int]:
    """The pair's bucket, or -1 if no object holds it, and the turn of j about the normal of i."""
    way, first, second = edge(points, i, j), _normal(points, i), _normal(points, j)
    length = math.sqrt(dot(way, way))
    if not bin_length <= length < 1:
        return -1, 0
    bucket = int(length / bin_length)
    for cosine in (dot(first, way) / length, dot(second, way) / length, dot(first, second)):
        # A right angle and a straight one, which made parts are full of, lie in the middles of their bins.
        bucket = bucket * (ANGLES + 1) + int(math.acos(min(max(cosine, -1.0), 1.0)) * ANGLES / math.pi + 0.5)
    across, along = _tangents(first)
    return bucket, int(math.atan2(dot(way, along), dot(way, across)) * 128 / math.pi + 256.5) & 255


@compiled()
def _table(points: np.ndarray, order: np.ndarray, bin_length: float) -> tuple[np.ndarray, np.ndarray]:
    sizes, found, count = np.zeros(LENGTHS * (ANGLES + 1) ** 3 + 1, np.int64), np.empty((len(order), 4), np.int32), 0
    for pair in order:
        first, second = divmod(pair, len(points))
        bucket, turn = _feature(points, first, second, bin_length)
        if bucket >= 0 and sizes[bucket + 1] < FULLEST:
            found[count] = bucket, sizes[bucket + 1], first, turn
            sizes[bucket + 1] += 1
            count += 1
    starts, pairs = np.cumsum(sizes).astype(np.int32), np.empty((count, 2), np.uint16)
    for bucket, place, first, turn in found[:count]:
        pairs[starts[bucket] + place] = first, turn
    return starts, pairs


@compiled(fastmath=True)
def _voted(
    points: np.ndarray, starts: np.ndarray, pairs: np.ndarray, seen: np.ndarray, references: int, bin_length: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = PEAKS * min(references, len(seen))
    R, t, votes = np.empty((count, 3, 3)), np.empty((count, 3)), np.empty(count)
    for number in range(0, count, PEAKS):
        reference, tally = number * len(seen) // count, np.zeros((len(points), TURNS), np.int32)
        for other in range(len(seen)):
            bucket, turn = _feature(seen, reference, other, bin_length)
            if bucket >= 0:
                for k in range(starts[bucket], starts[bucket + 1]):
                    tally[pairs[k, 0], ((turn - np.int64(pairs[k, 1])) & 255) * TURNS >> 8] += 1
        for peak in range(number, number + PEAKS):
            point, turn = divmod(tally.argmax(), TURNS)
            votes[peak], tally[point] = tally[point, turn], 0
            _place(row(points, point), _normal(points, point), seen[reference], turn, R[peak], t[peak])
    return R, t, votes


@compiled(fastmath=True)
def _place(point: Vector, normal: Vector, target: np.ndarray, turn: int, R: np.ndarray, t: np.ndarray) -> None:
    """Fills R and t, which lay the oriented point on the target and turn it about their normal."""
    new_normal, angle = (target[3], target[4], target[5]), (turn + 0.5) * 2 * math.pi / TURNS
    (across, along), (new_across, new_along) = _tangents(normal), _tangents(new_normal)
    for i in range(3):
        turned_across = math.cos(angle) * new_across[i] + math.sin(angle) * new_along[i]
        turned_along = math.cos(angle) * new_along[i] - math.sin(angle) * new_across[i]
        for j in range(3):
            R[i, j] = new_normal[i] * normal[j] + turned_across * across[j] + turned_along * along[j]
        t[i] = target[i] - dot(row(R, i), point)
