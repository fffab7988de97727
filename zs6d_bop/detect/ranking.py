"""Which of a photo's masks are likeliest to be an object."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

SAME_MASK = 0.85  # IoU
PEAK_WEIGHT = 0.7  # of a mask's hottest patch, against its contrast
VOTES_POWER = 0.14  # of the number of times that it was found
WHOLE_ODDS = 1.15  # of a mask that holds a large part that is a mask too
JOIN_GAIN = 0.9  # of the better part's heat, which two masks must keep when they are joined
JOIN_ODDS = 0.8  # the segmenter did not take the two for one thing, so its own masks go first
NESTED = 0.5  # share of the smaller of two masks that lies in the other


@dataclass(frozen=True, eq=False)
class MaskRanking:
    masks: list[np.ndarray]  # (H, W) bool
    covers: np.ndarray  # (masks, rows, columns): each one's share of each patch
    votes: np.ndarray  # (masks,) how many prompts gave each

    def __call__(
        self,
        heat: np.ndarray,
        count: int,
        joins: int,
        odds: Callable[[np.ndarray], float] = lambda mask: 1.0,
        among: Collection[int] | None = None,
    ) -> list[tuple[np.ndarray, float]]:
        """The best, with scores from 0 to 1. Some join two that touch, as the segmenter parts a two-tone object.

        `odds`, up to 1, is what else is known for or against a mask. `among` are the numbers of those that may be had.
        """
        heats, scores = self.scored(heat, odds)
        order = np.argsort(-scores, kind="stable").tolist()
        best = [number for number in order if among is None or number in among][:count]
        found = [(self.masks[number], float(scores[number])) for number in best]

        pairs = {}
        for first in best[: 2 * joins]:
            for second in self._touching(first):
                pairs[min(first, second), max(first, second)] = np.minimum(self.covers[first] + self.covers[second], 1)
        known = self.covers[best]
        for hotness, pair in sorted(
            ((_hotness(cover, _ring(cover), heat), pair) for pair, cover in pairs.items()), reverse=True
        ):
            if len(found) == len(best) + joins:
                break
            if hotness > JOIN_GAIN * heats[[*pair]].max() and not same_masks(pairs[pair], known).any():
                known = np.concatenate([known, pairs[pair][None]])
                joined = (self.masks[pair[0]] | self.masks[pair[1]]).view(np.uint8)
                joined = cv2.morphologyEx(joined, cv2.MORPH_CLOSE, np.ones((3, 3))).view(bool)
                found.append((joined, JOIN_ODDS * hotness * odds(joined)))
        return sorted(found, key=lambda scored: -scored[1])[:count]

    def scored(self, heat: np.ndarray, odds: Callable[[np.ndarray], float]) -> tuple[np.ndarray, np.ndarray]:
        """(masks,) twice: how hot each is, and its score."""
        heats = np.array([_hotness(cover, ring, heat) for cover, ring in zip(self.covers, self._rings)])
        return heats, np.minimum(heats * self._objectness, 1) * list(map(odds, self.masks))

    @cached_property
    def _rings(self) -> list[np.ndarray]:
        return list(map(_ring, self.covers))

    @cached_property
    def _shared(self) -> np.ndarray:
        """(masks, masks) about how many patches each two have in common."""
        roots = np.sqrt(self.covers).reshape(len(self.covers), self.covers.shape[1] * self.covers.shape[2])
        return roots @ roots.T

    @cached_property
    def _objectness(self) -> np.ndarray:
        """(masks,) 1 or more. Prompts all over a thing give its whole, and each gives another part of it."""
        areas = self._shared.diagonal()
        parts = (self._shared > 0.8 * areas) & (areas < areas[:, None] / 1.2) & (areas > areas[:, None] / 4)
        return self.votes**VOTES_POWER * np.where(parts.any(1), WHOLE_ODDS, 1)

    def _touching(self, number: int) -> list[int]:
        areas, near = self._shared.diagonal(), cv2.dilate(self.covers[number], np.ones((3, 3))) > 0.2
        apart = self._shared[number] < NESTED * np.minimum(areas, areas[number])
        return np.flatnonzero(apart & (self.covers[:, near] > 0.2).any(1)).tolist()


def patch_cover(mask: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """(rows, columns): the share of each patch that the (H, W) mask holds."""
    return cv2.resize(mask.view(np.uint8) * np.uint8(255), grid[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)


def same_masks(cover: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(others,) bool."""
    shared, either = (combine(others, cover).sum((1, 2)) for combine in (np.minimum, np.maximum))
    return shared > SAME_MASK * either


def _ring(cover: np.ndarray) -> np.ndarray:
    return cv2.dilate(cover, np.ones((5, 5))) - cover


def _hotness(cover: np.ndarray, ring: np.ndarray, heat: np.ndarray) -> float:
    """0..1. A whole object is hot inside and cool around; a part of it is hot on both."""
    contrast = np.vdot(cover, heat) / cover.sum() - 0.5 * np.vdot(ring, heat) / (ring.sum() + 1e-6)
    contrast = np.clip(contrast * (cover.mean() * 100) ** 0.1, 0, 1)
    return float(contrast + PEAK_WEIGHT * max((cover * heat).max(), 0)) / 2
