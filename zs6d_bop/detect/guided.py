"""The default detector: the templates say where to prompt the segmenter."""

from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from ..networks.segmenter import Sam2Segmenter
from ..protocols import Catalogue
from ..records import Counts, Detection, ObjectId, Photo
from ..threads import chunks
from .effort import UNKNOWN_COUNT, effort
from .heat import Heat
from .plausible import Plausibility
from .pool import MaskPool
from .relief import relief_of

LEAST_AT_ONCE = 4  # prompts; each batch is placed in the light of what those before it found


@dataclass(frozen=True)
class GuidedDetector:
    segmenter: Sam2Segmenter = field(default_factory=Sam2Segmenter)
    heat: Heat = field(default_factory=Heat)
    rival_weight: float = 0.5  # share of the best other object's heat that is taken off
    prompts: int = 5  # per instance
    masks: int = 12  # kept per instance
    joins: int = 2  # of those, how many may join two masks that touch

    def prepare(self) -> None:
        self.segmenter.prepare()

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> None:
        self.heat.onboard(name, catalogue)

    def _contested(
        self, photo: Photo, counts: Counts, catalogue: Catalogue, plausible: Plausibility
    ) -> dict[ObjectId, np.ndarray]:
        """Per object, (rows, columns): 0 for the photo's usual patch and 1 for its most telling one."""
        alone = dict(zip(counts, self.heat(photo, list(counts), catalogue)))
        heats = {}
        for name, heat in alone.items():
            if len(alone) > 1:
                heat = heat - self.rival_weight * np.max([rival for other, rival in alone.items() if other != name], 0)
            heat = cv2.GaussianBlur(heat - np.median(heat), (0, 0), 0.7)
            heat = np.minimum(heat, heat * plausible.of_patches(catalogue.mesh(name), heat.shape))
            heats[name] = heat / max(heat.max(), 1e-6)
        return heats

    def __call__(self, photo: Photo, counts: Counts, catalogue: Catalogue) -> list[Detection]:
        if not counts:
            return []
        relief = relief_of(photo)
        plausible = Plausibility(photo, relief)
        heats = self._contested(photo, counts, catalogue, plausible)
        shares = {name: effort(counts) * (count or UNKNOWN_COUNT) for name, count in counts.items()}
        pool = MaskPool(photo, self.segmenter, next(iter(heats.values())).shape)
        turns = range(round(self.prompts * max(shares.values())))
        prompts = [(name, heats[name]) for turn in turns for name in heats if turn < self.prompts * shares[name]]
        for some in chunks(prompts, max(len(heats), LEAST_AT_ONCE)):
            pool.prompt_hottest(some)
        if relief:
            pool.add_from(relief)

        ranked, detections = pool.gathered(), []
        for name, heat in heats.items():
            odds = partial(plausible.of_mask, catalogue.mesh(name))
            best = ranked(heat, round(self.masks * shares[name]), round(self.joins * shares[name]), odds)
            detections += [Detection(name, mask, score) for mask, score in best]
        return detections
