"""Running trials through the runner and its cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from bop_eval.datasets.targets import ImageId
from bop_eval.progress import progress
from bop_eval.run.rows import estimates_of
from bop_eval.scoring.evaluate import evaluate
from bop_eval.scoring.evaluation import Evaluation
from bop_eval.scoring.frame import error_frame

from zs6d_bop.records import Findings, Pose

from ..datasets import dataset_named
from .trial import Trial


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    findings: dict[ImageId, Findings]  # without masks
    seconds: float  # per image, after detection

    def poses(self, group: str = "poses") -> list[tuple[ImageId, Pose]]:
        return [(image, pose) for image, found in self.findings.items() for pose in getattr(found, group)]

    def evaluation(self, group: str = "poses") -> Evaluation:
        estimates = [row for image, pose in self.poses(group) for row in estimates_of(image, [pose])]
        return evaluate(dataset_named(self.trial.dataset), estimates, self.trial.targets)

    def frame(self, group: str = "poses") -> pd.DataFrame:
        """A row for each pose, with its errors and cues. A stranger is wrong wherever it is put."""
        poses = self.poses(group)
        estimates = [row for image, pose in poses for row in estimates_of(image, [pose])]
        if self.trial.strangers:
            errors = pd.DataFrame([row[:4] for row in estimates], columns=["scene_id", "im_id", "obj_id", "score"])
            errors = errors.assign(mssd=np.inf, ar=0.0)
        else:
            errors = error_frame(dataset_named(self.trial.dataset), estimates, self.trial.targets, ("pose",))
            errors["ar"] = errors.filter(like="ar_").mean(axis=1)  # without VSD where there is no depth
        return pd.concat([errors, pd.DataFrame([pose.cues for _, pose in poses])], axis=1)


def mostly_visible(evaluation: Evaluation) -> Evaluation:
    """Its instances that are over 50% visible."""
    return evaluation.where(evaluation.instances["visibility"] > 0.5)


def run_trials(trials: Sequence[Trial]) -> list[Outcome]:
    outcomes = []
    with progress("Trials", len(trials)) as update:
        for number, trial in enumerate(trials):
            findings, seconds, images = {}, 0.0, list(trial.targets)
            for image in images:
                findings[image] = Findings([], [], [])
                for result in map(trial.runner.result, trial.jobs(image)):
                    seconds += result.pose_seconds
                    for group, poses in vars(result.findings).items():
                        getattr(findings[image], group).extend(map(trial.in_own_frames, poses))
                update(number + len(findings) / len(images))
            outcomes.append(Outcome(trial, findings, seconds / len(images)))
    return outcomes
