"""One robust Gauss-Newton solver for a pose. It sums the rows of any terms, from any frames, and knows none of them.

A step is a rotation vector and a shift in diameters, both in the mesh's own axes and about its centre, so that the rows
of all cameras add up as they are.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ..compiled import compiled
from ..geometry.mesh import Mesh
from ..records import Pose

# A row is one scalar constraint. Its first six columns are the Jacobian: how fast a step gains on the residual.
RESIDUAL = 6  # how far the evidence is from the pose; with candidates, the first of them
WEIGHT = 7
VISIBILITY = 8  # 0..1, how sure it is that nothing hides the point
REACH_BELOW, REACH_ABOVE = 9, 10  # the negative and the positive residual at which the row has half of its weight
SPREAD = 11  # above 0, the row has candidates, and believes those within about this distance
SPACING = 12  # between the candidates
LIKELIHOODS = 13  # of each candidate, against 1 for none of them
CANDIDATES = 21
COLUMNS = LIKELIHOODS + CANDIDATES

STEPS_PER_ROUND = 4
NARROWING = 0.8  # of the spread and the reach of rows with candidates, from step to step
DAMPING = (300.0, 300.0, 300.0, 30.0, 30.0, 30.0)  # per squared radian and squared diameter
MOST_TURN, MOST_SHIFT = 0.5, 1.0  # radians and diameters a round


class Term(Protocol):
    """One kind of evidence in one frame."""

    @property
    def name(self) -> str: ...

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        """(n, COLUMNS) float32, with the mesh turned by R and its centre at `centre`, in the world."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The diagnostics are those of the last round."""

    R: np.ndarray  # (3, 3)
    t: np.ndarray  # (3,) mm
    _names: list[str]  # of each row block's term
    _lengths: list[int]
    _fit: np.ndarray  # (rows, 3): the residual that is left, the weight that it got, and whether it is within reach
    _hessian: np.ndarray
    _diameter: float

    def applied_to(self, pose: Pose) -> Pose:
        return replace(pose, R=self.R, t=self.t)

    @cached_property
    def residuals(self) -> dict[str, float]:
        """For each term, over all frames: the weighted root mean square, in the term's own unit."""
        blocks = defaultdict(list)
        for name, block in zip(self._names, np.split(self._fit, np.cumsum(self._lengths)[:-1])):
            blocks[name].append(block)
        fits = {name: np.vstack(some) for name, some in blocks.items()}
        return {name: _root_mean_square(fit[:, 0], fit[:, 1]) for name, fit in fits.items() if fit[:, 1].any()}

    @property
    def inliers(self) -> float:
        """The share of the rows that found their evidence within reach."""
        return float(self._fit[:, 2].mean()) if len(self._fit) else 0.0

    @cached_property
    def covariance(self) -> np.ndarray:
        """(6, 6) of a rotation vector (radians) and of the centre (mm), in the world's axes.

        It takes the rows' errors as independent, so it is a lower bound that tells the well fixed axes from the rest.
        """
        used = np.count_nonzero(self._fit[:, 1])
        variance = self._fit[:, 1] @ self._fit[:, 0] ** 2 / (used - 6) if used > 6 else 1.0
        to_world = np.kron(np.diag([1, self._diameter]), self.R)
        return variance * to_world @ np.linalg.inv(self._hessian) @ to_world.T


def solve(mesh: Mesh, R: np.ndarray, t: np.ndarray, terms: Sequence[Term], rounds: Sequence[int]) -> Solution:
    """From the pose R, t. Each round looks at the evidence once, and then takes several steps on it."""
    R, centre = np.array(R, np.float64, order="C"), R @ mesh.centre + t
    for round in rounds:
        blocks = [term.rows(R, centre, round) for term in terms]
        R, centre, fit, hessian = _round(np.concatenate(blocks), R, centre, mesh.diameter)
    names, lengths = [term.name for term in terms], [len(block) for block in blocks]
    return Solution(R, centre - R @ mesh.centre, names, lengths, fit, hessian, mesh.diameter)


