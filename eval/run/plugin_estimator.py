"""Running a user's whole estimator in place of the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zs6d_bop.clock import onboarding, stage
from zs6d_bop.errors import InputError
from zs6d_bop.protocols import Backbone, Catalogue
from zs6d_bop.records import Counts, Detection, Findings, ObjectId, Photo, Pose

from .plugins import Plugin

NEEDS = ("detections", "depth")


@dataclass(frozen=True, eq=False)
class Task:
    """One image, as a plug-in estimator is given it. It returns a list of `Pose`."""

    photo: Photo
    counts: Counts
    catalogue: Catalogue  # `mesh(object)`, `symmetries(object)`, `views(object, indices)`
    detections: list[Detection] | None  # only if the class's NEEDS has "detections"
    depth: np.ndarray | None  # (H, W) mm, 0 where unknown; only with depth=true, or if NEEDS has "depth"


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
            raise InputError(f"the estimator's NEEDS may hold {' and '.join(NEEDS)}, not {min(unknown)!r}")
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
        with onboarding():
            for name in counts:
                self.onboard(name, catalogue)
        masks = list(detections) if "detections" in self.needs else None
        task = Task(photo, dict(counts), catalogue, masks, photo.depth)
        with stage("estimate"):
            answer = self.estimator(task)
            if not hasattr(answer, "__iter__"):
                raise InputError(f"the estimator must return a list of Pose, empty if it found none, not {answer!r}")
            poses = [_checked(pose, catalogue) for pose in answer]
        return Findings(poses, poses, poses)


def _checked(pose: Any, catalogue: Catalogue) -> Pose:
    if not isinstance(pose, Pose):
        raise InputError(f"the estimator must return zs6d_bop.records.Pose objects, not {type(pose).__name__}")
    if pose.object not in list(catalogue):
        raise InputError(f"the estimator gave a pose of object {pose.object!r}; use the ids in task.counts")
    R, t = np.array(pose.R, np.float64), np.array(pose.t, np.float64).ravel()
    if R.shape != (3, 3) or t.shape != (3,) or not np.isfinite([*R.flat, *t, pose.confidence]).all():
        raise InputError(f"the estimator's pose of object {pose.object} needs a finite 3x3 R, t of 3 and confidence")
    return replace(pose, R=R, t=t, matches=None, cues={})  # those would have to be our own
