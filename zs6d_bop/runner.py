"""Runs a method on photos, for `zs6d eval`, `zs6d predict`, `Estimator` and the trials alike.

It owns the cache, the clock and the threads, so that no stage has to.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from .cache import Cache
from .clock import Stopwatch, onboarding, stage, timing
from .errors import InputError
from .fingerprint import cache_key
from .method import Method
from .networks.parallel import own_threads
from .objects import views
from .objects.catalogue import ObjectCatalogue
from .objects.model import Models
from .pipelines.viewpoint import Viewpoint
from .records import Counts, Detection, Findings, ObjectId, Photo, Pose
from .results import UNKNOWN_TIME, ImageResult
from .threads import read_ahead


class Locator(Protocol):
    """From masks to poses. A `Method` is one."""

    def onboard(self, name: ObjectId, catalogue: ObjectCatalogue) -> None: ...

    def locate(
        self, photo: Photo, counts: Counts, detections: Sequence[Detection], catalogue: ObjectCatalogue
    ) -> Findings: ...


class ViewsLocator(Protocol):
    """From several views to poses in their world. A `Method` is one."""

    def locate_in_views(self, views: Sequence[Viewpoint], counts: Counts, catalogue: ObjectCatalogue) -> Findings: ...


@dataclass(frozen=True, eq=False)
class Job:
    """One photo, and what is asked about it. Nothing is decoded unless it is needed."""

    photo: Callable[[], Photo]
    counts: Counts
    inputs: object = None  # stands for the photo and the given masks in cache keys; with None, no result is kept
    given: Callable[[], ImageResult] | None = None  # the masks that the caller brings, with their time
    masked: frozenset[ObjectId] = frozenset()  # the objects that those are for; the detector looks for the others
    locator: Locator | None = None  # in place of the runner's method

    @property
    def unmasked(self) -> Counts:
        return {name: count for name, count in self.counts.items() if name not in self.masked}


@dataclass(frozen=True, eq=False)
class ViewsJob:
    """Several photos of one scene, each with its camera's R and t. Its result is in their world, and has no masks."""

    views: Sequence[Job]  # all with the same counts
    names: Sequence[str]  # for messages
    locator: ViewsLocator | None = None  # in place of the runner's method

    @property
    def counts(self) -> Counts:
        return self.views[0].counts

    @property
    def inputs(self) -> object:
        inputs = [view.inputs for view in self.views]
        return None if any(one is None for one in inputs) else inputs


