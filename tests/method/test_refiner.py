import numpy as np
import pytest
import torch
from stage_tools import bracket, catalogue_of, degrees_between, photograph, spotted_ball, turned

from zs6d_bop.records import Pose
from zs6d_bop.refine.refiner import Refiner

R, T = turned(np.eye(3), (130, 25, -30)), np.array([150.0, -80, 650])
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"))]


def starts(mask, count=6):
    rng = np.random.default_rng(0)
    return [
        Pose("it", turned(R, rng.normal(0, 4, 3)), T * rng.normal(1, 0.03) + rng.normal(0, 2, 3), 1.0, mask)
        for _ in range(count)
    ]


@pytest.mark.parametrize("device", DEVICES)
def test_rough_poses_converge(device):
    photo, mask = photograph(bracket(), R, T)
    for pose in Refiner(inset=0)(photo, starts(mask), catalogue_of({"it": bracket()}, device=device)):
        assert degrees_between(pose.R, R) < 1.5
        assert np.linalg.norm(pose.t - T) < 6


def test_an_occluders_edge_does_not_shrink_the_object():
    photo, mask = photograph(bracket(), R, T)
    cut = int(np.percentile(np.nonzero(mask)[1], 30))
    photo.rgb[:, :cut], mask[:, :cut] = (40, 160, 220), False
    poses = Refiner(inset=0)(photo, starts(mask), catalogue_of({"it": bracket()}))
    assert np.median([np.linalg.norm(pose.t - T) for pose in poses]) < 8
    assert np.median([degrees_between(pose.R, R) for pose in poses]) < 2


def test_texture_turns_a_ball_whose_outline_says_nothing():
    photo, mask = photograph(spotted_ball(), R, T)
    start, catalogue = [Pose("it", turned(R, (3, -3, 4)), T, 1.0, mask)], catalogue_of({"it": spotted_ball()})
    assert degrees_between(Refiner()(photo, start, catalogue)[0].R, R) < 1.5
    assert degrees_between(Refiner(shading=0)(photo, start, catalogue)[0].R, R) > 4


def test_a_pose_with_nothing_to_go_on_stays_finite():
    photo, mask = photograph(bracket(), R, T)
    outside = Pose("it", R, np.array([2000.0, 0, 650]), 1.0, mask)
    (pose,) = Refiner()(photo, [outside], catalogue_of({"it": bracket()}))
    np.testing.assert_allclose(pose.t, outside.t, atol=1)
