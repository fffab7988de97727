"""The stages, joined: one photo in, poses out."""

from collections.abc import Mapping, Sequence

from .coarse.search import CoarseSearch, best_distinct
from .errors import InputError
from .method import Method
from .onboard.catalogue import Catalogue, ObjectSource
from .records import Counts, Detection, Findings, ObjectId, Photo
from .store import Store


class Pipeline:
    VERSION = 1

    def __init__(self, sources: Mapping[ObjectId, ObjectSource], method: Method, store: Store) -> None:
        self.method = method
        self.catalogue = Catalogue(sources, method.backbone, method.renderer, method.views, store)

    def onboard(self, name: ObjectId) -> None:
        """Does now what the first photo with this object would wait for."""
        self.method.matcher.onboard(name, self.catalogue)
        self.onboard_detector(name)
        if self.method.refiner or self.method.verifier:
            self.catalogue.sketch(name)
        if self.method.verifier:
            self.catalogue.symmetries(name)

    def onboard_detector(self, name: ObjectId) -> None:
        if self.method.detector and hasattr(self.method.detector, "onboard"):
            self.method.detector.onboard(name, self.catalogue)

    def detect(self, photo: Photo, counts: Counts) -> list[Detection]:
        if self.method.detector is None:
            raise InputError("this method has no detector; give it masks")
        with self.catalogue.store.stopwatch.stage("detect"):
            return self.method.detector(photo, counts, self.catalogue)

    def locate(self, photo: Photo, counts: Counts, detections: Sequence[Detection]) -> Findings:
        method = self.method
        usable = [found for found in detections if found.object in counts and found.mask.any()]
        search = CoarseSearch(photo, self.catalogue, method.matcher, method.solver, method.seed)
        if method.verifier:
            return method.verifier(photo, counts, usable, search, method.refiner, self.catalogue)
        hypotheses = search.poses(usable)
        coarse = best_distinct(hypotheses, counts)
        return Findings(method.refiner(photo, coarse, self.catalogue) if method.refiner else coarse, coarse, hypotheses)
