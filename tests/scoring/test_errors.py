"""Each error against its definition, written out the slow way, or against a case that can be worked by hand."""

import numpy as np
import pytest
from bop_eval.datasets.truth import GroundTruth
from bop_eval.scoring.distances import cluster, mean_nearest_distance
from bop_eval.scoring.frame import error_frame
from bop_eval.scoring.thresholds import VSD_TAUS
from bop_eval.scoring.vsd import DepthScene
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from toy_bop import BOX, CONE, CONE_AXIS_AT, HALF_TURNS, LUMP, K, noisy_estimates, true_estimates

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.render.zbuffer import depth_patch, rasterise, to_pixels

PLATE = Mesh(
    np.array([[-50.0, -50, 0], [50, -50, 0], [50, 50, 0], [-50, 50, 0]]), np.array([[0, 1, 2], [0, 2, 3]], np.int32)
)


def symmetries_of(obj_id):
    if obj_id == CONE:
        turns = Rotation.from_rotvec(np.outer(np.arange(315), [0, 0, 2 * np.pi / 315])).as_matrix()
        return [(turn, CONE_AXIS_AT - turn @ CONE_AXIS_AT) for turn in turns]
    return [(turn[:3, :3], np.zeros(3)) for turn in [np.eye(4), *(HALF_TURNS if obj_id == BOX else [])]]


def pixels(points):
    return (points @ K.T)[..., :2] / points[..., 2:]


@pytest.mark.parametrize("seed", range(2))
def test_pruned_errors_equal_their_definitions(toy, seed):
    random, truth = np.random.default_rng(seed), GroundTruth(toy)
    estimates = noisy_estimates(toy, seed)
    estimates += [estimate._replace(R=Rotation.random(random_state=random).as_matrix()) for estimate in estimates]
    frame = error_frame(toy, estimates, metrics=["add"])
    for estimate, row in zip(estimates, frame.itertuples(), strict=True):
        gt, vertices = truth.instances(estimate.image)[row.gt_id], toy.mesh(estimate.obj_id, True).vertices
        posed = vertices @ estimate.R.T + estimate.t
        true = np.array([(vertices @ R.T + t) @ gt.R.T + gt.t for R, t in symmetries_of(estimate.obj_id)])
        assert row.mssd_mm == pytest.approx(np.linalg.norm(true - posed, axis=2).max(1).min(), rel=1e-9)
        assert row.mspd_px == pytest.approx(np.linalg.norm(pixels(true) - pixels(posed), axis=2).max(1).min(), rel=1e-9)
        assert row.mspd == pytest.approx(2 * row.mspd_px)
        assert row.add_mm == pytest.approx(np.linalg.norm(true[0] - posed, axis=1).mean())
        assert row.adds_mm == pytest.approx(cdist(true[0], posed).min(1).mean())
        assert row.add_or_adds_mm == (row.add_mm if estimate.obj_id == LUMP else row.adds_mm)


@pytest.mark.parametrize("count", [1, 3, 17, 1001])
def test_adds_for_any_count_of_vertices_and_any_matrix(count):
    random = np.random.default_rng(count)
    vertices, (estimated, true) = random.normal(size=(count, 3)), random.normal(size=(2, 3, 4))
    posed = [vertices @ pose[:, :3].T + pose[:, 3] for pose in (true, estimated)]
    assert mean_nearest_distance(estimated, true, vertices, cluster(vertices)) == pytest.approx(
        cdist(*posed).min(1).mean()
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_symmetry_changes_no_error(toy, seed):
    random, estimates, turned = np.random.default_rng(seed), noisy_estimates(toy, seed), []
    for estimate in estimates:
        symmetries = symmetries_of(estimate.obj_id)
        step = 5 if estimate.obj_id == CONE else 1  # the turns that map its 63 sides onto each other
        R, t = symmetries[step * random.integers(len(symmetries) // step)]
        turned.append(estimate._replace(R=estimate.R @ R, t=estimate.t + estimate.R @ t))
    before, after = (error_frame(toy, some, metrics=["add", "pose"]) for some in (estimates, turned))
    columns = ["mssd", "mspd", "adds_mm", "rotation_sym_deg", *before.filter(like="vsd_tau")]
    np.testing.assert_allclose(after[columns], before[columns], atol=2e-3)
    assert (after.add_mm - before.add_mm).max() > 20


def test_rotation_and_translation_errors(toy):
    lump, box = true_estimates(toy)[:2]
    turn = Rotation.from_euler("z", 170, degrees=True).as_matrix()
    moved = [estimate._replace(R=estimate.R @ turn, t=estimate.t + np.array([3, 0, 4])) for estimate in (lump, box)]
    frame = error_frame(toy, moved, metrics=["pose"])
    np.testing.assert_allclose(frame[["rotation_deg", "rotation_sym_deg"]], [[170, 170], [170, 10]])
    np.testing.assert_allclose(frame[["translation_mm", "translation_sym_mm"]], 5)


def test_poses_at_behind_and_far_from_the_camera_are_simply_wrong(toy):
    places = ([0, 0, 0], [0, 0, 5], [0, 0, -550], [1e308, 0, 1e308], [1e9, 0, 1])
    estimates = [true_estimates(toy)[0]._replace(t=np.array(t, float)) for t in places]
    frame = error_frame(toy, [*estimates, estimates[0]._replace(R=np.zeros((3, 3)))], metrics=["add", "pose"])
    assert frame.ar.tolist() == [0] * 6
    assert np.isinf(frame.mssd).all()


def plate_vsd(measured, x=0.0, z=1000.0):
    """The true plate covers 100 x 100 pixels, a metre away."""
    scene = DepthScene(measured.astype(np.float32), np.array([[1e3, 0, 150], [0, 1e3, 100], [0, 0, 1]]), 15.0, VSD_TAUS)
    patches = [scene.draw(PLATE, np.column_stack([np.eye(3), t])) for t in ([x, 0, z], [0, 0, 1000])]
    return scene.discrepancy(*patches, 100.0)


def test_vsd_of_a_plate():
    wall = np.full((200, 300), 2000)
    np.testing.assert_allclose(plate_vsd(wall, x=20), 40 / 120)
    np.testing.assert_allclose(plate_vsd(wall * 0, x=20), 40 / 120)  # unmeasured pixels hide nothing
    np.testing.assert_allclose(plate_vsd(wall * 0 + 900), 1)  # nothing is visible
    wall[:, 200:] = 900  # hides the part that only the estimate covers
    np.testing.assert_allclose(plate_vsd(wall, x=20), 20 / 100)
    # 22 mm behind the measured plate, the estimate stays visible. It is 98 pixels wide, and within the taus from 0.25.
    np.testing.assert_allclose(plate_vsd(wall * 0 + 1000, z=1022), [1] * 4 + [1 - 0.98**2] * 6)


@pytest.mark.parametrize("t", [(0, 0, 500), (-200, 140, 500), (900, 0, 500), (10, 0, 20), (0, 0, -500)])
def test_a_depth_patch_is_the_occupied_part_of_the_whole_picture(toy, t):
    mesh, R, t = toy.mesh(LUMP), Rotation.from_euler("xy", [1, 2]).as_matrix(), np.array(t, float)
    patch, top, left = depth_patch(mesh.vertices, mesh.faces, R, t, K, 240, 320)
    pasted = np.full((240, 320), np.inf)
    pasted[top : top + patch.shape[0], left : left + patch.shape[1]] = patch
    np.testing.assert_allclose(pasted, rasterise(to_pixels(mesh.vertices, R, t, K), mesh.faces, 240, 320)[0], rtol=1e-6)
