"""The default detector: the templates say where to prompt the segmenter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from ..networks.segmenter import Sam2Segmenter
from ..protocols import Catalogue
from ..records import Counts, Detection, ObjectId, Photo
from ..threads import chunks
from .crowd import Crowd
from .effort import UNKNOWN_COUNT, effort, searched_area
from .heat import Heat
from .plausible import Plausibility
from .pool import MaskPool
from .relief import relief_of

LEAST_AT_ONCE = 4  # prompts; each batch is placed in the light of what those before it found
MASKS_PER_JOIN = 3  # in a crowd, where an object may have few


@dataclass(frozen=True)
class GuidedDetector:
    segmenter: Sam2Segmenter = field(default_factory=Sam2Segmenter)
    heat: Heat = field(default_factory=Heat)
    rival_weight: float = 0.5  # share of the best other object's heat that is taken off
    prompts: int = 5  # per instance
    masks: int = 12  # kept per instance
    joins: int = 2  # of those, how many may join two masks that touch
    crowd: Crowd = field(default_factory=Crowd)

    def prepare(self) -> None:
        self.segmenter.prepare()

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> None:
        self.heat.onboard(name, catalogue)

    def __call__(self, photo: Photo, counts: Counts, catalogue: Catalogue) -> list[Detection]:
        if not counts:
            return []
        relief = relief_of(photo)
        plausible = Plausibility(photo, relief)
        alone = dict(zip(counts, self.heat(photo, list(counts), catalogue)))
        uncounted = [name for name, count in counts.items() if count is None]
        crowd = uncounted if len(uncounted) > self.crowd.above else []
        crowd_heats = np.array([alone[name] for name in crowd])
        each = effort(counts, searched_area(photo))
        shares = {name: each * (count or UNKNOWN_COUNT) for name, count in counts.items() if name not in crowd}
        prompters = self.crowd.prompters(crowd_heats) if crowd else {}
        shares |= {crowd[number]: share * UNKNOWN_COUNT * self.crowd.above for number, share in prompters.items()}

        heats = {}
        for name, heat in alone.items():
            rivals = [alone[other] for other in shares if other != name]
            heats[name] = self._contested(heat, rivals, plausible.of_patches(catalogue.mesh(name), heat.shape))
        pool = self._prompted(photo, heats, shares)
        if relief:
            pool.add_from(relief)

        ranked, detections = pool.gathered(), []
        odds = {name: partial(plausible.of_mask, catalogue.mesh(name)) for name in counts}
        allotted = {}
        if crowd:
            scores = np.array([ranked.scored(heats[name], odds[name])[1] for name in crowd])
            allotted = dict(zip(crowd, self.crowd.allot(crowd_heats, ranked.covers, scores, prompters)))
        for name, heat in heats.items():
            if name not in allotted:
                best = ranked(heat, round(self.masks * shares[name]), round(self.joins * shares[name]), odds[name])
            elif own := set(allotted[name].tolist()):
                joins = min(self.joins * UNKNOWN_COUNT, len(own) // MASKS_PER_JOIN)
                best = ranked(heat, len(own) + joins, joins, odds[name], own)
            else:
                continue
            detections += [Detection(name, mask, score) for mask, score in best]
        return detections

    def _contested(self, heat: np.ndarray, rivals: Sequence[np.ndarray], odds: np.ndarray) -> np.ndarray:
        """(rows, columns): 0 for the photo's usual patch and 1 for its most telling one."""
        if rivals:
            heat = heat - self.rival_weight * np.max(rivals, 0)
        heat = cv2.GaussianBlur(heat - np.median(heat), (0, 0), 0.7)
        heat = np.minimum(heat, heat * odds)
        return heat / max(heat.max(), 1e-6)

    def _prompted(
        self, photo: Photo, heats: Mapping[ObjectId, np.ndarray], shares: Mapping[ObjectId, float]
    ) -> MaskPool:
        """The objects that have a share take turns, and each places the prompts of so many instances."""
        pool = MaskPool(photo, self.segmenter, next(iter(heats.values())).shape)
        pool.prompt_box()
        turns = range(round(self.prompts * max(shares.values())))
        prompts = [(name, heats[name]) for turn in turns for name in shares if turn < self.prompts * shares[name]]
        for some in chunks(prompts, max(len(shares), LEAST_AT_ONCE)):
            pool.prompt_hottest(some)
        return pool
