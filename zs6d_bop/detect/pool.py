"""The masks that prompting has found in a photo so far. Every object may claim any of them."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..networks.segmenter import Sam2Segmenter
from ..records import ObjectId, Photo
from .ranking import MaskRanking, patch_cover, same_masks
from .relief import Relief

LEAST_AREA = 80  # pixels
OWN_RADIUS = 3  # patches around an object's prompt where it prompts no more
SHARED_RADIUS = 1  # and where no object does


class MaskPool:
    def __init__(self, photo: Photo, segmenter: Sam2Segmenter, grid: tuple[int, ...]) -> None:
        """`grid` is the rows and columns of the heat maps."""
        self._photo, self._segmenter = photo, segmenter
        self._masks: list[np.ndarray] = []
        self._votes: list[int] = []  # how often each was found
        self._covers = np.zeros((0, *grid), np.float32)  # each mask's share of each patch
        self._freshness = np.ones(grid, np.float32)  # how likely a prompt here is to find something new
        self._tried: dict[ObjectId, np.ndarray] = {}

    def prompt_hottest(self, heats: Sequence[tuple[ObjectId, np.ndarray]]) -> None:
        """One prompt for each entry, all in one batch."""
        pixels = np.array([self._hottest(name, heat) for name, heat in heats])
        for masks in self._segmenter.around_points(self._photo, pixels):
            covers = self._add(masks)
            if covers:  # another prompt in the smallest mask would mostly find the same ones
                self._freshness *= 1 - 0.3 * min(covers, key=np.sum)

    def prompt_box(self) -> None:
        """The caller's box may fit one object, as a detector's does."""
        if self._photo.box:
            self._add(self._segmenter.in_boxes(self._photo, [np.reshape(self._photo.box, (2, 2))]))

    def add_from(self, relief: Relief) -> None:
        """The masks so far, split at the steps in depth, and all that stands out from the support."""
        self._add([piece for mask in self._masks for piece in relief.split(mask)] + relief.standing(LEAST_AREA))

    def _hottest(self, name: ObjectId, heat: np.ndarray) -> np.ndarray:
        tried = self._tried.setdefault(name, np.zeros(heat.shape, np.uint8))
        row, column = map(int, np.unravel_index((heat * self._freshness - tried).argmax(), heat.shape))
        cv2.circle(tried, (column, row), OWN_RADIUS, (1,), -1)
        cv2.circle(self._freshness, (column, row), SHARED_RADIUS, (0,), -1)
        return (np.array([column, row]) + 0.5) * self._photo.rgb.shape[1::-1] / heat.shape[::-1] - 0.5

    def _add(self, found: list[np.ndarray]) -> list[np.ndarray]:
        """Returns the covers of those that are large enough, new or not."""
        found = [mask for mask in found if np.count_nonzero(mask) > LEAST_AREA]
        covers = [patch_cover(mask, self._freshness.shape) for mask in found]
        for mask, cover in zip(found, covers):
            same = same_masks(cover, self._covers)
            if same.any():
                self._votes[same.argmax()] += 1
            elif cover.any():
                self._masks.append(mask)
                self._votes.append(1)
                self._covers = np.concatenate([self._covers, cover[None]])
        return covers

    def gathered(self) -> MaskRanking:
        return MaskRanking(self._masks, self._covers, np.array(self._votes))
