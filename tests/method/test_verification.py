from dataclasses import replace

import numpy as np
import pytest
from bop_eval.datasets.demo import shapes
from stage_tools import AROUND_Z, K, bracket, models_of, photograph, spotted_ball, turned

from zs6d_bop.coarse.pnp import PoseLibSolver
from zs6d_bop.geometry.camera import project
from zs6d_bop.records import Matches, Pose
from zs6d_bop.scene.equivalence import consensus, distinct_from, merged, rivalry
from zs6d_bop.scene.support import support_cues
from zs6d_bop.verify.confidence import ranked, rated, weights
from zs6d_bop.verify.cues import picture_cues

R, T = turned(np.eye(3), (130, 25, -30)), np.array([50.0, -30, 650])
SPUN = R @ turned(np.eye(3), (0, 0, 120))


def strip(left, right):
    mask = np.zeros((480, 640), bool)
    mask[200:260, left:right] = True
    return mask


def ring_model(symmetries=None):
    return models_of({"it": shapes.ring(20, 40, 30)}, symmetries)["it"]


def seen_matches(rotation, seed, count=40):
    points = np.random.default_rng(seed).uniform(-30, 30, (count, 3))
    return Matches(0, project(points @ rotation.T + T, K), points, 1.0)


def test_pnp_ignores_wrong_pairs_and_invents_nothing_from_too_few():
    matches = seen_matches(R, 0, 60)
    matches.pixels[:20] += np.random.default_rng(1).choice([-25, 25], (20, 2))
    found_R, found_t, inliers = PoseLibSolver()(matches, K, 0)
    np.testing.assert_allclose(found_R, R, atol=1e-3)
    np.testing.assert_allclose(found_t, T, atol=0.5)
    assert inliers == pytest.approx(2 / 3)
    assert PoseLibSolver()(seen_matches(R, 0, 3), K, 0) is None


def test_equivalent_poses_merge_and_their_matches_fit_the_one_that_stays():
    poses = [
        Pose("it", one, T, 0.5, strip(0, 9), seen_matches(one, seed), cues={"votes": 0})
        for seed, one in enumerate((R, SPUN))
    ]
    assert len(merged(poses, ring_model())) == 2
    (pose,) = merged(poses, ring_model(AROUND_Z))
    assert len(pose.matches.pixels) > 40
    np.testing.assert_allclose(project(pose.matches.points @ R.T + T, K), pose.matches.pixels, atol=1e-6)


def test_the_consensus_of_equivalent_poses_is_their_mean_and_likelier_than_either():
    poses = [Pose("it", one, T * scale, 0.5, strip(0, 9)) for one, scale in ((R, 0.99), (SPUN, 1.01))]
    first = consensus(poses[0], poses, ring_model(AROUND_Z))
    np.testing.assert_allclose(first.R, R, atol=1e-6)
    np.testing.assert_allclose(first.t, T, atol=0.5)
    assert first.confidence > 0.55


def test_a_tie_between_distinct_poses_is_a_rivalry_unless_a_symmetry_explains_it():
    poses = [Pose("it", one, T, 0.8, strip(0, 9)) for one in (R, SPUN)]
    assert rivalry(poses[0], distinct_from(poses[0], poses, ring_model())) == pytest.approx(1)
    assert rivalry(poses[0], distinct_from(poses[0], poses, ring_model(AROUND_Z))) == 0


@pytest.mark.parametrize("mesh", [bracket(), replace(bracket(), vertex_colours=None), spotted_ball()])
def test_the_true_pose_outranks_turned_ones(mesh):
    photo, mask = photograph(mesh, R, T)
    turns = [(0, 0, 0), (180, 0, 0), (0, 0, 180), (0, 25, 0), (0, 0, 90)]
    start = {"similarity": 0.5, "inliers": 0.8, "votes": 0.0, "derived": 0.0, "copied": 0.0}
    poses = [Pose("it", turned(R, turn), T, 1, mask) for turn in turns]
    cues = picture_cues(photo, poses, models_of({"it": mesh}))
    alone = support_cues(poses[0], None, None) | dict.fromkeys(("hidden", "together", "aloof"), 0.0)
    true, *wrong = (ranked(replace(pose, cues=start | own), alone).confidence for pose, own in zip(poses, cues))
    assert true > 0.5
    assert true > max(wrong)


def test_a_far_object_is_as_surely_there_and_less_surely_right():
    cues = dict.fromkeys({**weights()["presence"], **weights()["confidence"]}, 0.0) | {"ranking": 100.0}
    mesh = shapes.centred(bracket())
    near, far = (
        rated(Pose("it", R, np.array([0, 0, z * mesh.diameter]), 1, cues=cues), mesh) for z in (3, 0.2 / 0.014)
    )
    assert near.presence == far.presence > near.confidence > 0.99
    assert far.confidence == pytest.approx(0.683, abs=0.01)  # within one deviation
