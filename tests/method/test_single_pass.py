"""The paper's pipeline, with a script for its coarse poses."""

from dataclasses import replace

import numpy as np
import pytest
from stage_tools import bracket, model_of, photograph, turned

from zs6d_bop.pipelines.single_pass import single_pass
from zs6d_bop.records import Pose
from zs6d_bop.refine.refiner import Refiner


@pytest.mark.parametrize(("nearest", "reported"), [(0.9, 1), (1.03, 0)])
def test_a_pose_that_refines_out_of_the_range_is_not_reported(nearest, reported):
    R, t = turned(np.eye(3), (130, 25, -30)), np.array([50.0, -30, 550])
    photo, mask = photograph(bracket(), R, t)
    distance = np.linalg.norm(R @ bracket().centre + t)
    photo = replace(photo, within=(nearest * distance, 2 * distance))
    too_far = [Pose("it", R, 1.06 * t, 1.0, mask)]
    findings = single_pass(photo, {"it": 1}, [], {"it": model_of(bracket)}, lambda _: too_far, Refiner())
    assert len(findings.coarse) == 1 and len(findings.poses) == reported
