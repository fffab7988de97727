"""Which poses can be true together, and which hides which."""

from dataclasses import replace

import numpy as np
import pytest
from bop_eval.datasets.demo import shapes
from stage_tools import K, bracket, model_of, rod, turned, washer

from zs6d_bop.coarse.variants import as_twins
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.pipelines.frontier import Frontier
from zs6d_bop.records import Detection, Photo, Pose
from zs6d_bop.render.surface import draw_depth
from zs6d_bop.scene.choice import choose
from zs6d_bop.scene.layout import Layout
from zs6d_bop.scene.occlusion import occlusions

BLANK = Photo(np.zeros((480, 640, 3), np.uint8), K)
FACING, COLUMNS = np.eye(3), np.arange(640)


def slab():
    return shapes.box(100, 100, 60)


def plate():
    return shapes.painted(shapes.box(100, 100, 2), (180, 180, 180))


MODELS = {make.__name__: model_of(make) for make in (bracket, rod, slab, plate)} | {"twin": model_of(slab)}


def placed(name, t, confidence=0.9, within=True, R=FACING):
    """Its mask is the part of its silhouette that lies `within`."""
    t = np.array(t, float)
    return Pose(name, R, t, confidence, np.isfinite(draw_depth(MODELS[name].mesh, R, t, K, 480, 640)) & within)


def layout_of(poses):
    layout = Layout(BLANK, MODELS)
    layout.add(poses)
    return layout


def chosen(poses, counts=None, compete=True):
    return choose(poses, layout_of(poses), counts or dict.fromkeys(MODELS), compete)


@pytest.mark.parametrize("open_end", [False, True])
def test_a_solid_is_what_the_mesh_encloses_and_not_its_hole(open_end):
    mesh = washer()
    model = ObjectModel(lambda: replace(mesh, faces=mesh.faces[: -8 if open_end else None]))
    points = np.random.default_rng(0).uniform(-55, 55, (20_000, 3)) + mesh.centre
    radii, heights = np.hypot(*points[:, :2].T), abs(points[:, 2] - mesh.centre[2])
    clearance = np.minimum.reduce([radii - 25, 50 - radii, 10 - heights])  # mm inside the ring
    held = model.solid.holds((points - mesh.centre) / mesh.diameter)
    assert held[clearance > 3].mean() > (0.85 if open_end else 0.97) and not held[clearance < -3].any()


def test_thin_parts_side_by_side_are_two_even_on_one_mask():
    rods = [placed("rod", (0, y, 500), R=turned(FACING, (90, 0, 0))) for y in (0, 9)]
    both = rods[0].mask | rods[1].mask
    assert chosen([replace(pose, mask=both) for pose in rods]) == [0, 1]


def test_two_fragments_of_one_part_are_one():
    left, right = placed("plate", (0, 0, 500), 0.9, COLUMNS < 320), placed("plate", (2, 0, 510), 0.8, COLUMNS >= 320)
    assert chosen([left, right]) == [0]


@pytest.mark.parametrize(("compete", "expected"), [(True, [0]), (False, [0, 1])])
def test_look_alikes_do_not_share_pixels(compete, expected):
    assert chosen([placed("slab", (0, 0, 500)), placed("twin", (0, 0, 700), 0.8)], compete=compete) == expected


def test_a_pose_gives_way_to_two_that_it_would_block():
    poses = [placed("slab", (0, 0, 500), 0.9), placed("twin", (0, 0, 500), 0.85), placed("slab", (200, 0, 500), 0.85)]
    assert chosen(poses, {"slab": 1, "twin": 1}) == [1, 2]


@pytest.mark.parametrize(("depth", "expected"), [(500, [0]), (570, [0, 1])])
def test_two_solids_do_not_share_a_volume(depth, expected):
    front = placed("slab", (0, 0, 500))
    assert chosen([front, placed("slab", (50, 0, depth), 0.8, ~front.mask)]) == expected


@pytest.mark.parametrize(("depth", "expected"), [(700, [0]), (380, [0, 1])])
def test_a_pose_cannot_show_through_a_nearer_one(depth, expected):
    small = placed("bracket", (0, 0, depth), 0.8)
    large = placed("plate", (0, 0, 200 if depth == 700 else 450), 0.9, ~small.mask)
    assert chosen([large, small]) == expected


def test_counts_hold_and_unlikely_poses_need_one():
    poses = [placed("slab", (x, 0, 700), confidence) for x, confidence in ((-200, 0.5), (0, 0.9), (200, 0.01))]
    assert chosen(poses, {"slab": 1}) == [1]
    assert chosen(poses, {"slab": 3}) == [1, 0, 2]
    assert chosen(poses, {"slab": None}) == [1, 0]


def test_only_a_pose_in_front_explains_what_a_mask_lacks():
    def hidden(depth):
        other = placed("plate", (depth / 10, 0, depth))  # it covers the picture's right from the middle on
        half = placed("plate", (0, 0, 500), within=COLUMNS < 320)
        return layout_of([other, half]).hidden(np.array([1.0, 0]))[1]

    assert hidden(499) == pytest.approx(0.5, abs=0.03) and hidden(600) == 0


def test_a_pose_far_behind_its_neighbour_is_aloof_and_one_beside_it_is_not():
    poses = [placed("slab", t) for t in ((0, 0, 500), (150, 0, 490), (450, 0, 1500))]
    together, aloof = layout_of(poses).company(np.array([1.0, 0, 0]))
    assert together[0] == aloof[0] == 0
    assert together[1] > 0.7 and aloof[1] < 0.05 and together[2] < 0.1 and aloof[2] > 0.65


@pytest.mark.parametrize("top", [0, 1])
@pytest.mark.parametrize("evidence", ["distance", "masks", "edges"])
def test_the_plate_in_front_is_told_by(evidence, top):
    poses = [placed("plate", (x, x, 500 - 60 * (evidence == "distance" and i == top))) for i, x in enumerate((-20, 20))]
    front, back = poses[top], poses[1 - top]
    rgb = BLANK.rgb.copy()
    if evidence == "masks":
        poses[1 - top] = replace(back, mask=back.mask & ~front.mask)
    if evidence == "edges":
        rgb[back.mask], rgb[front.mask] = 150, 180
    found = occlusions(Photo(rgb, K), poses, MODELS)
    assert not found[top][0].any() and np.array_equal(found[1 - top][0], front.mask)
    assert np.array_equal(found[top][1], back.mask & ~front.mask)


def test_a_settled_pose_is_tried_for_its_twin_and_for_no_other_mesh():
    pose = placed("slab", [0, 0, 600])
    (twin,) = as_twins([pose], list(MODELS), MODELS)
    assert twin.object == "twin" and twin.mask is pose.mask and np.array_equal(twin.t, pose.t)


def test_the_look_alike_of_one_instance_contests_another_that_the_detector_did_not_see():
    first, second = (replace(placed("slab", [x, 0, 600]), cues={"detection": 1.0}) for x in (-120, 120))
    scores = {"slab": 1.0, "plate": 0.8, "rod": 0.1}
    frontier = Frontier(BLANK, [Detection(name, first.mask, score) for name, score in scores.items()], MODELS, True)
    assert frontier.contested([second]) == []
    assert [found.object for found in frontier.contested([first])] == ["plate"]
    (found,) = frontier.contested([second])
    assert found.object == "plate" and found.mask is second.mask
