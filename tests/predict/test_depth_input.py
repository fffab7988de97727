"""Depth, a box and a range on their way through `zs6d predict` and the estimator, and what is refused."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from bop_eval.predict.objects import Objects
from drawn_views import PARTS, camera, millimetres_off
from PIL import Image
from scipy.spatial.transform import Rotation
from stage_tools import bracket

from benchmarks.timing.exports import export
from zs6d_bop.depth_checks import DepthCheck
from zs6d_bop.errors import InputError
from zs6d_bop.geometry.registration import misregistration
from zs6d_bop.io.depths import read_depth
from zs6d_bop.io.images import read_image
from zs6d_bop.io.shots import load_shot
from zs6d_bop.records import Pose

CAMERA = camera(10)
TRUTHS = [CAMERA.to_camera(part) for part in PARTS]


def clutter(seed):
    """Cards of any colour at any distance, with a sensor's noise and holes."""
    random = np.random.default_rng(seed)
    rgb, depth = np.full((480, 640, 3), 120, np.uint8), np.full((480, 640), 1000, np.float32)
    for distance in np.sort(random.uniform(500, 900, 12))[::-1]:
        card = cv2.boxPoints((random.uniform(0, (640, 480)), random.uniform(40, 150, 2), random.uniform(0, 90)))
        cv2.fillPoly(rgb, [card.astype(np.int32)], random.integers(0, 255, 3).tolist())
        cv2.fillPoly(depth, [card.astype(np.int32)], distance)
    holes = cv2.resize(random.random((60, 80)), (640, 480)) > 0.75
    return rgb, np.where(holes, 0, depth * random.normal(1, 0.003, depth.shape)).astype(np.float32)


def moved(depth, across, zoom=1.0):
    matrix = cv2.getRotationMatrix2D((depth.shape[1] / 2, depth.shape[0] / 2), 0, zoom) + np.eye(2, 3, 2) * across
    return cv2.warpAffine(depth, matrix, depth.shape[::-1], flags=cv2.INTER_NEAREST)


FAULTS = {
    "moved by (-40, 0)": lambda depth: moved(depth, 40),
    "scaled by 1.5": lambda depth: moved(depth, 10, 1 / 1.5),
    "mirrored": lambda depth: depth[:, ::-1].copy(),
    "turned by 180": lambda depth: depth[::-1, ::-1].copy(),
}


@pytest.mark.parametrize("seed", range(3))
def test_registration_passes_a_sensors_faults_and_names_the_users(seed):
    rgb, depth = clutter(seed)
    for fair in (depth, moved(depth, 5), depth[2::4, 2::4].copy(), np.full_like(depth, 700)):
        assert misregistration(rgb, fair) is None
    for cause, fault in FAULTS.items():
        assert cause in misregistration(rgb, fault(depth))
    assert misregistration(rgb, clutter(seed + 10)[1])


@pytest.mark.parametrize("scene", ["parts", "cups"])
def test_real_sensors_pass_as_registered(bop_path, scene):
    if not (photos := sorted(bop_path.parent.glob(f"bins/{scene}/rgb/*.png"))):
        pytest.skip("needs photos of bins beside BOP_PATH")
    for photo in photos:
        rgb, depth = read_image(photo), read_depth(photo.parents[1] / "depth" / photo.name)
        assert misregistration(rgb, depth) is None and misregistration(rgb, FAULTS["scaled by 1.5"](depth))


@pytest.fixture
def files(studio, tmp_path, monkeypatch):
    """A photo with its depth in tenths of a mm, and the command for them."""
    monkeypatch.setattr(Objects, "estimator", lambda _: studio.estimator)
    monkeypatch.chdir(tmp_path)
    view = studio.view(CAMERA, with_depth=True)
    for folder, pixels in {"rgb": view.image, "depth": (10 * view.depth).round().astype(np.uint16)}.items():
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(f"{folder}/a.png")
    export(bracket(), tmp_path / "bracket.ply")
    (tmp_path / "camera.json").write_text(json.dumps({"cam_K": view.K.ravel().tolist(), "depth_scale": 0.1}))
    return ["predict", "--mesh", "bracket.ply", "--units", "mm", "--image", "rgb", "--camera", "camera.json"]


def written(tmp_path):
    return json.loads((tmp_path / "out/poses.json").read_text())


