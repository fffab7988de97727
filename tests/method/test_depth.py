"""Each stage's use of depth, on drawn scenes. The depth is drawn from the truth, with a sensor's noise."""

from dataclasses import replace

import numpy as np
import pytest
from bop_eval.datasets.demo import shapes
from stage_tools import K, bracket, degrees_between, model_of, on_table, photograph, rod, turned, washer

from zs6d_bop.coarse.rigid import lifted
from zs6d_bop.detect.effort import COARSEST, PLAIN_FACE, share_of_patches
from zs6d_bop.detect.plausible import FLOOR, Plausibility
from zs6d_bop.detect.relief import Relief
from zs6d_bop.geometry.camera import rays
from zs6d_bop.geometry.regions import overlap
from zs6d_bop.pipelines.from_depth import from_shape
from zs6d_bop.records import Detection, Matches, Photo, Pose
from zs6d_bop.refine import depth as columns
from zs6d_bop.refine.depth import DepthTerm
from zs6d_bop.refine.observation import UNITS, Observation, pyramid_of
from zs6d_bop.refine.refiner import Refiner
from zs6d_bop.refine.solver import moved, solve
from zs6d_bop.render.surface import draw_depth
from zs6d_bop.verify.cues import picture_cues
from zs6d_bop.verify.trust import lying

R, T = turned(np.eye(3), (130, 25, -30)), np.array([90.0, -50, 650])
MODELS = {"it": model_of(bracket)}
PHOTO, MASK = on_table(bracket(), R, T)


def term_on(photo):
    model = MODELS["it"]
    return DepthTerm(Observation.of(pyramid_of(photo), model.low_poly, R, T, MASK), model.surfaces)


def mssd(pose):
    vertices = bracket().vertices
    return np.linalg.norm(vertices @ (pose.R - R).T + pose.t - T, axis=1).max()


def test_the_jacobian():
    term, mesh = term_on(PHOTO), MODELS["it"].low_poly
    centre = R @ mesh.centre + T
    points = term.sensed(R, centre)
    normals = points[:, 3:6] @ R.T

    def gained(R, centre):
        return UNITS * ((points[:, :3] @ R.T + centre / mesh.diameter) * normals).sum(1)

    ends = [[gained(*moved(R, centre, size * axis, mesh.diameter)) for size in (1e-5, -1e-5)] for axis in np.eye(6)]
    expected = np.stack([(ahead - behind) / 2e-5 for ahead, behind in ends], 1)
    assert len(points) > 100 and (points[:, columns.MEASURED] > 0).all()
    np.testing.assert_allclose(term.rows(R, centre, 0)[:, :6], expected, atol=0.01)


def test_depth_alone_needs_no_picture():
    term, start = (
        term_on(replace(PHOTO, rgb=np.zeros_like(PHOTO.rgb))),
        (turned(R, (5, -4, 3)), T + np.array([2, -2, 6])),
    )
    assert mssd(solve(MODELS["it"].low_poly, *start, [term], range(6))) < 1.5


@pytest.mark.parametrize(("weight", "right"), [(1, True), (0, False)])
def test_depth_gives_the_distance_where_the_size_misleads(weight, right):
    """The real part is 3% smaller than its mesh."""
    mesh = bracket()
    photo, mask = on_table(replace(mesh, vertices=mesh.centre + (mesh.vertices - mesh.centre) / 1.03), R, T)
    [pose] = Refiner(depth=weight)(photo, [Pose("it", turned(R, (4, 3, -4)), T * 1.15, 1, mask)], MODELS)
    assert (mssd(pose) < 5) == right


@pytest.mark.parametrize("change", [lambda depth: np.where(MASK, 0, depth), lambda depth: 10 * depth])
def test_without_usable_depth_on_the_object_the_result_is_the_rgb_one(change):
    start = [Pose("it", turned(R, (4, 3, -4)), T * 1.03, 1, MASK)]
    photo = replace(PHOTO, depth=change(PHOTO.depth))
    [pose], [plain] = Refiner()(photo, start, MODELS), Refiner()(replace(PHOTO, depth=None), start, MODELS)
    np.testing.assert_allclose(pose.matrix("mm"), plain.matrix("mm"), atol=1e-6)
    assert picture_cues(photo, [pose], MODELS)[0]["sensed"] == 0


def cues_of(R, t, photo=PHOTO, mask=MASK):
    return picture_cues(photo, [Pose("it", R, t, 1, mask)], MODELS)[0]


def test_the_cues_signs():
    right, floating = cues_of(R, T), cues_of(R, T * 0.95)
    assert right["sensed"] == 1 and right["confirmed"] > 0.85 and right["seen_through"] < 0.02
    assert floating["confirmed"] < 0.1 and floating["seen_through"] > 0.8

    left = np.arange(640) < np.flatnonzero(MASK.any(0)).mean()
    behind_a_wall = cues_of(R, T, replace(PHOTO, depth=np.where(left, 500, PHOTO.depth)), MASK & ~left)
    assert right["covered"] < 0.02 < 0.3 < behind_a_wall["covered"]

    poster = replace(PHOTO, depth=np.full_like(PHOTO.depth, 600))
    assert cues_of(R, T, poster)["stands_out"] < 0.1 < 0.5 < right["stands_out"]


