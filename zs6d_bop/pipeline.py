"""The stages, joined: one photo in, poses out."""

from collections.abc import Mapping, Sequence

from .coarse.hypotheses import best_distinct, coarse_poses
from .errors import InputError
from .method import Method
from .onboard.catalogue import Catalogue, ObjectSource
from .records import Counts, Detection, Findings, ObjectId, Photo
from .store import Store


class Pipeline:
    def __init__(self, sources: Mapping[ObjectId, ObjectSource], method: Method, store: Store) -> None:
        self.method = method
        self.catalogue = Catalogue(sources, method.backbone, method.renderer, method.views, store)

    def onboard(self, name: ObjectId) -> None:
        self.method.matcher.onboard(name, self.catalogue)

    def detect(self, photo: Photo, counts: Counts) -> list[Detection]:
        if self.method.detector is None:
            raise InputError("this method has no detector; give it masks")
        with self.catalogue.store.stopwatch.stage("detect"):
            return self.method.detector(photo, counts, self.catalogue)

    def locate(self, photo: Photo, counts: Counts, detections: Sequence[Detection]) -> Findings:
        method = self.method
        usable = [found for found in detections if found.object in counts and found.mask.any()]
        hypotheses = coarse_poses(photo, usable, self.catalogue, method.matcher, method.solver, method.seed)
        coarse = best_distinct(hypotheses, counts)
        return Findings(coarse, coarse, hypotheses)