def test_a_depth_cameras_files_give_metres_and_a_quaternion(files, tmp_path, zs6d):
    (tmp_path / "rgb/b.png").write_bytes((tmp_path / "rgb/a.png").read_bytes())
    refusal = zs6d(*files, "--depth", "depth", "--out", "out", fails=True)
    assert "b.png: its depth is missing" in refusal and len(written(tmp_path)) == 2
    for entry in written(tmp_path):
        R, t = Rotation.from_quat(entry["quaternion"]).as_matrix(), 1000 * np.array(entry["position"])
        assert millimetres_off(Pose(entry["object"], R, t, 1), TRUTHS) < 1
    assert json.loads((tmp_path / "out/inputs.json").read_text())["input"] == "RGB-D"

    (tmp_path / "rgb/b.png").unlink()
    before = written(tmp_path)
    assert "different run" in zs6d(*files, "--out", "out", fails=True)
    again = [*files, "--depth", "depth/a.png", "--out", "out", "--overwrite", "--depth-scale"]
    for scale in (1, 0.01, 100, 0.0001):  # the last two are refused before the search
        refusal = zs6d(*again, scale, fails=True)
        assert "a.png: at " in refusal and "may be --depth-scale 0.1 " in refusal
    assert written(tmp_path) == before


def test_depth_beside_its_photo_is_not_taken_for_another_photo(files, tmp_path, zs6d):
    Image.open("rgb/a.png").save("rgb/a.bmp")
    (tmp_path / "depth/a.png").replace("rgb/a.png")
    zs6d(*files, "--depth", "rgb", "--out", "out")
    assert {entry["image"] for entry in written(tmp_path)} == {"a.bmp"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--depth", "rgb/a.png"], "a.png: this is a picture of depth in false colours"),
        (["--depth", "nowhere"], "nowhere: No such file"),
        (["--depth", "moved.npy"], "moved.npy: the depth is not registered to the photo"),
        (["--depth", "depth", "--depth-scale", "-1"], "a number above 0"),
        (["--depth-scale", "1"], "--depth-scale needs --depth"),
        (["--box", "300,200,100,80"], "not a width and a height"),
        (["--box", "700,0,900,80"], "outside the 640x480 image"),
        (["--box", "1,2,3"], "--box must be the numbers X0,Y0,X1,Y1"),
        (["--range", "900,400"], "the nearer one first"),
        (["--range", "0.4,0.9"], "give it in mm, not in metres"),
    ],
)
def test_bad_options_get_one_line(files, tmp_path, zs6d, options, message):
    np.save("moved.npy", moved(cv2.imread("depth/a.png", cv2.IMREAD_UNCHANGED), 30))
    assert message in zs6d(*files, *options, "--out", "out", fails=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("limits", "found"),
    [
        ({"box": (150, 130, 330, 330)}, ["bracket"]),
        ({"box": (310, 130, 900, 330), "within": (400, np.inf)}, ["step"]),
        ({"within": (700, 900)}, []),
    ],
)
def test_a_box_and_a_range_limit_the_search(studio, limits, found):
    view = studio.view(CAMERA)
    poses = studio.estimator(view.image, view.K, **limits)
    assert [pose.object for pose in poses] == found and all(millimetres_off(pose, TRUTHS) < 12 for pose in poses)


def test_depth_that_is_all_unknown_gives_the_photos_poses(studio):
    view = studio.view(CAMERA)
    alone, poses = (studio.estimator(view.image, view.K, depth=depth) for depth in (None, np.full((48, 64), np.nan)))
    assert len(poses) == 2 and [pose.t.tolist() for pose in poses] == [pose.t.tolist() for pose in alone]


def test_an_odd_factor_is_the_scales_only_if_several_objects_show_it(studio, caplog):
    """One object may be of glass, with a wall behind it."""
    view = studio.view(CAMERA, with_depth=True)
    check = DepthCheck(studio.estimator.meshes, load_shot(view.image, view.K, depth=5 * view.depth))
    check.after([replace(TRUTHS[0], t=5 * TRUTHS[0].t), replace(TRUTHS[1], confidence=0.6)])
    assert not caplog.text
    check.after(TRUTHS[:1])
    assert "5 times as far" in caplog.text
    with pytest.raises(InputError, match=r"--depth-scale 0\.2 "):
        check.after(TRUTHS)
