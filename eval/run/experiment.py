"""A config made real: its data set's images as jobs for the runner."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from zs6d_bop.cache import OBJECT_KINDS, Cache
from zs6d_bop.fingerprint import file_digest, fingerprint
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.protocols import prepare
from zs6d_bop.records import Cameras, Findings, ObjectId, best_first
from zs6d_bop.results import UNKNOWN_TIME, ImageResult
from zs6d_bop.runner import Job, Locator, Runner

from ..datasets.bop import BopDataset
from ..datasets.provide import open_dataset
from ..datasets.targets import ImageId
from ..datasets.truth import GroundTruth
from ..progress import progress
from .config import Config
from .masks import Recorded, TrueMasks
from .oracles import Oracle
from .plugin_estimator import PluginEstimator


class Experiment:
    """Making one checks the settings and the inputs, and `prepare` the weights. No image is touched before that."""

    def __init__(self, config: Config) -> None:
        self.config, self.settings = config, config.settings()
        method = config.method()
        self.dataset = open_dataset(self.settings.dataset)
        self.targets = self.dataset.targets(
            self.settings.targets, self.settings.every, self.settings.limit, self.settings.task
        )
        self.dataset.require_inputs(self.targets)
        self.truth = GroundTruth(self.dataset)
        self.plugin: PluginEstimator | None = None
        if self.settings.estimator is not None:
            self.plugin = PluginEstimator.checked(self.settings.estimator, method.backbone)
        self.with_depth = self.settings.depth or bool(self.plugin and "depth" in self.plugin.needs)
        if self.with_depth:
            self.dataset.require_depth(self.targets)
        self.oracle = Oracle(self.settings.oracle, self.truth, self.targets) if self.settings.oracle else None

        detector: Any = method.detector if not self.plugin or "detections" in self.plugin.needs else None
        self.true_masks = isinstance(detector, TrueMasks)
        self.recorded: Recorded | None = None
        if hasattr(detector, "recorded"):
            self.recorded, detector = detector.recorded(self.dataset, self.targets), None
        elif detector and vars(detector).get("dataset_root", ...) is None:
            detector = replace(detector, dataset_root=self.dataset.root)
        self.method = replace(method, detector=detector)
        # The search's crops depend on every setting, so their megabytes an image would never be read again.
        cache = Cache(kinds=OBJECT_KINDS | {"detections"} if method.verifier else None)
        self.runner = Runner(object_models(self.dataset), self.method, cache)
        self._cameras: dict[ObjectId, Cameras] = {}

    def prepare(self) -> None:
        if not self.plugin:
            self.method.prepare()
            return
        parts = (self.method.backbone, self.method.renderer, self.method.detector) if self.method.detector else ()
        prepare(*parts, self.plugin.estimator)

    def objects_in(self, images: Iterable[ImageId]) -> list[int]:
        return sorted({obj_id for image in images for obj_id in self.targets[image]})

    def onboard(self, objects: list[int]) -> None:
        with self.runner.active():
            for obj_id in objects:  # a bad mesh should not wait for the others' templates
                self.runner.catalogue.mesh(obj_id)
        with progress("Objects", len(objects)) as update:
            for number, obj_id in enumerate(objects):
                self.runner.onboard(obj_id, partial(_show_share, update, number), self.plugin)

    @cached_property
    def jobs(self) -> dict[ImageId, Job]:
        return {image: self._job(image) for image in self.targets}

    @cached_property
    def key(self) -> str:
        """Equal for two runs only if they give the same results."""
        keys = [(image, self.runner.key(job)) for image, job in self.jobs.items()]
        scoring = self.settings.task, self.dataset.spec.most_estimates, repr(self.settings.scorer)
        return fingerprint(self.dataset.name, keys, self.settings.oracle, scoring)

    def waiting(self, images: Iterable[ImageId]) -> list[ImageId]:
        """Those whose results are not in the cache."""
        return [image for image in images if not self.runner.is_cached(self.jobs[image])]

    def each_result(self, images: Iterable[ImageId]) -> Iterator[tuple[ImageId, ImageResult]]:
        images = list(images)
        for image, result in zip(images, self.runner.results([self.jobs[image] for image in images])):
            yield image, replace(result, findings=self._answer(image, result.findings))

    def _answer(self, image: ImageId, findings: Findings) -> Findings:
        if self.oracle:
            findings = self.oracle.chosen(image, findings)
        if self.settings.task == "detection":
            most = self.dataset.spec.most_estimates
            findings = replace(
                findings, poses=best_first(findings.poses)[:most], coarse=best_first(findings.coarse)[:most]
            )
        return findings

    def template_pose(self, name: ObjectId, view: int) -> tuple[np.ndarray, np.ndarray]:
        if name not in self._cameras:
            with self.runner.active():
                self._cameras[name] = self.runner.catalogue.cameras(name)
        return self._cameras[name].R[view], self._cameras[name].t[view]

    def _job(self, image: ImageId) -> Job:
        inputs: list[object] = [file_digest(self.dataset.photo_path(image)), self.dataset.K(image), BopDataset]
        if self.with_depth:
            inputs += [file_digest(self.dataset.depth_path(image)), self.dataset.depth_scale(image)]
        given = None
        if self.recorded is not None:
            inputs += [repr(self.recorded[image]), self.true_masks]
            given = partial(self._recorded_masks, self.recorded, image)
        locator: Locator | None = None
        if self.plugin:
            locator = self.plugin
        elif self.oracle:
            locator = self.oracle.informed(self.method, image)
        counts: dict[ObjectId, int | None] = dict(self.targets[image].items())
        masked = frozenset(() if self.method.detector else counts)
        return Job(partial(self.dataset.photo, image, self.with_depth), counts, inputs, given, masked, locator)

    def _recorded_masks(self, recorded: Recorded, image: ImageId) -> ImageResult:
        seconds = recorded[image][0].time if recorded[image] else UNKNOWN_TIME
        detections = [replace(found.decoded(), exact=self.true_masks) for found in recorded[image]]
        return ImageResult(detections, detection_seconds=seconds, stages={"detect": seconds} if seconds >= 0 else {})


def object_models(dataset: BopDataset) -> dict[ObjectId, ObjectModel]:
    """A data set brings its own symmetries."""
    return {
        obj_id: ObjectModel(partial(dataset.mesh, obj_id), dataset.symmetries(obj_id)) for obj_id in dataset.object_ids
    }


def _show_share(update: Callable[[float], None], objects_done: int, share: float) -> None:
    update(objects_done + share)
