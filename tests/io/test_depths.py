"""Depth files as sensors and people save them, and depth on its way through the photo's turning and undistorting."""

import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.camera import project, rays
from zs6d_bop.geometry.lens import Calibration
from zs6d_bop.io.cameras import read_camera, read_depth_scale
from zs6d_bop.io.depths import read_depth
from zs6d_bop.io.framing import framed
from zs6d_bop.io.shots import load_shot

K = np.array([[60.0, 0, 31.5], [0, 60, 23.5], [0, 0, 1]])
DEPTH = (500 + np.arange(48 * 64).reshape(48, 64)).astype(np.uint16)
DEPTH[0, :4] = 0
RGB = np.zeros((48, 64, 3), np.uint8)


def encoded(values, suffix):
    if suffix != ".npy":
        return cv2.imencode(suffix, values)[1].tobytes()
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def in_metres(dtype):
    metres = (DEPTH / 1000).astype(dtype)
    metres[0, :4] = np.nan, np.inf, -np.inf, -1
    return metres


def big_endian_tiff():
    file = io.BytesIO()
    Image.frombytes("I;16B", (64, 48), DEPTH.astype(">u2").tobytes()).save(file, "TIFF")
    return file.getvalue()


FILES = {
    "png": (encoded(DEPTH, ".png"), None),
    "tenths": (encoded(DEPTH * 10, ".png"), 0.1),
    "saturated": (encoded(np.where(DEPTH, DEPTH, 65535), ".png"), None),
    "three equal channels": (encoded(np.dstack([DEPTH] * 3), ".png"), None),
    "tiff": (encoded(DEPTH, ".tif"), None),
    "big-endian tiff": (big_endian_tiff(), None),
    "pgm": (encoded(DEPTH, ".pgm"), None),
    "saturated pgm": (encoded(np.where(DEPTH, DEPTH, 65535), ".pgm"), None),
    "pgm of 12 bits": (b"P5 64 48 4095\n" + DEPTH.astype(">u2").tobytes(), None),
    "pgm as text": (b"P2 64 48 4095\n" + " ".join(map(str, DEPTH.flat)).encode() + b"\n", None),
    "float32 tiff": (encoded(in_metres(np.float32), ".tif"), 1000),
    "float64 tiff": (encoded(in_metres(np.float64), ".tif"), 1000),
    "npy": (encoded(DEPTH.astype(np.int64), ".npy"), None),
    "npy by columns": (encoded(np.asfortranarray(in_metres(np.float32))[..., None], ".npy"), 1000),
}
EIGHT_BITS = (DEPTH // 16).astype(np.uint8)
REFUSED = {
    "8-bit picture": [
        encoded(EIGHT_BITS, ".png"),
        encoded(EIGHT_BITS, ".jpg"),
        encoded(EIGHT_BITS * np.uint16(257), ".png"),
    ],
    "false colours": [encoded(cv2.applyColorMap(EIGHT_BITS, cv2.COLORMAP_JET), ".png")],
    "--depth-scale 1000 for metres": [FILES["float32 tiff"][0], FILES["npy by columns"][0]],
    "point cloud": [encoded(np.random.default_rng(0).random((48, 64, 3)), ".npy")],
    "negative": [encoded(-DEPTH.astype(int), ".npy")],
    "pickle": [encoded(np.array([{}]), ".npy")],
    "cut off": [FILES["npy"][0][:-8], FILES["png"][0][:100]],
    r"shape \(height, width\)": [encoded(np.stack([DEPTH] * 2), ".npy")],
}


@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_same_millimetres(tmp_path, form):
    data, scale = FILES[form]
    (tmp_path / "depth").write_bytes(data)
    depth = read_depth(tmp_path / "depth", scale)
    assert depth.dtype == np.float32 and depth == pytest.approx(DEPTH, abs=0.001)


@pytest.mark.parametrize("cause", REFUSED)
def test_what_holds_no_distances_is_refused_by_name(tmp_path, cause):
    for data in REFUSED[cause]:
        (tmp_path / "d.png").write_bytes(data)
        with pytest.raises(InputError, match=f"d.png: .*{cause}"):
            read_depth(tmp_path / "d.png")


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("form", FILES)
def test_a_damaged_header_gives_depth_or_one_line(tmp_path, form):
    random = np.random.default_rng(0)
    for _ in range(30):
        data = np.frombuffer(FILES[form][0], np.uint8).copy()
        data[random.integers(-150, 100, 2)] = random.integers(0, 256, 2)
        (tmp_path / "depth").write_bytes(data)
        try:
            depth = read_depth(tmp_path / "depth", 1)
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert depth.ndim == 2 and np.isfinite(depth).all() and depth.min() >= 0


def test_the_cameras_scale_is_for_files_and_an_array_is_in_mm(tmp_path):
    camera, file = tmp_path / "scene_camera.json", tmp_path / "depth.png"
    camera.write_text(json.dumps({"0": {"cam_K": K.ravel().tolist(), "depth_scale": 0.1}}))
    file.write_bytes(FILES["tenths"][0])
    assert load_shot(RGB, camera, depth=file).depth == pytest.approx(DEPTH, abs=0.001)
    assert load_shot(RGB, camera, depth=file, depth_scale=1).depth == pytest.approx(DEPTH * 10)
    assert load_shot(RGB, camera, depth=DEPTH.astype(float)).depth == pytest.approx(DEPTH)
    assert read_depth_scale("60,60,32,24") is None

    camera.write_text(json.dumps({name: {"cam_K": K.ravel().tolist(), "depth_scale": name} for name in (0, 1)}))
    assert np.array_equal(read_camera(camera).K, K) and read_depth_scale(f"{camera}#1") == 1
    with pytest.raises(InputError, match="above 0"):
        read_depth_scale(f"{camera}#0")


def test_another_aspect_ratio_is_refused():
    with pytest.raises(InputError, match="the depth is 64x36, but the image is 64x48"):
        load_shot(RGB, K, depth=DEPTH[:36])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("saved", ["as stored", "with the tag", "upright"])
def test_depth_and_the_box_turn_with_the_photo(tmp_path, orientation, saved):
    exif, stored = Image.Exif(), np.zeros((48, 64), np.uint8)
    exif[0x0112], stored[5:15, 40:60] = orientation, 255
    Image.fromarray(stored).save(tmp_path / "photo.png", exif=exif)
    with Image.open(tmp_path / "photo.png") as photo:
        upright = np.array(ImageOps.exif_transpose(photo))
    values = upright if saved == "upright" and orientation > 4 else stored
    Image.fromarray(values + np.uint16(500)).save(tmp_path / "depth.png", exif=exif if saved == "with the tag" else b"")
    x, y, width, height = cv2.boundingRect(upright)
    for camera in [K, "60,60,23.5,31.5"][: 1 + (orientation > 4)]:
        shot = load_shot(
            tmp_path / "photo.png", camera, depth=tmp_path / "depth.png", box=(x, y, x + width, y + height)
        )
        assert np.array_equal(shot.depth - 500, shot.rgb[..., 0])
        x0, y0, x1, y1 = shot.box
        assert shot.rgb[y0:y1, x0:x1].all() and (x1 - x0) * (y1 - y0) == 200


def disc_before_a_slope(directions):
    """The depth along (..., 3) directions with z = 1."""
    on_disc = np.hypot(directions[..., 0] - 0.2, directions[..., 1] + 0.1) < 0.15
    return np.where(on_disc, 400, 900 / (1 - 0.5 * directions[..., 0]))


@pytest.mark.parametrize("distortion", [None, [-0.25, 0.08, 0.001, -0.002, 0]])
@pytest.mark.parametrize(("resolution", "longest_side"), [(1, 1280), (1, 250), (0.25, 1280), (2, 1280)])
@pytest.mark.parametrize("box", [None, (350, 100, 560, 290)])
def test_depth_stays_on_its_rays_and_mixes_no_surfaces(distortion, resolution, longest_side, box):
    lens = Calibration(np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]]), np.array(distortion or []))
    rows, columns = np.indices((round(480 * resolution), round(640 * resolution)))
    pixels = (np.dstack([columns, rows]).reshape(-1, 2) + 0.5) / resolution - 0.5
    depth = disc_before_a_slope(rays(lens.undistorted(pixels), lens.K)).reshape(rows.shape)
    photo, _ = framed(load_shot(np.zeros((480, 640), np.uint8), lens, depth=depth, box=box), longest_side)

    assert photo.depth.shape == photo.rgb.shape[:2]
    assert not ((photo.depth > 0) & (photo.depth < 650) & (abs(photo.depth - 400) > 0.01)).any()
    truth = disc_before_a_slope(rays(np.dstack(np.indices(photo.depth.shape)[::-1]).astype(float), photo.K))
    errors = abs(photo.depth - truth)[photo.depth > 0]
    assert np.mean(errors > 100) < 0.006 / min(resolution, 1) and np.median(errors[truth[photo.depth > 0] > 400]) < 0.3
    if box:
        corner = project(rays(lens.undistorted(np.array([[559.5, 99.5]])), lens.K), photo.K)[0] + 0.5
        assert corner == pytest.approx([photo.box[2], photo.box[1]], abs=0.01) and 0.4 < photo.extent < 0.5