@pytest.mark.parametrize("seed", range(6))
def test_shape_alone_gives_a_pose_that_refines_to_the_truth(seed):
    """Nothing but the mask's outline shows in the photo."""
    true_R = turned(R, np.random.default_rng(seed).normal(0, 25, 3))
    photo, mask = on_table(bracket(), true_R, T)
    photo = replace(photo, rgb=np.zeros_like(photo.rgb))
    poses = Refiner()(photo, from_shape(photo, [Detection("it", mask, 1.0)], MODELS, 3), MODELS)
    assert len(poses) <= 3
    assert any(degrees_between(pose.R, true_R) < 3 and np.linalg.norm(pose.t - T) < 3 for pose in poses)


@pytest.mark.parametrize("measured", [True, False])
def test_matches_in_space_mend_a_tilt_and_bear_wrong_ones(measured):
    pixels = np.random.default_rng(0).permutation(np.argwhere(MASK))[:60, ::-1]
    points = (rays(pixels.astype(float), K) * PHOTO.depth[pixels[:, 1], pixels[:, 0], None] - T) @ R
    points[:20] = points[20:40]
    tilted = Pose("it", turned(R, (25, 0, 0)), T, 1, MASK, Matches(0, pixels + 0.0, points, 1), cues={"inliers": 0.6})
    pose = lifted(PHOTO if measured else replace(PHOTO, depth=PHOTO.depth * ~MASK), tilted, bracket())
    assert mssd(pose) < 2 if measured else pose is tilted


def test_a_mask_without_depth_has_no_shape():
    photo = replace(PHOTO, depth=np.where(MASK, 0, PHOTO.depth))
    assert from_shape(photo, [Detection("it", MASK, 1.0)], MODELS, 3) == []


def test_what_stands_on_the_table_is_proposed():
    relief = Relief.of(PHOTO.depth, K)
    assert relief.on_support[~MASK].mean() > 0.98
    assert min(overlap(np.any(relief.standing(80), axis=0), MASK)) > 0.85
    lowest = bracket().vertices @ R.T + T
    assert relief.depth_below(lowest, MASK) < 1.5
    assert relief.depth_below(lowest * 1.05, MASK) > 15


def test_a_mask_is_split_at_a_step_and_not_at_a_crease():
    near = draw_depth(shapes.box(60, 60, 20), turned(np.eye(3), (30, 20, 0)), np.array([0.0, 0, 500]), K, 480, 640)
    far = draw_depth(shapes.box(60, 60, 20), np.eye(3), np.array([45.0, 0, 580]), K, 480, 640)
    relief = Relief.of(np.minimum(np.minimum(near, far), 800), K)
    first, second = relief.split(np.isfinite(near) | np.isfinite(far))
    assert min(overlap(first, np.isfinite(near))) > 0.93
    assert min(overlap(second, np.isfinite(far) & ~np.isfinite(near))) > 0.9
    assert relief.split(np.isfinite(near)) == []


def test_masks_of_the_wrong_size_and_prints_on_the_table_lose():
    plausible, mesh = Plausibility(PHOTO, Relief.of(PHOTO.depth, K)), bracket()
    assert plausible.of_mask(mesh, MASK) > 0.95
    assert plausible.of_mask(replace(mesh, vertices=mesh.vertices / 2), MASK) < FLOOR + 0.05
    assert plausible.of_mask(replace(mesh, vertices=mesh.vertices * 10), MASK) < 0.55
    assert plausible.of_mask(mesh, np.roll(MASK, -200, 1)) < FLOOR + 0.05


def test_a_range_judges_sizes_without_depth():
    rgb, mask = photograph(washer(), R, T)[0].rgb, photograph(washer(), R, T)[1]
    odds = [
        Plausibility(Photo(rgb, K, within=some), None).of_mask(washer(), mask) for some in ((500, 800), (1500, 2000))
    ]
    assert odds[0] == 1 and odds[1] < FLOOR + 0.05


def test_a_range_coarsens_the_heat_maps_only_where_every_object_looks_large():
    def share(far, *meshes, **photo):
        return share_of_patches(replace(PHOTO, within=(100, far), **photo), meshes)

    cube = shapes.box(80, 81, 82)
    cube_at_600 = np.sqrt(80 * 81) * K[0, 0] / 600 / 640  # of the picture
    assert share(600, cube) == pytest.approx(PLAIN_FACE / cube_at_600, rel=0.01)
    assert share(600, cube, rod()) == share(np.inf, cube) == share(600, cube, extent=0.5) == 1
    assert share(150, cube) == COARSEST


def test_a_gap_that_all_objects_share_is_no_lie():
    slacks, level = np.full(5, -5.5), np.zeros(5)
    assert lying(np.full(5, 0.04), slacks, level).max() < 0.1
    alone = lying(np.array([0.05, 0, 0.003, -0.004, 0]), slacks, level)
    assert alone[0] > 0.5 and alone[1:].max() < 0.05


def test_a_loose_fit_in_the_photo_contradicts_nothing_unless_the_object_sinks():
    gap, loose = np.array([0.05]), np.array([-3.5])
    assert lying(gap, loose, np.zeros(1)) < 0.15 < 0.5 < lying(gap, loose, np.array([0.03]))
