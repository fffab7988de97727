"""Distances from a shared plane, on boxes that stand on a known table."""

from dataclasses import replace

import numpy as np
import pytest
from bop_eval.datasets.demo import shapes
from scipy.spatial.transform import Rotation
from stage_tools import models_of, turned

from zs6d_bop.geometry.camera import QUARTER_TURN
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.resting import resting_faces
from zs6d_bop.records import Pose
from zs6d_bop.scene.support import on_shared_plane, shared_plane, support_cues, turns_to_upright

BOX = shapes.moved(shapes.box(100, 60, 40), (200, -50, 30))
SPOTS = [(-150, -100), (150, -100), (-150, 100), (150, 100), (0, 0), (0, -140)]


@pytest.fixture(scope="module")
def models():
    return models_of({"box": BOX})


def on_table(roll=0, elevation=40):
    """Flat and on end by turns. The camera looks down from 900 mm."""
    table, poses = turned(turned(np.eye(3), (90 + elevation, 0, 0)), (0, 0, roll)), []
    for i, (x, y) in enumerate(SPOTS):
        R = turned(turned(np.eye(3), (0, 90 * (i % 2), 0)), (0, 0, 50 * i))
        corners = BOX.vertices @ R.T
        t = np.array([x, y, 0]) - [*corners.mean(0)[:2], corners[:, 2].min()]
        poses.append(Pose("box", table @ R, table @ t + [0, 0, 900], 1.0))
    return poses


def slid(pose, share):
    return replace(pose, t=pose.t + share * (pose.R @ BOX.centre + pose.t))


def errors(poses, truth):
    return np.array([np.linalg.norm(pose.t - true.t) for pose, true in zip(poses, truth)])


@pytest.mark.parametrize("roll", [0, 90, 200])
def test_a_box_that_seems_too_near_returns_to_the_table_whichever_way_is_up(models, roll):
    truth = on_table(roll)
    given = [*truth[:4], slid(truth[4], -0.04), truth[5]]
    placed = on_shared_plane(given, models, pull=1.0)
    assert errors(given, truth).max() > 30
    assert errors(placed, truth).max() < 7


def test_a_pose_is_told_whether_it_rests_on_the_others_plane_leans_on_it_floats_or_sinks(models):
    *others, pose = on_table()
    plane, leaning = shared_plane(others, models), turned(np.eye(3), (35, 0, 0))
    tilted = replace(pose, R=leaning @ pose.R, t=pose.t + (pose.R - leaning @ pose.R) @ BOX.centre)
    tilted = replace(
        tilted,
        t=tilted.t + plane.normal * (plane.level - ((BOX.vertices @ tilted.R.T + tilted.t) @ plane.normal).min()),
    )
    cases = [pose, tilted, slid(pose, -0.15), slid(pose, 0.15)]
    cues = [list(support_cues(one, plane, models["box"]).values()) for one in cases]
    np.testing.assert_allclose(cues, [[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1]], atol=0.05)


def test_right_poses_stay_and_so_does_a_box_on_top_of_another(models):
    truth = on_table()
    truth.append(replace(truth[4], t=truth[4].t + truth[4].R @ [0, 0, 40] * 2))
    placed = on_shared_plane(truth, models, pull=1.0)
    assert errors(placed, truth).max() < 0.5
    assert placed[-1] is truth[-1]


def test_a_plane_seen_edge_on_moves_nothing_far(models):
    truth = on_table(elevation=3)
    given = [*truth[:4], replace(truth[4], t=truth[4].t + truth[4].R[:, 2]), truth[5]]  # 1 mm too high
    assert errors(on_shared_plane(given, models, pull=1.0), truth).max() < 4


def test_exact_masks_and_two_objects_are_left_alone(models):
    given = [slid(pose, 0.01 * i) for i, pose in enumerate(on_table())]
    exact = [replace(pose, exact_mask=True) for pose in given]
    assert errors(on_shared_plane(exact, models, pull=1.0), given).max() == 0
    assert on_shared_plane(given[:2], models, pull=1.0) == given[:2]


def test_boxes_at_random_angles_seldom_get_a_plane(models):
    """Even though their centres lie on one."""
    rng, moved = np.random.default_rng(0), 0
    for _ in range(50):
        turns = Rotation.from_quat(rng.normal(size=(len(SPOTS), 4))).as_matrix()
        pile = [replace(p, R=R, t=p.t + (p.R - R) @ BOX.centre) for p, R in zip(on_table(), turns)]
        moved += on_shared_plane(pile, models, pull=1.0) != pile
    assert moved <= 3


def test_resting_faces_of_a_box_and_of_one_triangle():
    np.testing.assert_allclose(np.sort(resting_faces(BOX)[:, 3]), [20, 20, 30, 30, 50, 50], atol=1)
    triangle = Mesh(np.array([[0.0, 0, 0], [50, 0, 0], [0, 50, 0]]), np.array([[0, 1, 2]], np.int32))
    np.testing.assert_allclose(abs(resting_faces(triangle)), [[0, 0, 1, 0]] * 2, atol=1e-3)


@pytest.mark.parametrize("turns", range(4))
def test_the_plane_tells_how_to_turn_the_photo_back(models, turns):
    camera = np.linalg.matrix_power(QUARTER_TURN, turns)
    poses = [replace(pose, R=camera @ pose.R, t=camera @ pose.t) for pose in on_table(roll=20)]
    assert turns_to_upright(shared_plane(poses, models)) == -turns % 4


def test_from_above_no_way_is_up(models):
    assert turns_to_upright(shared_plane(on_table(elevation=85), models)) is None
