"""A config made real: its data set's images as jobs for the runner."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from zs6d_bop.cache import OBJECT_KINDS, Cache
from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import file_digest, fingerprint
from zs6d_bop.io.masks import BopDetection
from zs6d_bop.method import Method
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.protocols import prepare
from zs6d_bop.records import Cameras, Counts, Findings, ObjectId, best_first
from zs6d_bop.results import UNKNOWN_TIME, ImageResult
from zs6d_bop.runner import Job, Locator, Runner, ViewsJob

from ..datasets.bop import BopDataset
from ..datasets.groups import ViewId
from ..datasets.provide import open_dataset
from ..datasets.targets import ImageId, Targets
from ..datasets.truth import GroundTruth
from ..progress import progress
from .config import Config
from .masks import TrueMasks
from .oracles import Oracle
from .plugin_estimator import PluginEstimator
from .rows import shown_in_image
from .view_groups import ViewGroup, plan_groups, require_views


class Experiment:
    """Making one checks the settings and the inputs, and `prepare` the weights. No image is touched before that."""

    def __init__(self, config: Config) -> None:
        self.config, self.settings = config, config.settings()
        method = config.method()
        self.dataset = open_dataset(self.settings.dataset)
        self.groups, self.targets = plan_groups(self.dataset, self.settings)
        self.dataset.require_inputs(self.targets)
        self.truth = GroundTruth(self.dataset)
        self.plugin: PluginEstimator | None = None
        if self.settings.estimator is not None:
            self.plugin = PluginEstimator.checked(self.settings.estimator, method.backbone)
        self.with_depth = self.settings.depth or bool(self.plugin and "depth" in self.plugin.needs)
        if self.settings.multiview:
            self._require_several_views(method)
        elif self.with_depth:
            self.dataset.require_depth(self.targets)
        self.oracle = Oracle(self.settings.oracle, self.truth, self.targets) if self.settings.oracle else None

        detector: Any = method.detector if not self.plugin or "detections" in self.plugin.needs else None
        self.true_masks = isinstance(detector, TrueMasks)
        self.recorded: dict[ViewId, list[BopDetection]] | None = None
        if hasattr(detector, "recorded"):
            self.recorded, detector = self._look_up_masks(detector), None
        elif detector and vars(detector).get("dataset_root", ...) is None:
            detector = replace(detector, dataset_root=self.dataset.root)
        self.method = replace(method, detector=detector)
        # The search's crops depend on every setting, so their megabytes an image would never be read again.
        cache = Cache(kinds=OBJECT_KINDS | {"detections"} if method.verifier else None)
        self.runner = Runner(object_models(self.dataset), self.method, cache)
        self._cameras: dict[ObjectId, Cameras] = {}

    def _require_several_views(self, method: Method) -> None:
        if self.settings.oracle in ("view", "matches"):
            raise InputError(f"oracle={self.settings.oracle} works in one view; leave it out, or multiview=true")
        if not self.plugin:
            method.refining("several views")
        require_views(self.dataset, self.groups, self.with_depth)

    def _look_up_masks(self, detector: Any) -> dict[ViewId, list[BopDetection]]:
        """A file's masks are for the scored sensor's images alone, and the other views get none."""
        wanted: dict[str, Targets] = defaultdict(dict)
        for group in self.groups:
            for view in group.views:
                if self.true_masks or view.sensor == self.dataset.sensor:
                    wanted[view.sensor].setdefault(view.image, {}).update(group.counts)
        if not wanted:
            raise InputError(f"a file's masks are for {self.dataset.sensor}, so dataset.sensors must hold that")
        recorded = {}
        for sensor, targets in wanted.items():
            for image, masks in detector.recorded(self.dataset.seen_by(sensor), targets).items():
                recorded[ViewId(sensor, image)] = masks
        return recorded

    def prepare(self) -> None:
        if not self.plugin:
            self.method.prepare()
            return
        parts = (self.method.backbone, self.method.renderer, self.method.detector) if self.method.detector else ()
        prepare(*parts, self.plugin.estimator)

    def objects_in(self, groups: Iterable[ViewGroup]) -> list[int]:
        return sorted({obj_id for group in groups for obj_id in group.counts})

    def onboard(self, objects: list[int]) -> None:
        with self.runner.active():
            for obj_id in objects:  # a bad mesh should not wait for the others' templates
                self.runner.catalogue.mesh(obj_id)
        with progress("Objects", len(objects)) as update:
            for number, obj_id in enumerate(objects):
                self.runner.onboard(obj_id, partial(_show_share, update, number), self.plugin)

    @cached_property
    def jobs(self) -> dict[ViewGroup, Job | ViewsJob]:
        return {group: self._job(group) for group in self.groups}

    @cached_property
    def key(self) -> str:
        """Equal for two runs only if they give the same results."""
        keys = [(list(group.images), self.runner.key(job)) for group, job in self.jobs.items()]
        if self.settings.multiview:  # these make the rows out of a group's poses
            cameras = [self.dataset.world_to_camera(image) for group in self.groups for image in group.images]
            keys.append((list(self.targets), fingerprint(cameras, list(self.targets.values()))))
        scoring = self.settings.task, self.dataset.spec.most_estimates, repr(self.settings.scorer)
        return fingerprint(self.dataset.name, self.dataset.sensor, keys, self.settings.oracle, scoring)

    def waiting(self, groups: Iterable[ViewGroup]) -> list[ViewGroup]:
        """Those whose results are not in the cache."""
        return [group for group in groups if not self.runner.is_cached(self.jobs[group])]

    def each_result(self, groups: Sequence[ViewGroup]) -> Iterator[tuple[ViewGroup, ImageResult]]:
        return zip(groups, self.runner.results([self.jobs[group] for group in groups]))

    def answer(self, image: ImageId, findings: Findings) -> Findings:
        """What one image of a group gets of the group's findings."""
        if self.settings.multiview:
            findings = self._seen_in(image, findings)
        if self.oracle and image in self.targets:
            findings = self.oracle.chosen(image, findings)
        if self.settings.task == "detection":
            most = self.dataset.spec.most_estimates
            findings = replace(
                findings, poses=best_first(findings.poses)[:most], coarse=best_first(findings.coarse)[:most]
            )
        return findings

    def _seen_in(self, image: ImageId, findings: Findings) -> Findings:
        camera, K, size = self.dataset.world_to_camera(image), self.dataset.K(image), self.dataset.image_size(image)
        poses = list(map(camera.to_camera, findings.poses))
        shown = shown_in_image(poses, K, size, self.targets.get(image, {}), self.truth.mesh)
        return Findings(shown, [], list(map(camera.to_camera, findings.hypotheses)))

    def template_pose(self, name: ObjectId, view: int) -> tuple[np.ndarray, np.ndarray]:
        if name not in self._cameras:
            with self.runner.active():
                self._cameras[name] = self.runner.catalogue.cameras(name)
        return self._cameras[name].R[view], self._cameras[name].t[view]

    def _job(self, group: ViewGroup) -> Job | ViewsJob:
        counts: dict[ObjectId, int | None] = dict(group.counts.items())
        views = [self._view_job(view, counts) for view in group.views]
        if self.settings.multiview:
            return ViewsJob(views, [str(view) for view in group.views], self.plugin)
        locator: Locator | None = self.plugin
        if self.oracle and not self.plugin:
            locator = self.oracle.informed(self.method, group.images[0])
        return replace(views[0], locator=locator)

    def _view_job(self, view: ViewId, counts: Counts) -> Job:
        dataset, image = self.dataset.seen_by(view.sensor), view.image
        inputs: list[object] = [file_digest(dataset.photo_path(image)), dataset.K(image), BopDataset]
        if with_depth := self.with_depth and not dataset.without_depth([image]):
            inputs += [file_digest(dataset.depth_path(image)), dataset.depth_scale(image)]
        if self.settings.multiview:
            inputs.append(dataset.world_to_camera(image))
        given = None
        if self.recorded is not None and view in self.recorded:
            inputs += [repr(self.recorded[view]), self.true_masks]
            given = partial(self._recorded_masks, self.recorded[view])
        photo = partial(dataset.view if self.settings.multiview else dataset.photo, image, with_depth)
        return Job(photo, counts, inputs, given, frozenset(() if self.method.detector else counts))

    def _recorded_masks(self, recorded: Sequence[BopDetection]) -> ImageResult:
        seconds = recorded[0].time if recorded else UNKNOWN_TIME
        detections = [replace(found.decoded(), exact=self.true_masks) for found in recorded]
        return ImageResult(detections, detection_seconds=seconds, stages={"detect": seconds} if seconds >= 0 else {})


def object_models(dataset: BopDataset) -> dict[ObjectId, ObjectModel]:
    """A data set brings its own symmetries."""
    return {
        obj_id: ObjectModel(partial(dataset.mesh, obj_id), dataset.symmetries(obj_id)) for obj_id in dataset.object_ids
    }


def _show_share(update: Callable[[float], None], objects_done: int, share: float) -> None:
    update(objects_done + share)