class Runner:
    def __init__(self, models: Models, method: Method, cache: Cache) -> None:
        self.method, self.cache = method, cache
        self.catalogue = ObjectCatalogue(models, method.backbone, method.renderer, method.views)

    @contextmanager
    def active(self) -> Iterator[Stopwatch]:
        """Whatever uses the catalogue or a stage does so in here."""
        with own_threads(), self.cache.active(), timing() as stopwatch:
            yield stopwatch

    def onboard(
        self, name: ObjectId, progress: Callable[[float], None] = lambda share: None, locator: Locator | None = None
    ) -> None:
        """Does now what the first photo with this object would wait for."""
        with self.active(), onboarding(), views.progress.set(progress):
            (locator or self.method).onboard(name, self.catalogue)
        with self.active(), onboarding():  # its few views would only set the progress back
            if self.method.detector and hasattr(self.method.detector, "onboard"):
                self.method.detector.onboard(name, self.catalogue)
        progress(1)

    def key(self, job: Job | ViewsJob) -> str:
        """Equal for two jobs only if they give the same result."""
        masks = list(map(self._detections_key, job.views)) if isinstance(job, ViewsJob) else self._detections_key(job)
        return cache_key(Runner, masks, list(job.counts.items()), job.locator or self.method)

    def entry(self, job: Job | ViewsJob) -> Path:
        """Where the cache has the job's result, once it is done."""
        return self.cache.path("images", self.key(job))

    def is_cached(self, job: Job | ViewsJob) -> bool:
        return job.inputs is not None and self.entry(job).is_file()

    def results(self, jobs: Sequence[Job | ViewsJob]) -> Iterator[ImageResult]:
        """The next photo is decoded meanwhile, unless its result is in the cache."""
        decoded = (job if self.is_cached(job) else _decoded(job) for job in jobs)
        return map(self.result, read_ahead(decoded))

    def result(self, job: Job | ViewsJob) -> ImageResult:
        if isinstance(job, ViewsJob):
            return self._through_cache("images", self.key, self._locate_in_views, job)
        return self._through_cache("images", self.key, self._locate, job)

    def refined(self, photo: Photo, starts: Sequence[Pose]) -> list[Pose]:
        """One pose for each start, in order."""
        with self.active():
            return self.method.refine(photo, starts, self.catalogue)

    def detections(self, job: Job) -> ImageResult:
        """A result with no poses yet."""
        given = job.given() if job.given else ImageResult([])
        if not job.unmasked:
            return given
        found = self._through_cache("detections", self._detections_key, self._detect, job)
        return replace(found, detections=given.detections + found.detections)

    def _detect(self, job: Job) -> ImageResult:
        photo = job.photo()
        with self.active() as watch:
            detections = self._detected(photo, job.unmasked)
        return ImageResult(
            detections, detection_seconds=watch.now(), stages=dict(watch.stages), shared=sorted(watch.shared)
        )

    def _detected(self, photo: Photo, counts: Counts) -> list[Detection]:
        if self.method.detector is None:
            raise InputError("this method has no detector; give it masks")
        with stage("detect"):
            return list(self.method.detector(photo, counts, self.catalogue))

    def _locate(self, job: Job) -> ImageResult:
        job = _with_photo(job)
        detected = self.detections(job)
        with self.active() as watch:
            watch.shared.update(detected.shared)
            findings = (job.locator or self.method).locate(job.photo(), job.counts, detected.detections, self.catalogue)
        stages, costs = detected.stages | watch.stages, dict(self.cache.onboarding)
        return replace(detected, findings=findings, pose_seconds=watch.now(), stages=stages, onboarding=costs)

    def _locate_in_views(self, job: ViewsJob) -> ImageResult:
        """The locator decides which views need masks, and of which objects."""
        given = [view.given() if view.given else ImageResult([]) for view in job.views]

        def detect(view: Job, masks: ImageResult, photo: Photo, counts: Counts) -> list[Detection]:
            unmasked = replace(view, counts=counts).unmasked
            own = [found for found in masks.detections if found.object in counts]
            return own + (self._detected(photo, unmasked) if unmasked else [])

        viewpoints = [
            Viewpoint(name, view.photo(), partial(detect, view, masks))
            for name, view, masks in zip(job.names, job.views, given, strict=True)
        ]
        with self.active() as watch:
            findings = (job.locator or self.method).locate_in_views(viewpoints, job.counts, self.catalogue)
        seconds = [watch.stages.get("detect", 0.0), *(masks.detection_seconds for masks in given)]
        detection = UNKNOWN_TIME if UNKNOWN_TIME in seconds else sum(seconds)
        return ImageResult(
            [], findings, detection, watch.now() - seconds[0], dict(watch.stages), dict(self.cache.onboarding)
        )

    def _through_cache[J: (Job, ViewsJob)](
        self, kind: str, key: Callable[[J], str], compute: Callable[[J], ImageResult], job: J
    ) -> ImageResult:
        if job.inputs is None:
            return compute(job)
        return ImageResult.of(self.cache.fetch(kind, key(job), lambda: compute(job).arrays(), compress=True))

    def _detections_key(self, job: Job) -> str:
        detection = (self.method.detector, self.method.backbone, list(job.unmasked.items())) if job.unmasked else None
        return cache_key(ImageResult, self._objects_key, job.inputs, detection)

    @cached_property
    def _objects_key(self) -> str:
        return cache_key(self.catalogue)


def _decoded(job: Job | ViewsJob) -> Job | ViewsJob:
    return replace(job, views=list(map(_with_photo, job.views))) if isinstance(job, ViewsJob) else _with_photo(job)


def _with_photo(job: Job) -> Job:
    photo = job.photo()
    return replace(job, photo=lambda: photo)
