"""Running a user's whole estimator in place of the pipeline."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.onboard.catalogue import Catalogue
from zs6d_bop.records import Counts, Detection, Photo, Pose

from ..datasets.bop import ImageId, Targets
from ..datasets.truth import GroundTruth
from .files import digest

NEEDS = ("detections", "depth")


@dataclass(frozen=True, eq=False)
class Task:
    """One image, as a plug-in estimator is given it. It returns a list of `Pose`."""

    photo: Photo
    counts: Counts
    catalogue: Catalogue  # `mesh(object)`, `symmetries(object)`, `views(object, indices)`
    detections: list[Detection] | None  # only if the class's NEEDS has "detections"
    depth: np.ndarray | None  # (H, W) mm, 0 where unknown; only if NEEDS has "depth"


class PluginEstimator:
    def __init__(self, estimator: Any, truth: GroundTruth, targets: Targets) -> None:
        if not callable(getattr(estimator, "part", None)):
            raise InputError("name a class of your own that has __call__(task), as in estimator._target_=MODULE.CLASS")
        self.estimator, self._truth = estimator, truth
        needs = getattr(estimator, "NEEDS", ())
        self.needs = {needs} if isinstance(needs, str) else set(needs)
        if unknown := self.needs - set(NEEDS):
            raise InputError(f"the estimator's NEEDS may hold {' and '.join(NEEDS)}, not {unknown.pop()!r}")
        if "depth" in self.needs and (missing := truth.without_depth(targets)):
            raise InputError(f"the estimator needs depth, and {truth.dataset.root} has none for {missing[0]}")

    def onboard(self, obj_id: int, catalogue: Catalogue) -> None:
        catalogue.mesh(obj_id)
        if hasattr(self.estimator, "onboard"):
            catalogue.kept(("plug-in", obj_id), lambda: self.estimator.onboard(obj_id, catalogue))

    def depth(self, image: ImageId) -> np.ndarray | None:
        return self._truth.depth(image) if "depth" in self.needs else None

    def key(self, image: ImageId) -> tuple[Any, ...]:
        dataset = self._truth.dataset
        path = dataset.image_path(image, "depth") if "depth" in self.needs else None
        return self.estimator, path and (digest(path), dataset.depth_scale(image))

    def __call__(
        self, photo: Photo, counts: Counts, catalogue: Catalogue, detections: list[Detection], depth: np.ndarray | None
    ) -> list[Pose]:
        for obj_id in counts:
            self.onboard(int(obj_id), catalogue)
        task = Task(photo, dict(counts), catalogue, detections if "detections" in self.needs else None, depth)
        with catalogue.store.stopwatch.stage("estimate"):
            answer = self.estimator(task)
            if not hasattr(answer, "__iter__"):
                raise InputError(f"the estimator must return a list of Pose, empty if it found none, not {answer!r}")
            return [_checked(pose, catalogue) for pose in answer]


def _checked(pose: Any, catalogue: Catalogue) -> Pose:
    if not isinstance(pose, Pose):
        raise InputError(f"the estimator must return zs6d_bop.records.Pose objects, not {type(pose).__name__}")
    if pose.object not in catalogue.sources:
        raise InputError(f"the estimator gave a pose of object {pose.object!r}; use the ids in task.counts")
    R, t = np.array(pose.R, np.float64), np.array(pose.t, np.float64).ravel()
    if R.shape != (3, 3) or t.shape != (3,) or not np.isfinite([*R.flat, *t, pose.confidence]).all():
        raise InputError(f"the estimator's pose of object {pose.object} needs a finite 3x3 R, t of 3 and confidence")
    return replace(pose, R=R, t=t, matches=None)  # matches would have to refer to our own templates
