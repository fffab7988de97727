"""The default detector: the templates say where to prompt the segmenter."""

from dataclasses import dataclass, field
from typing import ClassVar

import cv2
import numpy as np

from ..networks.segmenter import Sam2Segmenter
from ..onboard.catalogue import Catalogue
from ..onboard.patches import PatchDescriber
from ..onboard.templates import Templates
from ..records import Counts, Detection, ObjectId, Photo
from .heat import likeness, photo_patches

LEAST_AREA = 60  # pixels


@dataclass(frozen=True)
class GuidedDetector:
    VERSION: ClassVar[int] = 1

    segmenter: Sam2Segmenter = field(default_factory=Sam2Segmenter)
    describer: PatchDescriber = field(default_factory=PatchDescriber)
    patches_across: int = 90  # along the photo's longer side
    colour_weight: float = 0.6  # cosine lost per 100 units of Lab distance
    rival_weight: float = 0.5  # share of the best other object's heat that is taken off
    prompts: int = 4  # per object
    masks: int = 6  # per object

    def prepare(self) -> None:
        self.segmenter.prepare()

    def heat(self, photo: Photo, counts: Counts, catalogue: Catalogue) -> dict[ObjectId, np.ndarray]:
        patches = photo_patches(photo, catalogue.backbone, self.patches_across)
        alone = {
            name: likeness(
                patches, Templates.of(name, self.describer, catalogue), self.colour_weight * catalogue.mesh(name).coloured
            )
            for name in counts
        }
        return {
            name: heat - self.rival_weight * np.max([h for other, h in alone.items() if other != name] or [0], 0)
            for name, heat in alone.items()
        }

    def __call__(self, photo: Photo, counts: Counts, catalogue: Catalogue) -> list[Detection]:
        heats = self.heat(photo, counts, catalogue)
        size = np.array(photo.rgb.shape[1::-1])
        detections = []
        for name, heat in heats.items():
            left = cv2.GaussianBlur(heat.astype(np.float32), (0, 0), 1)
            grid = heat.shape[::-1]
            found = []
            for _ in range(self.prompts + 2 * ((counts[name] or 1) - 1)):
                cell = np.array(np.unravel_index(left.argmax(), left.shape)[::-1])
                cv2.circle(left, tuple(cell), 3, (-1,), -1)
                for mask in self.segmenter.around_point(photo, (cell + 0.5) * size / grid - 0.5):
                    if np.count_nonzero(mask) > LEAST_AREA:
                        cover = cv2.resize(mask.astype(np.float32), grid, interpolation=cv2.INTER_AREA)
                        found.append(Detection(name, mask, float((cover * heat).sum() / cover.sum())))
            detections += sorted(found, key=lambda d: -d.score)[: self.masks * (counts[name] or 1)]
        return detections
