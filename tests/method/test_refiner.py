from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from stage_tools import K, bracket, degrees_between, model_of, photograph, printed_ball, rod, turned, washer

from zs6d_bop.geometry.camera import project
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.records import Matches, Pose
from zs6d_bop.refine.refiner import Refiner
from zs6d_bop.render.surface import draw_depth

R, T = turned(np.eye(3), (130, 25, -30)), np.array([150.0, -80, 650])


def starts(mask, t=T, count=6):
    rng = np.random.default_rng(0)
    return [
        Pose("it", turned(R, rng.normal(0, 4, 3)), t * rng.normal(1, 0.03) + rng.normal(0, 2, 3), 1.0, mask)
        for _ in range(count)
    ]


def misfit(poses, make, t):
    """The share of the true silhouette and a pose's that only one of them covers, in the median."""
    true, *drawn = (
        np.isfinite(draw_depth(make(), *pose, K, 480, 640)) for pose in [(R, t), *((p.R, p.t) for p in poses)]
    )
    return np.median([(true ^ one).sum() / (true | one).sum() for one in drawn])


@pytest.mark.parametrize(
    ("make", "t"),
    [(bracket, T), (rod, T), (washer, T), (bracket, [0, 0, 150]), (bracket, [250, 0, 500])],
    ids=["concave", "thin", "with a hole", "near", "cut off"],
)
def test_rough_poses_converge(make, t):
    photo, mask = photograph(make(), R, t := np.array(t, float))
    refined = Refiner(inset=0)(photo, starts(mask, t), {"it": model_of(make)})
    assert misfit(refined, make, t) < misfit(starts(mask, t), make, t) / 3
    assert np.median([abs(pose.t[2] / t[2] - 1) for pose in refined]) < 0.025


def test_a_plain_part_ends_within_two_degrees_and_a_percent():
    photo, mask = photograph(bracket(), R, T)
    for pose in Refiner(inset=0)(photo, starts(mask), {"it": model_of(bracket)}):
        assert degrees_between(pose.R, R) < 2 and np.linalg.norm(pose.t - T) < 6.5


def scan_of(make):
    """With the roughness of a scan, so that no two of its triangles lie in one plane."""
    mesh = make()
    vertices, faces = trimesh.remesh.subdivide_to_size(mesh.vertices, mesh.faces, 5)
    rough = vertices + np.random.default_rng(0).normal(0, 0.03, vertices.shape)
    return ObjectModel(lambda: Mesh(rough, faces.astype(np.int32)))


def test_the_inset_brings_a_bulky_scan_nearer_and_leaves_a_thin_one_and_a_cad_model():
    def nearer(make, modelled=scan_of):
        photo, mask = photograph(make(), R, T)
        start, models = [Pose("it", R, T, 1.0, mask)], {"it": modelled(make)}
        plain, inset = (Refiner(shading=0, inset=inset)(photo, start, models)[0].t[2] for inset in (0, 0.01))
        return 1 - inset / plain

    assert 0.015 < nearer(printed_ball) < 0.025
    assert abs(nearer(rod)) < 0.01
    assert nearer(bracket, model_of) == 0


def test_polishing_takes_a_refined_pose_closer():
    photo, mask = photograph(bracket(), R, t := np.array([20.0, -10, 230]))
    rough, models = cv2.dilate(mask.view(np.uint8), np.ones((5, 5))).view(bool), {"it": model_of(bracket)}
    refined = Refiner()(photo, [replace(pose, t=t * 1.02) for pose in starts(rough)], models)
    polished = Refiner().polished(photo, refined, [np.zeros_like(mask)] * len(refined), models)
    assert misfit(polished, bracket, t) < 0.85 * misfit(refined, bracket, t)


def test_an_edge_inside_the_outline_pulls_in_the_polish_unless_it_is_hidden():
    photo, mask = photograph(bracket(), R, T)
    large, models = Pose("it", R, T * 0.98, 1.0, mask), {"it": model_of(bracket)}
    seen, hidden = Refiner(shading=0).polished(photo, [large] * 2, [mask & False, mask | True], models)
    assert abs(seen.t[2] / T[2] - 1) < 0.008
    np.testing.assert_allclose(hidden.t, large.t, atol=0.01)


def test_an_occluders_edge_does_not_shrink_the_object():
    photo, mask = photograph(bracket(), R, T)
    cut = int(np.percentile(np.nonzero(mask)[1], 30))
    photo.rgb[:, :cut], mask[:, :cut] = (40, 160, 220), False
    poses = Refiner()(photo, starts(mask), {"it": model_of(bracket)})
    assert np.median([np.linalg.norm(pose.t - T) for pose in poses]) < 8
    assert np.median([degrees_between(pose.R, R) for pose in poses]) < 2


def test_shading_and_matches_each_turn_a_ball_unless_they_are_off():
    photo, mask = photograph(printed_ball(), R, T)
    points = printed_ball().vertices[::10]
    start = Pose("it", turned(R, (3, -3, 4)), T, 1.0, mask, Matches(0, project(points @ R.T + T, K), points, 1.0))

    def error(**settings):
        return degrees_between(Refiner(**settings)(photo, [start], {"it": model_of(printed_ball)})[0].R, R)

    assert error(matches=0) < 1.5 and error(shading=0) < 1.5
    assert error(shading=0, matches=0) > 4


def test_an_exact_mask_outranks_the_photo():
    (photo, _), (_, mask) = photograph(bracket(), R, T * 1.03), photograph(bracket(), R, T)
    start = Pose("it", R, T * 1.015, 1.0, mask)
    doubted, exact = Refiner(shading=0, inset=0)(
        photo, [start, replace(start, exact_mask=True)], {"it": model_of(bracket)}
    )
    assert abs(exact.t[2] / T[2] - 1) < 0.005 and doubted.t[2] / T[2] > 1.015


@pytest.mark.parametrize("t", [[2000.0, 0, 650], [0, 0, -650], [0, 0, 0]])
def test_a_pose_with_nothing_to_go_on_stays_finite(t):
    photo, mask = photograph(bracket(), R, T)
    (pose,) = Refiner()(photo, [Pose("it", R, np.array(t, float), 1.0, mask)], {"it": model_of(bracket)})
    assert np.isfinite(pose.R).all() and np.linalg.norm(pose.t - t) < 400


def test_a_far_origin_changes_nothing():
    photo, mask = photograph(bracket(), R, T)
    origin, start = np.array([3e8, -1e8, 2e8]), starts(mask)[0]
    far = ObjectModel(lambda: replace(bracket(), vertices=bracket().vertices + origin))
    (here,) = Refiner()(photo, [start], {"it": model_of(bracket)})
    (there,) = Refiner()(photo, [replace(start, t=start.t - start.R @ origin)], {"it": far})
    np.testing.assert_allclose(there.R @ origin + there.t, here.t, atol=0.5)
