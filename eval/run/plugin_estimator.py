"""Running a user's whole estimator in place of the pipeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zs6d_bop.clock import onboarding, stage
from zs6d_bop.errors import InputError
from zs6d_bop.pipelines.viewpoint import Viewpoint
from zs6d_bop.placement import Placement
from zs6d_bop.protocols import Backbone, Catalogue
from zs6d_bop.records import Counts, Detection, Findings, ObjectId, Photo, Pose, best_first

from .plugins import Plugin

NEEDS = ("detections", "depth", "views")
SAME_PLACE = 0.5  # diameters between two views' centres for one instance; a single view is poor at distance


@dataclass(frozen=True, eq=False)
class Task:
    """One image, as a plug-in estimator is given it. It returns a list of `Pose`."""

    photo: Photo
    counts: Counts
    catalogue: Catalogue  # `mesh(object)`, `symmetries(object)`, `views(object, indices)`
    detections: list[Detection] | None  # only if the class's NEEDS has "detections"
    depth: np.ndarray | None  # (H, W) mm, 0 where unknown; only with depth=true, or if NEEDS has "depth"
    views: Sequence[Task] = ()  # if NEEDS has "views", one for each, and the poses are then in the world's frame


@dataclass(frozen=True, eq=False)
class PluginEstimator:
    """The runner's `Locator` for a user's estimator."""

    estimator: Any
    needs: frozenset[str]
    backbone_inputs: object  # stands for the catalogue's backbone in cache keys
    onboarded: set[ObjectId] = field(default_factory=set)

    @classmethod
    def checked(cls, estimator: Any, backbone: Backbone) -> PluginEstimator:
        if not callable(getattr(estimator, "part", None)):
            raise InputError("name a class of your own that has __call__(task), as in estimator._target_=MODULE.CLASS")
        needs = getattr(estimator, "NEEDS", ())
        needs = frozenset([needs] if isinstance(needs, str) else needs)
        if unknown := needs - set(NEEDS):
            raise InputError(f"the estimator's NEEDS may hold {', '.join(NEEDS)}, not {min(unknown)!r}")
        # Ours counts by its settings, since its key would fetch weights that few estimators use.
        return cls(estimator, needs, backbone if isinstance(backbone, Plugin) else repr(backbone))

    @property
    def identity(self) -> object:
        return self.estimator, self.backbone_inputs

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> None:
        if name not in self.onboarded and hasattr(self.estimator, "onboard"):
            self.estimator.onboard(name, catalogue)
        self.onboarded.add(name)

    def locate(self, photo: Photo, counts: Counts, detections: Sequence[Detection], catalogue: Catalogue) -> Findings:
        poses = self._estimate([self._task(photo, counts, lambda _: detections, catalogue)])
        return Findings(poses, poses, poses)

    def locate_in_views(self, views: Sequence[Viewpoint], counts: Counts, catalogue: Catalogue) -> Findings:
        """An estimator that knows nothing of views is given each in turn, and the best pose at each place stays."""
        if "views" in self.needs:
            poses = self._estimate([self._task(view.photo, counts, view.detect, catalogue) for view in views])
            poses = [replace(pose, mask=None) for pose in poses]
            return Findings(poses, poses, poses)
        view_of: dict[Pose, int] = {}
        for number, view in enumerate(views):
            if view.photo.depth is not None or "depth" not in self.needs:
                camera = Placement(view.photo.R, view.photo.t)
                for pose in self._estimate([self._task(view.own, counts, view.detect, catalogue)]):
                    view_of[replace(camera.to_world(pose), mask=None)] = number
        poses = _one_at_each_place(view_of, catalogue)
        return Findings(poses, poses, list(view_of))

    def _task(
        self, photo: Photo, counts: Counts, detect: Callable[[Counts], Sequence[Detection]], catalogue: Catalogue
    ) -> Task:
        detections = list(detect(counts)) if "detections" in self.needs else None
        return Task(photo, dict(counts), catalogue, detections, photo.depth)

    def _estimate(self, views: Sequence[Task]) -> list[Pose]:
        task = replace(views[0], views=views) if "views" in self.needs else views[0]
        with onboarding():
            for name in task.counts:
                self.onboard(name, task.catalogue)
        with stage("estimate"):
            answer = self.estimator(task)
            if not hasattr(answer, "__iter__"):
                raise InputError(f"the estimator must return a list of Pose, empty if it found none, not {answer!r}")
            return [_checked(pose, task.catalogue) for pose in answer]


def _one_at_each_place(view_of: Mapping[Pose, int], catalogue: Catalogue) -> list[Pose]:
    """Poses from one view are never joined, since the estimator has told them apart itself."""
    centres = {pose: pose.R @ catalogue.mesh(pose.object).centre + pose.t for pose in view_of}
    joined: dict[Pose, set[int]] = {}  # for each pose that stays, the views whose poses it stands for
    for pose in best_first(view_of):
        nearest, reach = pose, SAME_PLACE * catalogue.mesh(pose.object).diameter
        for other, views in joined.items():
            distance = float(np.linalg.norm(centres[other] - centres[pose]))
            if other.object == pose.object and view_of[pose] not in views and distance < reach:
                nearest, reach = other, distance
        joined.setdefault(nearest, set()).add(view_of[pose])
    return list(joined)


def _checked(pose: Any, catalogue: Catalogue) -> Pose:
    if not isinstance(pose, Pose):
        raise InputError(f"the estimator must return zs6d_bop.records.Pose objects, not {type(pose).__name__}")
    if pose.object not in list(catalogue):
        raise InputError(f"the estimator gave a pose of object {pose.object!r}; use the ids in task.counts")
    fault = f"the estimator's pose of object {pose.object} needs a finite 3x3 R, t of 3 and confidence"
    try:
        R, t = np.array(pose.R, np.float64), np.array(pose.t, np.float64).ravel()
        finite = np.isfinite([*R.flat, *t, pose.confidence]).all()
    except TypeError, ValueError, RuntimeError:  # the last from tensors
        raise InputError(fault) from None
    if R.shape != (3, 3) or t.shape != (3,) or not finite:
        raise InputError(fault)
    return replace(pose, R=R, t=t, matches=None, cues={})  # those would have to be our own
