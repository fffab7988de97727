"""Several views, on drawn scenes."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bop_eval.predict.objects import Objects
from drawn_views import MAKERS, PARTS, camera, millimetres_off
from PIL import Image
from stage_tools import turned

from benchmarks.timing.exports import export
from zs6d_bop import View
from zs6d_bop.errors import InputError
from zs6d_bop.io.views import read_views
from zs6d_bop.placement import Placement
from zs6d_bop.records import Pose
from zs6d_bop.scene.rig import Sighting, adjusted

CAMERAS = [camera(10), camera(80, 40, 650), camera(190, 60, 550), camera(280)]


def worst(poses, truths=PARTS):
    assert sorted(pose.object for pose in poses) == sorted(true.object for true in truths)
    return max(millimetres_off(pose, truths) for pose in poses)


def knocked(placement, seed):
    """By 0.3 degrees and 3 mm."""
    turn, shift = (way / np.linalg.norm(way) for way in np.random.default_rng(seed).normal(size=(2, 3)))
    R = turned(np.eye(3), 0.3 * turn)
    return Placement(R @ placement.R, R @ placement.t + 3 * shift)


def test_one_view_gives_the_cameras_poses_in_the_world(studio):
    view = studio.view(CAMERAS[0])
    alone = [CAMERAS[0].to_world(pose) for pose in studio.estimator(view.image, view.K)]
    assert worst(studio.estimator.from_views([view]), alone) < 1e-6 and worst(alone) < 12


def test_views_fix_the_distance_that_a_wrong_size_leaves_open(studio):
    """The parts are 4% smaller than their meshes, which one view must take for distance."""
    views = [replace(view, t=view.t / 1.04) for view in map(studio.view, CAMERAS)]
    truths = [replace(part, t=part.t / 1.04) for part in PARTS]
    assert worst(studio.estimator.from_views(views[:1]), truths) > 15
    assert worst(studio.estimator.from_views(views), truths) < 5


def test_later_views_are_searched_only_for_what_is_in_doubt(studio):
    poses = studio.estimator.from_views([studio.view(one) for one in CAMERAS], count=1)
    assert worst(poses) < 1.5 and min(pose.confidence for pose in poses) > 0.9
    assert len(studio.detector.searched) == 1


@pytest.mark.parametrize("count", [1, None])
def test_each_object_is_found_though_another_view_hides_it(studio, count):
    views = [studio.view(CAMERAS[0], hidden=["bracket"]), studio.view(CAMERAS[2], hidden=["step"])]
    assert worst(studio.estimator.from_views(views, count=count)) < 12


def test_two_instances_stay_two(studio):
    parts = [PARTS[0], replace(PARTS[1], object="bracket")]
    views = [studio.view(CAMERAS[0], parts), studio.view(CAMERAS[2], parts)]
    poses = studio.estimator.from_views(views, count={"step": 0})
    assert worst(poses, parts) < 2 and np.linalg.norm(poses[0].t - poses[1].t) > 100


def test_views_of_different_places_do_not_contradict_each_other(studio):
    further = [replace(part, t=part.t + np.array([2000, 0, 0])) for part in PARTS]
    there = Placement(CAMERAS[2].R, CAMERAS[2].t - 2000 * CAMERAS[2].R[:, 0])
    poses = studio.estimator.from_views([studio.view(CAMERAS[0]), studio.view(there, further)])
    assert worst(poses, PARTS + further) < 12


def test_the_worlds_frame_and_the_order_of_the_views_do_not_matter(studio):
    views = [studio.view(one, with_depth=one is CAMERAS[1]) for one in CAMERAS[:3]]
    poses = studio.estimator.from_views(views, count=1)
    world = Placement(turned(np.eye(3), (70, -20, 110)), np.array([4000.0, -900, 2500]))  # from the old to the new
    moved = [replace(view, **vars(Placement(view.R, view.t).relative_to(world))) for view in views]
    again = [world.to_world(pose) for pose in studio.estimator.from_views(moved[::-1], count=1)]
    assert worst(again, poses) < 0.05 and worst(poses) < 2


def test_a_calibration_that_is_a_little_off_is_allowed_for(studio):
    views = [replace(studio.view(one), **vars(knocked(one, seed))) for seed, one in enumerate(CAMERAS)]
    poses = studio.estimator.from_views(views, count=1)
    assert worst(poses) < 4 and min(pose.confidence for pose in poses) > 0.9


@pytest.mark.parametrize("exact", [True, False])
def test_cameras_are_corrected_only_as_far_as_they_disagree(exact):
    random = np.random.default_rng(0)
    points = random.uniform(-120, 120, (8, 3))
    instances = [
        [Sighting(view, one.R @ point + one.t + random.normal(0, 0.5, 3), 0.7, 20) for view, one in enumerate(CAMERAS)]
        for point in points
    ]
    instances[0][1].centre[0] += 40  # a false one
    given = CAMERAS if exact else [knocked(one, seed) for seed, one in enumerate(CAMERAS)]

    def disagreement(cameras):
        """How far the true sights pass from the point that is nearest to all four."""
        misses = []
        for point in points:
            sights = [(one.R @ point + one.t) @ placed.R for one, placed in zip(CAMERAS, cameras)]
            across = [np.eye(3) - np.outer(sight, sight) / (sight @ sight) for sight in sights]
            targets = np.concatenate([rows @ placed.inverse.t for rows, placed in zip(across, cameras)])
            misses.append(np.sqrt(np.linalg.lstsq(np.vstack(across), targets)[1][0] / 4))
        return np.mean(misses)

    assert disagreement(adjusted(given, instances)) < (0.05 if exact else disagreement(given) / 4)


SLIPS = {
    "take the camera to the world,": lambda one: one.inverse,
    "in metres": lambda one: Placement(one.R, one.t / 1000),
    "the same objects in other places": lambda one: Placement(one.R @ turned(np.eye(3), (0, 0, 70)), one.t),
}


@pytest.mark.parametrize(("cause", "wrong"), list(zip(SLIPS, (1, 0, 2))))
def test_a_view_that_contradicts_the_others_is_named(studio, cause, wrong):
    views = [studio.view(one) for one in CAMERAS[:3]]
    views[wrong] = replace(views[wrong], **vars(SLIPS[cause](CAMERAS[wrong])))
    with pytest.raises(InputError, match=rf"^views\[{wrong}\] contradicts the others.*{cause}"):
        studio.estimator.from_views(views, count=1)


def test_a_slip_in_all_views_is_named_too(studio):
    views = [replace(studio.view(one), **vars(one.inverse)) for one in CAMERAS[:2]]
    with pytest.raises(InputError, match="in all of them, R and t seem to take the camera to the world"):
        studio.estimator.from_views(views)


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([], "1 to 32 views"),
        ([(0, 0, 0, 0)], "must be a list of zs6d_bop.View"),
        ([View(np.zeros((48, 64), np.uint8), "60,60,32,24", np.ones((3, 3)), [0, 0, 0])], r"views\[0\]: R is no rot"),
        ([View(np.zeros((48, 64), np.uint8), "60,60,32,24", np.eye(3), [0, 0])], r"views\[0\]: t must be 3 numbers"),
        ([View(np.zeros((48, 64)), "60,60,32,24", np.eye(3), [0, 0, 0])], r"views\[0\]: image: it must be uint8"),
    ],
)
def test_bad_views_are_refused(studio, views, message):
    with pytest.raises(InputError, match=message):
        studio.estimator.from_views(views)


def test_a_view_whose_scale_is_null_takes_the_commands(tmp_path):
    entry = {"image": "a.png", "camera": "60,60,32,24", "R": np.eye(3).tolist(), "t": [0, 0, 0], "depth": "a.npy"}
    (tmp_path / "views.json").write_text(json.dumps([entry | {"depth_scale": scale} for scale in (None, 2)]))
    assert [view.depth_scale for view in read_views(tmp_path / "views.json", 0.1)] == [0.1, 2]


def test_the_command(studio, tmp_path, zs6d, monkeypatch):
    monkeypatch.setattr(Objects, "estimator", lambda _: studio.estimator)
    entries = []
    for side, placement in zip(("left", "right"), CAMERAS):
        view = studio.view(placement, with_depth=side == "right")
        (tmp_path / side).mkdir()
        Image.fromarray(view.image).save(tmp_path / side / "0.png")
        entries.append({"image": f"{side}/0.png", "camera": view.K.tolist(), "R": view.R.tolist(), "t": list(view.t)})
    np.save(tmp_path / "depth.npy", view.depth / 1000)
    np.savetxt(tmp_path / "K.txt", view.K)
    entries[1] |= {"depth": "depth.npy", "depth_scale": 1000, "camera": "K.txt"}
    (tmp_path / "views.json").write_text(json.dumps(entries), "utf-8-sig")
    command = ["predict", "--views", tmp_path / "views.json", "--units", "mm", "--out", tmp_path / "out"]
    for name, make in MAKERS.items():
        export(make(), tmp_path / f"{name}.ply")
        command += ["--mesh", tmp_path / f"{name}.ply"]

    assert "Input: RGB-D" in zs6d(*command)
    written = (tmp_path / "out/poses.json").read_text()
    assert worst([Pose(one["object"], np.array(one["R"]), np.array(one["t"]), 1) for one in json.loads(written)]) < 2
    assert len(list(tmp_path.glob("out/*/0.png.overlay.jpg"))) == 2

    assert "--image does not go with --views" in zs6d(*command, "--image", tmp_path / "left", fails=True)
    entries[0]["t"] = [0, 0, 0.6]
    (tmp_path / "views.json").write_text(json.dumps(entries))
    assert "holds the results of a different run" in zs6d(*command, fails=True)
    assert "0.png contradicts the others: its t seems to be in metres" in zs6d(*command, "--overwrite", fails=True)
    del entries[1]["R"]
    (tmp_path / "views.json").write_text(json.dumps(entries))
    assert 'views.json: view 2: it has no "R"' in zs6d(*command, fails=True)
    assert (tmp_path / "out/poses.json").read_text() == written
