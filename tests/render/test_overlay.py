"""What an overlay shows, at places that follow from the geometry."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from bop_eval.datasets.demo import shapes
from scipy.spatial.transform import Rotation

from zs6d_bop.geometry.camera import project, resized_intrinsics
from zs6d_bop.records import Pose
from zs6d_bop.render.overlay import PALETTE, draw_poses, label

K = np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
GREY = np.full((480, 640, 3), 128, np.uint8)
CUBE = shapes.box(100, 100, 100)
FACING = Pose("cube", np.eye(3), np.array([0.0, 0, 650]), 0.9)  # its front spans x from 269.5 to 369.5


def lines(poses, mesh=CUBE, **options):
    """(H, W) bool: where the first pose's colour is."""
    picture = draw_poses(GREY, K, poses, lambda _: mesh, opacity=0, **options)
    return abs(picture.astype(int) - PALETTE[0]).max(2) < 64


def is_near(drawn, pixels):
    grown = cv2.dilate(drawn.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    x, y = np.round(pixels).astype(int).T
    return grown[y, x]


def test_the_outline_lies_on_the_silhouette():
    drawn = lines([FACING])
    assert np.flatnonzero(drawn[240]).tolist() == [269, 270, 369, 370]
    assert np.flatnonzero(drawn[:, 320]).tolist() == [189, 190, 289, 290]


def test_a_cube_shows_its_near_edges_and_neither_its_far_ones_nor_its_triangles():
    pose = replace(FACING, R=Rotation.from_euler("yx", [35, 25], degrees=True).as_matrix())
    corners = CUBE.vertices @ pose.R.T + pose.t
    near, far = CUBE.vertices[corners[:, 2].argmin()], CUBE.vertices[corners[:, 2].argmax()]
    drawn = lines([pose])
    for axis in np.eye(3):
        for corner, step, shown in ((near, axis, True), (far, axis, False), (near, 1 - axis, False)):
            along = corner * (1 - 2 * step * np.linspace(0.3, 0.7, 20)[:, None])
            share = is_near(drawn, project(along @ pose.R.T + pose.t, K)).mean()
            assert share == 1 if shown else share < 0.3  # it may cross another edge


def test_a_step_between_parallel_faces_is_an_edge_and_a_curved_surface_has_none():
    stepped = shapes.joined(CUBE, shapes.moved(shapes.box(40, 40, 20), (0, 0, -60)))
    assert lines([FACING], stepped)[240, 290:350].sum() == 4
    assert not lines([FACING], shapes.ellipsoid(50, 50, 50))[212:268, 292:348].any()


@pytest.mark.parametrize("hider", ["pose", "depth"])
def test_a_hidden_part_is_dotted_and_not_tinted(hider):
    poses, depth = [FACING], None
    if hider == "pose":
        poses.append(Pose("cube", np.eye(3), np.array([50.0, 0, 450]), 0.9))
    else:
        depth = np.zeros((480, 640), np.float32)
        depth[:, :300], depth[:, 320:] = 595, 400  # a little off, unknown, and a hand
    drawn = lines(poses, depth=depth)
    assert drawn[200:280, 269].all() and 0.15 < drawn[200:280, 369].mean() < 0.6
    picture = draw_poses(GREY, K, poses, lambda _: CUBE, [(255, 0, 0), (0, 0, 255)][: len(poses)], depth=depth)
    assert (picture[240, [285, 310], 0] > 140).all() and picture[240, 345, 0] <= 128


def test_an_instance_keeps_its_colour_when_another_is_lost():
    first, second = replace(FACING, id=1), replace(FACING, id=2, t=np.array([200.0, 0, 650]))
    both, alone = (draw_poses(GREY, K, poses, lambda _: CUBE) for poses in ([first, second], [second]))
    assert (both[:, 400:] == alone[:, 400:]).all() and (both[240, 320] != both[240, 520]).any()
    assert [label(second), label(FACING)] == ["cube #2 0.90", "cube 0.90"]


def label_boxes(scale, poses, texts):
    """Left, top, width and height of each, which is drawn in a colour of its own."""
    photo = cv2.resize(GREY, None, fx=scale, fy=scale)
    arguments = photo, resized_intrinsics(K, scale, scale), poses, lambda _: CUBE, PALETTE[: len(poses)]
    plain, labelled = draw_poses(*arguments), draw_poses(*arguments, texts)
    changed = (plain != labelled).any(2)
    return [cv2.boundingRect((changed & (labelled == c).all(2)).view(np.uint8)) for c in PALETTE[: len(poses)]]


@pytest.mark.parametrize("scale", [0.25, 1, 3])
@pytest.mark.parametrize("t", [(0, 0, 650), (-330, -250, 650), (330, 250, 650), (0, 0, 120), (0, 0, 6000)])
def test_a_label_is_whole_and_legible_wherever_the_object_is(scale, t):
    (usual,) = label_boxes(scale, [FACING], ["cube #1 0.90"])
    (box,) = label_boxes(scale, [replace(FACING, t=np.array(t, float))], ["cube #1 0.90"])
    assert box[2:] == usual[2:] and box[3] >= max(15, 640 * scale / 48)


def test_labels_do_not_cover_each_other():
    poses = [replace(FACING, t=np.array([5.0 * place, 0, 650])) for place in range(4)]
    (usual,) = label_boxes(1, [FACING], ["cube"])
    assert [box[2:] for box in label_boxes(1, poses, ["cube"] * 4)] == [usual[2:]] * 4


def test_a_long_name_gives_way_to_the_confidence():
    name = "Gehäuse\n" + "_assembly" * 30
    first, second = (draw_poses(GREY, K, [FACING], lambda _: CUBE, labels=[f"{name} 0.9{digit}"]) for digit in "18")
    assert (first != second).any()
