"""Where an object is expected next, the term that says so, and the steadied pose that is reported."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from ..compiled import compiled
from ..refine.solver import COLUMNS, REACH_ABOVE, REACH_BELOW, RESIDUAL, VISIBILITY, WEIGHT, moved

MEMORY = 0.7  # of the running sums, from frame to frame
LONGEST_LEAP = 3.0  # of the last interval: no motion is carried on for longer
LEAST_DOUBT = (0.03, 0.03)  # radians and diameters, of a prediction
STILL = 0.003  # diameters in the picture; a move this small is as likely noise as motion
SLOWEST = 0.1  # the least share of a move that is reported at once


class CentredPose(NamedTuple):
    """A pose as the solver has it, in the camera's frame."""

    R: np.ndarray
    centre: np.ndarray


class Motion:
    """Turning and shifting each go on by as much as they have lately: fully if steady, and not at all if erratic."""

    def __init__(self, placement: CentredPose, time: float, diameter: float) -> None:
        self.last, self.time, self._diameter = placement, time, diameter
        self._interval = 1.0
        self._step = np.zeros((2, 3))  # the last rotation vector and shift in diameters, in the camera's axes
        self._products, self._squares = np.zeros(2), np.zeros(2)  # of successive steps
        self.doubt = np.array([0.1, 0.1])  # how far predictions have lately been off

    def predicted(self, time: float) -> CentredPose:
        turn, shift = self._expected(time)
        return CentredPose(cv2.Rodrigues(turn)[0] @ self.last.R, self.last.centre + shift * self._diameter)

    def record(self, placement: CentredPose, time: float) -> None:
        turn = cv2.Rodrigues(placement.R @ self.last.R.T)[0][:, 0]
        step = np.array([turn, (placement.centre - self.last.centre) / self._diameter])
        surprise = np.sqrt(((step - self._expected(time)) ** 2).sum(1))
        self.doubt = np.maximum(MEMORY * self.doubt, surprise)
        before = self._step * self._leap(time)
        self._products = MEMORY * self._products + (step * before).sum(1)
        self._squares = MEMORY * self._squares + (before * before).sum(1)
        self._step, self._interval, self.last, self.time = step, time - self.time, placement, time

    @property
    def speed(self) -> float:
        """Diameters by which the outline lately moved in a frame, across the line of sight."""
        turn, (across, down, _) = self._step.tolist()
        return math.hypot(across, down, 0.3 * math.hypot(*turn))

    def _expected(self, time: float) -> np.ndarray:
        momentum = np.minimum(np.maximum(self._products, 0) / (self._squares + 1e-5), 1)
        return self._step * (momentum * self._leap(time))[:, None]

    def _leap(self, time: float) -> float:
        return min((time - self.time) / self._interval, LONGEST_LEAP) if self._interval > 0 else 1.0


@dataclass(frozen=True, eq=False)
class MotionTerm:
    """It holds the axes that the frame leaves free, as when little of the object shows."""

    name: ClassVar[str] = "motion"

    expected: CentredPose
    doubt: np.ndarray  # (2,) radians and diameters
    diameter: float

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        return _rows(step_between(R, centre, *self.expected, self.diameter), self.doubt)


def steadied(shown: CentredPose, measured: CentredPose, diameter: float) -> CentredPose:
    """From the pose that was reported last towards the new one: all the way, unless the move is too small to see."""
    return CentredPose(*_steadied(*shown, *measured, diameter))


@compiled(error_model="numpy")
def step_between(
    R: np.ndarray, centre: np.ndarray, R_to: np.ndarray, centre_to: np.ndarray, diameter: float
) -> np.ndarray:
    """The solver's step from one pose to another."""
    step, cosine = np.zeros(6), -0.5
    for i in range(3):
        for k in range(3):
            after, last = (k + 1) % 3, (k + 2) % 3
            step[k] += (R[i, last] * R_to[i, after] - R[i, after] * R_to[i, last]) / 2
            step[3 + k] += R[i, k] * (centre_to[i] - centre[i]) / diameter
            cosine += R[i, k] * R_to[i, k] / 2
    sine = math.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2) + 1e-12
    for k in range(3):
        step[k] *= math.atan2(sine, cosine) / sine
    return step


@compiled(error_model="numpy")
def _rows(step: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    rows = np.zeros((6, COLUMNS), np.float32)
    for k in range(6):
        deviation = doubt[k // 3] + LEAST_DOUBT[k // 3]
        rows[k, k], rows[k, RESIDUAL] = 1 / deviation, step[k] / deviation
        rows[k, WEIGHT] = rows[k, VISIBILITY] = 1
        rows[k, REACH_BELOW] = rows[k, REACH_ABOVE] = 3
    return rows


@compiled(error_model="numpy")
def _steadied(
    R: np.ndarray, centre: np.ndarray, R_to: np.ndarray, centre_to: np.ndarray, diameter: float
) -> tuple[np.ndarray, np.ndarray]:
    back, sight = step_between(R_to, centre_to, R, centre, diameter), np.zeros(3)
    distance = math.sqrt(np.sum(centre_to**2))
    for i in range(3):
        sight += R_to[i] * centre_to[i] / distance
    along = sight * np.sum(back[3:] * sight)
    # Each kind of move by how far it takes the object's points in the picture. Distance changes only their spread.
    back[:3] *= _held_back(back[:3], 0.25)
    back[3:] = (
        _held_back(back[3:] - along, 3.0) * (back[3:] - along) + _held_back(along, 0.4 * diameter / distance) * along
    )
    return moved(R_to, centre_to, back, diameter)


@compiled(error_model="numpy")
def _held_back(move: np.ndarray, visibility: float) -> float:
    return (1 - SLOWEST) / (1 + (np.sum(move**2) * visibility**2 / STILL**2) ** 2)
