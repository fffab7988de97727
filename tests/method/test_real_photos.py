"""The default method on a little of the tuning data."""

import numpy as np
import pytest
import torch
from bop_eval.trials.running import Outcome
from bop_eval.trials.trial import Trial, dataset_named

DRILL = 8
FEW_VIEWS = ("views.count=200",)


class DrillOnly(Trial):
    @property
    def targets(self):
        return {image: {DRILL: 1} for image, counts in super().targets.items() if DRILL in counts}


def average_recall(trial):
    answers = {}
    for image in trial.targets:
        found, _ = trial.findings(image, dataset_named(trial.dataset).photo(image))
        answers[image] = {"poses": [(pose.object, pose.R, pose.t, pose.confidence, {}) for pose in found.poses]}
    return Outcome(trial, answers).evaluation().ar


@pytest.mark.parametrize("changes", [{}, {"turned": True, "reframed": True}])
def test_the_drill_is_found_whichever_way_is_up(bop_path, changes):
    assert average_recall(DrillOnly("lmo", (0, 50), FEW_VIEWS, **changes)) > 0.6


def test_the_drill_is_not_found_among_electrical_parts(bop_path):
    pipeline, dataset = Trial("lmo", overrides=FEW_VIEWS).pipeline, dataset_named("tless")
    photo, counts = dataset.photo(next(iter(dataset.targets()))), {DRILL: None}
    assert pipeline.locate(photo, counts, pipeline.detect(photo, counts)).poses == []


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cpu_and_gpu_agree(bop_path):
    on_each = [average_recall(DrillOnly("lmo", (0, 10), (f"device={device}",))) for device in ("cpu", "cuda")]
    assert np.ptp(on_each) < 0.05
