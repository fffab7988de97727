"""The default method on a little of the tuning data."""

from functools import cache

import numpy as np
import pytest
import torch

from benchmarks.trials.running import run_trials
from benchmarks.trials.trial import Trial

DRILL = 8
FEW_VIEWS = ("views.count=200",)


class DrillOnly(Trial):
    @property
    def targets(self):
        return {image: {DRILL: 1} for image, counts in super().targets.items() if DRILL in counts}


class DrillAsStranger(Trial):
    objects = (DRILL,)


@cache
def outcome_of(trial):
    return run_trials([trial])[0]


@pytest.mark.parametrize("changes", [{}, {"quarter_turns": 1, "reframed": True}])
def test_the_drill_is_found_whichever_way_is_up(bop_path, changes):
    assert outcome_of(DrillOnly("lmo", (0, 100), FEW_VIEWS, **changes)).evaluation().ar > 0.6


def test_refined_poses_are_better_than_coarse_ones(bop_path):
    outcome = outcome_of(DrillOnly("lmo", (0, 100), FEW_VIEWS))
    assert outcome.evaluation().ar > outcome.evaluation("coarse").ar + 0.05


def test_without_a_count_the_drill_is_reported_where_it_is_and_not_among_electrical_parts(bop_path):
    there = outcome_of(DrillOnly("lmo", (100, 100), FEW_VIEWS, counted=False))
    assert [len(found.poses) for found in there.findings.values()] == [1]
    assert there.evaluation().ar > 0.6
    absent = outcome_of(DrillAsStranger("tless", (0, 10_000), FEW_VIEWS, counted=False, strangers="lmo"))
    assert absent.poses("hypotheses") and not absent.poses()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cpu_and_gpu_agree(bop_path):
    trials = [DrillOnly("lmo", (0, 10), (f"device={device}",)) for device in ("cpu", "cuda")]
    assert np.ptp([outcome.evaluation().ar for outcome in run_trials(trials)]) < 0.05
