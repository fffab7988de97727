"""The default method, networks and all, on drawn scenes of parts that are easily taken for each other."""

import numpy as np
import pytest
from bop_eval.datasets.demo import shapes
from stage_tools import K, photograph, turned

from zs6d_bop import Estimator
from zs6d_bop.geometry.rotations import AllRotations
from zs6d_bop.method import Method
from zs6d_bop.render.surface import draw_depth

TABLE = turned(np.eye(3), (150, 0, 0))  # from the table's frame, with z up, to the camera's
RED, STEEL, GREY, YELLOW = (200, 30, 30), (190, 190, 200), (170, 170, 170), (230, 200, 30)


def screwdriver():
    handle = shapes.painted(shapes.moved(shapes.box(80, 20, 20), (-50, 0, 0)), RED)
    return shapes.joined(handle, shapes.painted(shapes.moved(shapes.box(110, 5, 5), (45, 0, 0)), STEEL))


def angle(colour, height=5):
    arms = shapes.box(110, 30, height), shapes.moved(shapes.box(30, 45, height), (40, 37, 0))
    return shapes.painted(shapes.joined(*arms), colour)


MESHES = {
    "screwdriver": screwdriver(),
    "plate": angle(GREY),
    "grey": angle(GREY, 25),
    "yellow": angle(YELLOW, 25),
    "cube": shapes.painted(shapes.box(60, 60, 60), GREY),
    "near cube": shapes.painted(shapes.box(60, 60, 66), GREY),
}


def found(rgb, *names, count=None, views=160):
    estimator = Estimator({name: MESHES[name] for name in names}, Method(views=AllRotations(views)))
    return estimator(rgb, K, count=count)


def scene(*parts):
    """Each part is a name, a place on the table in mm, and degrees about the vertical."""
    rgb = np.random.default_rng(0).normal((70, 120, 115), 3, (480, 640, 3)).astype(np.uint8)
    truths, nearest = [], np.full((480, 640), np.inf)
    for name, place, degrees in parts:
        R, t = TABLE @ turned(np.eye(3), (0, 0, degrees)), TABLE @ place + [0, 0, 430]
        photo, depth = photograph(MESHES[name], R, t)[0].rgb, draw_depth(MESHES[name], R, t, K, 480, 640)
        rgb = np.where((depth < nearest)[..., None], photo, rgb)
        nearest = np.minimum(nearest, depth)
        truths.append((name, R, t))
    return rgb, truths


def assert_each_found_once(poses, truths):
    assert len(poses) == len(truths)
    for name, R, t in truths:
        # Across the line of sight, within less than two neighbours are apart.
        (pose,) = [pose for pose in poses if np.linalg.norm(pose.t * t[2] / pose.t[2] - t) < 8]
        assert pose.object == name
        # A roll about a tool's length hardly moves its surface, so the error is MSSD.
        mesh, turns = MESHES[name], Estimator(MESHES).symmetries(name).transforms(1)
        points = mesh.vertices @ turns[:, :3, :3].mT + turns[:, None, :3, 3]
        apart = np.linalg.norm(points @ R.T + t - (mesh.vertices @ pose.R.T + pose.t), axis=2)
        assert apart.max(1).min() < 0.15 * mesh.diameter


@pytest.mark.parametrize("degrees", [0, 35])
def test_two_tone_tools_side_by_side(degrees):
    across = turned(np.eye(3), (0, 0, degrees))[:, 1]
    rgb, truths = scene(*(("screwdriver", side * across, degrees) for side in (-12, 12)))
    # Fewer views than the default would leave a thin tool's tilt to chance.
    assert_each_found_once(found(rgb, "screwdriver", views=AllRotations.count), truths)


def test_a_fanned_stack():
    rgb, truths = scene(*(("plate", [-30 + 30 * i, -25 + 25 * i, 5 * i], 15 * i) for i in range(3)))
    assert_each_found_once(found(rgb, "plate", count=3), truths)


def test_parts_that_differ_only_in_colour_and_one_that_is_absent():
    rgb, truths = scene(("grey", [-80, 40, 0], 20), ("yellow", [80, 40, 0], 100), ("yellow", [0, -70, 0], 200))
    assert_each_found_once(found(rgb, "grey", "yellow", "screwdriver", views=96), truths)


def test_one_cube_gets_one_pose_among_look_alikes():
    rgb, _ = scene(("cube", [0, 0, 0], 30))
    assert len(found(rgb, "cube", "near cube", views=32)) == 1
