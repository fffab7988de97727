import json

import cv2
import numpy as np
import pytest

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.camera import project
from zs6d_bop.geometry.lens import Calibration, PinholeView
from zs6d_bop.io.cameras import read_camera

K = np.array([[600.5, 0, 321], [0, 601, 239.5], [0, 0, 1]])
DISTORTION = [-0.25, 0.08, 1e-3, -2e-3, 0.0]
ROS = """image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [600.5, 0, 321, 0, 601, 239.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.25, 0.08, 1e-3, -2e-3, 0]
projection_matrix:
  rows: 3
  cols: 4
  data: [550, 0, 320, 0, 0, 550, 240, 0, 0, 0, 1, 0]
"""
CAMERA_INFO = f"header:\n  frame_id: a\nheight: 480\nwidth: 640\nd: {DISTORTION}\nk: {K.ravel().tolist()}\n---\n"
BOP = json.dumps({"cx": 321, "cy": 239.5, "depth_scale": 1.0, "fx": 600.5, "fy": 601, "height": 480, "width": 640})


def opencv_yaml():
    storage = cv2.FileStorage(".yaml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", K)
    storage.write("distortion_coefficients", np.array(DISTORTION)[:, None])
    return storage.releaseAndGetString()


def read(tmp_path, text):
    (tmp_path / "camera, é").write_text(text, encoding="utf-8")
    return read_camera(str(tmp_path / "camera, é"))


@pytest.mark.parametrize(
    ("text", "size", "distortion"),
    [
        ("# K: from the data sheet\n600.5 0 321\n0 601 239.5\n0 0 1\n", None, []),
        ("\ufeff600.5,0,321\r\n0,601,239.5\r\n0,0,1", None, []),
        (str(K), None, []),
        (json.dumps({"1": {"cam_K": K.ravel().tolist()}, "2": {"cam_K": K.ravel().tolist()}}), None, []),
        (BOP, (640, 480), []),
        (ROS, (640, 480), DISTORTION),
        (CAMERA_INFO, (640, 480), DISTORTION),
        (opencv_yaml(), (640, 480), DISTORTION),
        ("%YAML:1.0\n" + opencv_yaml().split("\n", 2)[2], (640, 480), DISTORTION),
    ],
    ids=["text", "spreadsheet", "numpy", "scene", "bop", "ros", "camera_info", "opencv", "old opencv"],
)
def test_files(tmp_path, text, size, distortion):
    calibration = read(tmp_path, text)
    assert np.array_equal(calibration.K, K) and calibration.size == size
    assert np.array_equal(np.trim_zeros(calibration.distortion, "b"), np.trim_zeros(distortion, "b"))


def test_four_numbers():
    assert np.array_equal(read_camera("600.5, 601,321,239.5").K, K)
    with pytest.raises(InputError, match="fx,fy,cx,cy"):
        read_camera("600,320,240")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 0 321 0 601 239 0 0 1", "singular"),
        ("600 0 321 600 1 321 0 0 1", "singular"),
        ("600 0 0 0 600 0 320 240 1", "transposed"),
        ("nan,600,320,240", "not finite"),
        ("600,5 0 321\n0 601 239,5\n0 0 1", "decimal points"),
        ("", "empty"),
        (BOP[:30], "not valid"),
        (ROS.replace("plumb_bob", "omni"), "omni"),
        (ROS.replace("distortion_coefficients", "distortion_numbers"), "looks like lens distortion"),
        ('{"1": {"cam_K": [1]}, "2": {"cam_K": [2]}}', "different cameras"),
        ("name: mine", "neither"),
    ],
    ids=lambda value: value[:16],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"camera, é: .*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize("lens", ["plain", "barrel", "fisheye"])
@pytest.mark.parametrize(("longest_side", "focused"), [(2000, False), (333, False), (333, True)])
def test_a_pinhole_view_shows_a_point_where_its_K_says(lens, longest_side, focused):
    distortion = np.array({"plain": [0.0] * 4, "barrel": DISTORTION, "fisheye": [0.05, -0.01, 0, 0]}[lens])
    point = np.array([[[-0.5, 0.36, 1.0]]])
    through_lens = cv2.fisheye.projectPoints if lens == "fisheye" else cv2.projectPoints
    pixel = through_lens(point, np.zeros(3), np.zeros(3), K, distortion)[0].ravel()
    spot = (255 * np.exp(-((np.indices((640, 480)).T - pixel) ** 2).sum(-1) / 32)).round().astype(np.uint8)

    calibration = Calibration(K, distortion, fisheye=lens == "fisheye")
    view = PinholeView.of(calibration, 640, 480, longest_side, spot > 100 if focused else None)
    moments = cv2.moments(view.picture(spot))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert centre == pytest.approx(project(point, view.K).ravel(), abs=0.15)
    assert max(view.size) <= longest_side and (view.scale == 1) == (focused or longest_side == 2000)


def test_a_small_plain_photo_passes_unchanged():
    image = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    view = PinholeView.of(Calibration(K), 640, 480, 1280)
    assert np.array_equal(view.picture(image), image) and np.array_equal(view.K, K)
