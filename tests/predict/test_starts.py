"""Refining given poses, on drawn scenes."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bop_eval.datasets.demo import shapes
from bop_eval.predict.objects import Objects
from drawn_views import MAKERS, PARTS, camera, millimetres_off
from PIL import Image
from stage_tools import bracket, turned

from benchmarks.timing.exports import export
from zs6d_bop.errors import InputError
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.io.poses import pose_entry, read_poses
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.records import Pose
from zs6d_bop.runner import Runner

CAMERA = camera(10)
TRUTHS = [CAMERA.to_camera(part) for part in PARTS]


def rough(pose, degrees=(9, -10, 8), shift=(15, -12, 50)):
    return replace(pose, R=turned(pose.R, degrees), t=pose.t + shift)


@pytest.mark.parametrize(("with_depth", "most"), [(False, 10), (True, 2)])
def test_each_start_gets_a_better_pose_in_its_order(studio, with_depth, most):
    view = studio.view(CAMERA, with_depth=with_depth)
    starts = [rough(TRUTHS[1]), replace(rough(TRUTHS[0]), id=7), rough(TRUTHS[1], (0, 15, 0), (-20, 5, -40))]
    poses = studio.estimator.refine(view.image, view.K, starts, depth=view.depth)
    assert [(pose.object, pose.id) for pose in poses] == [("step", None), ("bracket", 7), ("step", None)]
    assert all(millimetres_off(pose, TRUTHS) < most and pose.confidence > 0.7 for pose in poses)
    assert not studio.detector.searched


def test_a_start_with_nothing_or_something_else_under_it_is_not_trusted(studio):
    view = studio.view(CAMERA)
    elsewhere = [rough(TRUTHS[0], shift=shift) for shift in ((0, 150, 0), (2000, 0, 0))]
    starts = [replace(start, confidence=1.0) for start in (*elsewhere, replace(TRUTHS[1], object="bracket"))]
    poses = studio.estimator.refine(view.image, view.K, starts)
    assert len(poses) == 3 and max(pose.confidence for pose in poses) < 0.2
    assert all(np.allclose(pose.t, start.t) for pose, start in zip(poses, starts[:2]))
    assert studio.estimator.refine(view.image, view.K, []) == []


def test_a_start_that_is_plainly_the_wrong_way_round_is_turned(studio):
    view = studio.view(CAMERA)
    (pose,) = studio.estimator.refine(view.image, view.K, [replace(TRUTHS[0], R=TRUTHS[0].R * [-1, -1, 1])])
    assert millimetres_off(pose, TRUTHS) < 10


def brick():
    return shapes.painted(shapes.box(100, 60, 30), (200, 90, 40))


def test_of_equal_poses_the_one_nearest_to_the_start_comes_back(studio, monkeypatch):
    monkeypatch.setitem(MAKERS, "bracket", brick)
    half_turn = np.diag([-1.0, -1, 1, 1])
    models = {"bracket": ObjectModel(brick, Symmetries(half_turn[None]))}
    studio.estimator.runner = Runner(models, studio.method, studio.estimator.runner.cache)
    view, equals = studio.view(CAMERA, PARTS[:1]), [TRUTHS[0], replace(TRUTHS[0], R=TRUTHS[0].R @ half_turn[:3, :3])]
    for pose, meant in zip(studio.estimator.refine(view.image, view.K, [rough(one) for one in equals]), equals):
        assert millimetres_off(pose, [meant]) < 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t": TRUTHS[0].t / 1000}, "as if in metres"),
        ({"t": -TRUTHS[0].t}, "behind the camera"),
        ({"R": 2 * np.eye(3)}, "no rotation"),
        ({"R": -np.eye(3)}, "mirror"),
        ({"object": "mug"}, "no mesh called 'mug'"),
    ],
)
def test_bad_starts_are_refused(studio, change, message):
    with pytest.raises(InputError, match=message):
        studio.estimator.refine(np.zeros((48, 64), np.uint8), "60,60,32,24", [replace(TRUTHS[0], **change)])


@pytest.mark.parametrize("form", ["whole", "rounded", "flat", "as in ROS", "alone"])
def test_poses_are_read_as_people_write_them(tmp_path, form):
    entry = pose_entry(TRUTHS[0])
    entries = {
        "whole": [entry | {"position": [0, 0, 0]}],
        "rounded": [{"R": TRUTHS[0].R.round(2).tolist(), "t": entry["t"]}],
        "flat": [{"R": TRUTHS[0].R.ravel().tolist(), "t": [[value] for value in entry["t"]]}],
        "as in ROS": [{key: entry[key] for key in ("object", "position", "quaternion")}],
        "alone": entry,
    }
    (tmp_path / "start.json").write_text(json.dumps(entries[form]), "utf-16" if form == "flat" else "utf-8-sig")
    [(image, pose)] = read_poses(tmp_path / "start.json", ["bracket"])
    assert image is None and millimetres_off(pose, TRUTHS) < (0.5 if form == "rounded" else 1e-6)
    assert pytest.approx(np.eye(3)) == pose.R @ pose.R.T


def test_the_command(studio, tmp_path, zs6d, monkeypatch):
    monkeypatch.setattr(Objects, "estimator", lambda _: studio.estimator)
    view, start = studio.view(CAMERA), tmp_path / "start.json"
    for name in ("a.png", "b.png"):
        Image.fromarray(view.image).save(tmp_path / name)
    export(bracket(), tmp_path / "bracket.ply")
    command = ["predict", "--mesh", tmp_path / "bracket.ply", "--units", "mm", "--image", tmp_path, "--start", start]
    command += ["--camera", "600,600,319.5,239.5", "--out", tmp_path / "out"]
    entry = pose_entry(rough(TRUTHS[0]))

    start.write_text(json.dumps([entry | {"image": "b.png"}, entry | {"image": "elsewhere.png"}]))
    assert "a.png: no start pose" in zs6d(*command)
    (written,) = json.loads((tmp_path / "out/poses.json").read_text())
    assert written["image"] == "b.png" and written["confidence"] > 0.8
    assert millimetres_off(Pose("bracket", np.array(written["R"]), np.array(written["t"]), 1), TRUTHS) < 10

    assert "--count does not go with --start" in zs6d(*command, "--count", 1, fails=True)
    refusals = {
        "different run": json.dumps([entry]),
        "start.json: it has no pose for any image, only for 'c.png'": json.dumps([entry | {"image": "c.png"}]),
        "start.json: pose 2: t is only": json.dumps([entry, entry | {"t": entry["position"]}]),
        "start.json: pose 1: there is no mesh called 'mug'": json.dumps([entry | {"object": "mug"}]),
        'start.json: pose 1: it has no "R"': json.dumps({"0": entry}),
        "start.json: this is not valid JSON": json.dumps([entry])[:-5],
    }
    for message, text in refusals.items():
        start.write_text(text)
        assert message in zs6d(*command, fails=True)
