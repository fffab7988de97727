"""Many meshes of unknown count, most of which are not in the photo, and the one budget that they share."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import softmax

from ..errors import InputError

SOFTNESS = 0.03  # of heat: an object that is so much cooler than another at a place is e times less likely there
BLUR = 1.5  # patches; an object wins a whole region, and a stranger a patch here and there
USUAL_WEIGHT = 0.3  # of an object's median heat, since a plain or colourless mesh is warm everywhere
LARGEST_SHARE = 0.625  # of the prompts, which leaves two for each of the others
LEAST_MASKS = 2  # of an object that places prompts
SCORE_POWER = 4  # of a mask's own score, against the object's likelihood on it


@dataclass(frozen=True)
class Crowd:
    above: int = 8  # more meshes than this, with no count, share the prompts that so many would have
    prompting: int = 16  # of those, how many place prompts
    masks: int = 96  # kept for all of them together; a mesh that gets none costs no more time

    def __post_init__(self) -> None:
        for key in ("above", "prompting", "masks"):
            if getattr(self, key) < 1:
                raise InputError(f"crowd.{key} must be at least 1, not {getattr(self, key)}")

    def prompters(self, heats: np.ndarray) -> dict[int, float]:
        """Of (objects, rows, columns) heats, those that best outdo the others somewhere, with their shares of 1."""
        won = softmax(heats / SOFTNESS, axis=0) * np.maximum(heats - _usual(heats), 0)
        won = np.array([cv2.GaussianBlur(one, (0, 0), BLUR) for one in won])
        numbers = np.argsort(-won.max((1, 2)), kind="stable")[: self.prompting]
        masses = (won[numbers] ** 2).sum((1, 2), dtype=float)
        shares = np.full(len(numbers), 1 / len(numbers))
        if len(numbers) > 1 and 2 * masses.max() > masses.sum():  # one fills the photo, as in a bin of one part
            most = min(masses.max() / masses.sum(), LARGEST_SHARE)
            shares[:] = (1 - most) / (len(numbers) - 1)
            shares[masses.argmax()] = most
        return dict(zip(numbers.tolist(), shares.tolist()))

    def allot(
        self, heats: np.ndarray, covers: np.ndarray, scores: np.ndarray, prompters: Iterable[int]
    ) -> list[np.ndarray]:
        """For each object, the numbers of its masks. `scores` (objects, masks) knows only that object's own heat."""
        if not len(covers):
            return [np.zeros(0, int)] * len(heats)
        weights = covers.reshape(len(covers), -1) ** 2  # a patch on the rim also shows what lies beside
        inside = (heats - USUAL_WEIGHT * _usual(heats)).reshape(len(heats), -1) @ weights.T / weights.sum(1)
        merits = scores**SCORE_POWER * softmax(inside / SOFTNESS, axis=0)
        for number in prompters:  # a look-alike may outdo it on its own mask
            merits[number, np.argsort(-merits[number], kind="stable")[:LEAST_MASKS]] += 1
        objects, masks = np.unravel_index(np.argsort(-merits, axis=None, kind="stable")[: self.masks], merits.shape)
        return [masks[objects == number] for number in range(len(heats))]


def _usual(heats: np.ndarray) -> np.ndarray:
    return np.median(heats, axis=(1, 2), keepdims=True)