@compiled(fastmath=True, inline="always")
def set_candidates(row: np.ndarray, spacing: float, spread: float, below: float, above: float) -> None:
    """Lays a row's candidates out evenly to both sides of the pose, with its reaches."""
    row[RESIDUAL], row[SPACING], row[SPREAD] = -(CANDIDATES // 2) * spacing, spacing, spread
    row[REACH_BELOW], row[REACH_ABOVE] = below, above


def _root_mean_square(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(np.average(values**2, weights=weights)))


@compiled(fastmath=True, error_model="numpy")
def _round(
    rows: np.ndarray, R: np.ndarray, centre: np.ndarray, diameter: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    step, fit = np.zeros(6), np.zeros((len(rows), 3))
    hessian, gradient = np.empty((6, 6)), np.empty(6)
    jacobian = np.empty((6, len(rows)), np.float32)  # by columns, so that the sums below run in SIMD
    for i in range(len(rows)):
        for k in range(6):
            jacobian[k, i] = rows[i, k]
    weights, targets = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    for count in range(STEPS_PER_ROUND):
        narrowing = NARROWING**count
        for i in range(len(rows)):
            gained = 0.0
            for k in range(6):
                gained += rows[i, k] * step[k]
            way, trust, scale = rows[i, RESIDUAL] - gained, 1.0, 1.0
            if rows[i, SPREAD] > 0:
                way, trust = _likely_candidate(rows, i, way, rows[i, SPREAD] * narrowing)
                scale = narrowing
            reach = scale * (rows[i, REACH_BELOW] if way < 0 else rows[i, REACH_ABOVE])
            weights[i] = rows[i, WEIGHT] * rows[i, VISIBILITY] * trust * reach**2 / (reach**2 + way**2)
            targets[i] = gained + way
            fit[i, 0], fit[i, 1], fit[i, 2] = way, weights[i], abs(way) < reach and trust > 0.25
        for j in range(6):
            gradient[j] = _weighted_sum(weights, jacobian[j], targets)
            for k in range(j + 1):
                hessian[j, k] = hessian[k, j] = _weighted_sum(weights, jacobian[j], jacobian[k])
            hessian[j, j] += DAMPING[j]
        step = solve_symmetric(hessian, gradient)
    turn, shift = np.sqrt(np.sum(step[:3] ** 2)), np.sqrt(np.sum(step[3:] ** 2))
    R, centre = moved(R, centre, step / max(turn / MOST_TURN, shift / MOST_SHIFT, 1.0), diameter)
    return R, centre, fit, hessian


@compiled(fastmath=True, error_model="numpy", inline="always")
def _likely_candidate(rows: np.ndarray, i: int, first: float, spread: float) -> tuple[float, float]:
    """The way to the likely candidate within about `spread`, and how much to trust it."""
    start, spacing, scale = np.float32(first), rows[i, SPACING], np.float32(1 / (32 * spread**2))
    total, mean, square = np.float32(1e-12), np.float32(0), np.float32(0)
    for k in range(CANDIDATES):
        way = start + np.float32(k) * spacing
        near = max(np.float32(1) - way * way * scale, np.float32(0))  # its 16th power is nearly a Gaussian
        near *= near
        near *= near
        near *= near
        posterior = rows[i, LIKELIHOODS + k] * near * near
        total, mean, square = total + posterior, mean + posterior * way, square + posterior * way * way
    mean /= total
    variance = square / total - mean**2
    return float(mean), float(total / (total + 1)) * max(1 - float(variance) / spread**2, 0.02)


@compiled(fastmath=True)
def _weighted_sum(weights: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += np.float64(weights[i]) * first[i] * second[i]
    return total


@compiled(error_model="numpy")
def solve_symmetric(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """For a small positive definite matrix, where LAPACK's call would cost more than the elimination."""
    left, solution, size = matrix.copy(), vector.copy(), len(vector)
    for i in range(size):
        for j in range(i + 1, size):
            factor = left[j, i] / left[i, i]
            solution[j] -= factor * solution[i]
            for k in range(i, size):
                left[j, k] -= factor * left[i, k]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            solution[i] -= left[i, k] * solution[k]
        solution[i] /= left[i, i]
    return solution


@compiled(error_model="numpy")
def moved(R: np.ndarray, centre: np.ndarray, step: np.ndarray, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    angle = np.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2) + 1e-30
    x, y, z = step[0] / angle, step[1] / angle, step[2] / angle
    cosine, sine = np.cos(angle), np.sin(angle)
    turned, shifted = np.empty((3, 3)), centre.copy()
    for i in range(3):  # Rodrigues' formula, on each row
        a, b, c = R[i, 0], R[i, 1], R[i, 2]
        along = (1 - cosine) * (a * x + b * y + c * z)
        turned[i, 0] = cosine * a + sine * (b * z - c * y) + along * x
        turned[i, 1] = cosine * b + sine * (c * x - a * z) + along * y
        turned[i, 2] = cosine * c + sine * (a * y - b * x) + along * z
        shifted[i] += diameter * (a * step[3] + b * step[4] + c * step[5])
    return turned, shifted
