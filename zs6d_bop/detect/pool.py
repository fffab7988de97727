"""The masks that prompting has found in a photo so far. Every object may claim any of them."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..networks.segmenter import Sam2Segmenter
from ..records import ObjectId, Photo

LEAST_AREA = 80  # pixels
SAME_MASK = 0.85  # IoU
OWN_RADIUS = 3  # patches around an object's prompt where it prompts no more
SHARED_RADIUS = 1  # and where no object does
JOIN_GAIN = 0.9  # of the better part's score, which two masks must keep when they are joined
JOIN_ODDS = 0.7  # the segmenter did not take the two for one thing, so its own masks go first
NESTED = 0.5  # share of the smaller of two masks that lies in the other


class MaskPool:
    def __init__(self, photo: Photo, segmenter: Sam2Segmenter, grid: tuple[int, ...]) -> None:
        """`grid` is the rows and columns of the heat maps."""
        self._photo, self._segmenter = photo, segmenter
        self._masks: list[np.ndarray] = []
        self._covers = np.zeros((0, *grid), np.float32)  # each mask's share of each patch
        self._freshness = np.ones(grid, np.float32)  # how likely a prompt here is to find something new
        self._tried: dict[ObjectId, np.ndarray] = {}

    def prompt_hottest(self, heats: Sequence[tuple[ObjectId, np.ndarray]]) -> None:
        """One prompt for each entry, all in one batch."""
        pixels = np.array([self._hottest(name, heat) for name, heat in heats])
        for masks in self._segmenter.around_points(self._photo, pixels):
            self._add([mask for mask in masks if np.count_nonzero(mask) > LEAST_AREA])

    def _hottest(self, name: ObjectId, heat: np.ndarray) -> np.ndarray:
        tried = self._tried.setdefault(name, np.zeros(heat.shape, np.uint8))
        row, column = map(int, np.unravel_index((heat * self._freshness - tried).argmax(), heat.shape))
        cv2.circle(tried, (column, row), OWN_RADIUS, (1,), -1)
        cv2.circle(self._freshness, (column, row), SHARED_RADIUS, (0,), -1)
        return (np.array([column, row]) + 0.5) * self._photo.rgb.shape[1::-1] / heat.shape[::-1] - 0.5

    def _add(self, found: list[np.ndarray]) -> None:
        covers = [patch_cover(mask, self._freshness.shape) for mask in found]
        for mask, cover in zip(found, covers):
            if _new(cover, self._covers):
                self._masks.append(mask)
                self._covers = np.concatenate([self._covers, cover[None]])
        if covers:  # another prompt in the smallest mask would mostly find the same ones
            self._freshness *= 1 - 0.3 * min(covers, key=np.sum)

    def ranked(self, heat: np.ndarray, count: int, joins: int) -> list[tuple[np.ndarray, float]]:
        """The best masks and their scores. Some join two that touch, as the segmenter parts a two-tone object."""
        scores = np.array([_contrast(cover, heat) for cover in self._covers])
        best = np.argsort(-scores, kind="stable")[:count].tolist()
        found = [(self._masks[number], float(scores[number])) for number in best]

        pairs = {}
        for first in best[: 2 * joins]:
            for second in self._touching(first):
                pair = min(first, second), max(first, second)
                pairs[pair] = np.minimum(self._covers[first] + self._covers[second], 1)
        known = self._covers[best]
        for score, pair in sorted(((_contrast(cover, heat), pair) for pair, cover in pairs.items()), reverse=True):
            if (
                len(found) < len(best) + joins
                and score > JOIN_GAIN * scores[[*pair]].max()
                and _new(pairs[pair], known)
            ):
                known = np.concatenate([known, pairs[pair][None]])
                joined = (self._masks[pair[0]] | self._masks[pair[1]]).view(np.uint8)
                found.append((cv2.morphologyEx(joined, cv2.MORPH_CLOSE, np.ones((3, 3))).view(bool), JOIN_ODDS * score))
        return sorted(found, key=lambda scored: -scored[1])[:count]

    def _touching(self, number: int) -> list[int]:
        own, covers = self._covers[number], self._covers
        near = cv2.dilate(own, np.ones((3, 3))) > 0.2
        smaller = np.minimum(covers.sum((1, 2)), own.sum())
        apart = np.minimum(covers, own).sum((1, 2)) < NESTED * smaller
        return np.flatnonzero(apart & (covers[:, near] > 0.2).any(1)).tolist()


def _contrast(cover: np.ndarray, heat: np.ndarray) -> float:
    """0..1. A whole object is hot inside and cool around; a part of it is hot on both."""
    ring = cv2.dilate(cover, np.ones((5, 5))) - cover
    contrast = np.vdot(cover, heat) / cover.sum() - 0.5 * np.vdot(ring, heat) / (ring.sum() + 1e-6)
    return float(np.clip(contrast * (cover.mean() * 100) ** 0.1, 0, 1))


def _new(cover: np.ndarray, known: np.ndarray) -> bool:
    shared, either = (combine(known, cover).sum((1, 2)) for combine in (np.minimum, np.maximum))
    return bool(cover.any() and not (shared > SAME_MASK * either).any())


def patch_cover(mask: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """(rows, columns): the share of each patch that the (H, W) mask holds."""
    return cv2.resize(mask.view(np.uint8) * np.uint8(255), grid[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
