"""ROS 1 and ROS 2 bags."""

import struct

import cv2
import numpy as np
import pytest
from bop_eval.track.frames import SourceOptions
from bop_eval.track.sources import open_source
from recordings import CAMERA, EPOCH, HEIGHT, WIDTH, K, bag, has_its_colours, number_on, numbered

from zs6d_bop.errors import InputError

COLOUR, INFO, DEPTH = "/camera/color/image_raw", "/camera/color/camera_info", "/camera/aligned_depth/image_raw"
RGB = numbered(3)
BGR = RGB[..., ::-1]
MILLIMETRES = np.linspace(400, 900, HEIGHT * WIDTH).reshape(HEIGHT, WIDTH).astype(np.uint16)
MILLIMETRES[:5] = 0


def read(path, **options):
    source = open_source(str(path), SourceOptions(**options))
    return source, list(source.frames())


def flat(millimetres):
    return np.full((HEIGHT, WIDTH), millimetres, np.uint16)


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def record(path, storage="sqlite3"):
    with bag(path, storage) as writer:
        writer.info(INFO, D=(0.1, -0.2, 0.001, 0.002, 0.03))
        for number in range(6):
            writer.image(COLOUR, number / 10, numbered(number), "rgb8")
            writer.image(DEPTH, number / 10, flat(500 + number), "16UC1")
    return path


@pytest.mark.parametrize(
    ("name", "storage", "inside"),
    [
        ("run.bag", None, ""),
        ("run", "sqlite3", ""),
        ("run", "sqlite3", "run.db3"),
        ("run", "mcap", "metadata.yaml"),
        ("run", "mcap", "run.mcap"),
    ],
)
def test_a_bag_brings_colour_depth_times_and_its_calibration(tmp_path, name, storage, inside):
    source, frames = read(record(tmp_path / name, storage) / inside)
    assert [(number_on(frame.shot.rgb), frame.shot.depth[9, 9]) for frame in frames] == [(n, 500 + n) for n in range(6)]
    assert [frame.time - EPOCH for frame in frames] == pytest.approx(np.arange(6) / 10, abs=1e-6)
    calibration = frames[0].shot.calibration
    assert (calibration.K == K).all() and calibration.distortion.tolist() == [0.1, -0.2, 0.001, 0.002, 0.03]
    assert (source.length, source.fault) == (6, None) and source.rate == pytest.approx(10)


def mosaic(pattern):
    """ROS names a Bayer pattern by its first 2x2 pixels, row by row."""
    pixels = np.empty((HEIGHT, WIDTH), np.uint8)
    for place, letter in enumerate(pattern):
        pixels[place // 2 :: 2, place % 2 :: 2] = RGB[place // 2 :: 2, place % 2 :: 2, "rgb".index(letter)]
    return pixels


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", BGR),
        ("8UC3", BGR),
        ("rgba8", cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA)),
        ("bgra8", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA)),
        ("bgr16", (BGR.astype(np.uint16) * 256).astype(">u2")),
        ("yuv422", cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY)),
        ("yuv422_yuy2", cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2)),
        *((f"bayer_{pattern}8", mosaic(pattern)) for pattern in ("rggb", "bggr", "gbrg", "grbg")),
        ("jpeg", encoded(".jpg", BGR)),
        ("rgb8; jpeg compressed bgr8", encoded(".jpg", BGR)),
        ("rgb8; png compressed rgb8", encoded(".png", RGB)),
        ("bayer_rggb8; png compressed ", encoded(".png", mosaic("rggb"))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_encoding_gives_the_same_colours(tmp_path, encoding, pixels):
    with bag(tmp_path / "run.bag") as writer:
        if isinstance(pixels, bytes):
            writer.compressed(f"{COLOUR}/compressed", 0, pixels, encoding)
        else:
            writer.image(COLOUR, 0, pixels, encoding, padding=6)
    _, (frame,) = read(tmp_path / "run.bag", calibration=CAMERA)
    assert has_its_colours(frame.shot.rgb) and number_on(frame.shot.rgb) == 3


def inverse_depth():
    """As compressed_depth_image_transport stores floats, with its default range of 10 m and its accuracy at 100 m."""
    a = 100.0 * 101
    b = 1 - a / 10
    values = np.where(MILLIMETRES > 0, a / (MILLIMETRES.clip(1) / 1000) + b, 0).round().astype(np.uint16)
    return struct.pack("<iff", 0, a, b) + encoded(".png", values)


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("16UC1", MILLIMETRES.astype(">u2")),
        ("mono16", MILLIMETRES),
        ("32FC1", np.where(MILLIMETRES > 0, MILLIMETRES / 1000, np.nan).astype(np.float32)),
        ("16UC1; compressedDepth png", bytes(12) + encoded(".png", MILLIMETRES)),
        ("32FC1; compressedDepth", inverse_depth()),
        ("16UC1; png compressed ", encoded(".png", MILLIMETRES)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_encoding_gives_the_same_depth(tmp_path, encoding, pixels):
    with bag(tmp_path / "run.bag") as writer:
        writer.image(COLOUR, 0, RGB, "rgb8")
        if isinstance(pixels, bytes):
            writer.compressed(f"{DEPTH}/compressedDepth", 0, pixels, encoding)
        else:
            writer.image(DEPTH, 0, pixels, encoding)
    _, (frame,) = read(tmp_path / "run.bag", calibration=CAMERA)
    assert frame.shot.depth == pytest.approx(MILLIMETRES, abs=0.1)


def test_depth_can_be_rescaled_or_left_aside(tmp_path):
    path = record(tmp_path / "run.bag")
    assert read(path, depth_scale=0.25)[1][0].shot.depth[0, 0] == 125
    assert read(path, no_depth=True)[1][0].shot.depth is None


def test_depth_goes_by_its_stamp_however_late_it_was_recorded(tmp_path):
    with bag(tmp_path / "run") as writer:
        for number in range(8):
            writer.image(COLOUR, number / 30, numbered(number), "rgb8")
            if number != 4:
                writer.image(DEPTH, number / 30 + (-1) ** number * 0.005, flat(500 + number), "16UC1", late=0.02)
    _, frames = read(tmp_path / "run", calibration=CAMERA)
    depths = [None if frame.shot.depth is None else frame.shot.depth[0, 0] for frame in frames]
    assert depths == [500, 501, 502, 503, None, 505, 506, 507]


def test_depth_on_another_clock_is_reported(tmp_path):
    with bag(tmp_path / "run.bag") as writer:
        writer.image(COLOUR, 0, RGB, "rgb8")
        writer.image(DEPTH, 37, MILLIMETRES, "16UC1")
    source, (frame,) = read(tmp_path / "run.bag", calibration=CAMERA)
    assert frame.shot.depth is None and f"no depth on {DEPTH} is stamped within" in source.fault


@pytest.fixture
def two_cameras(tmp_path):
    with bag(tmp_path / "run.bag") as writer:
        for number, side in enumerate(("left", "right")):
            writer.info(f"/{side}/color/camera_info", K + np.diag([number / 2, 0, 0]), frame=side)
            writer.image(f"/{side}/color/image_raw", 0, numbered(number), "rgb8", side)
            writer.info(f"/{side}/depth/camera_info", K * [[0.7], [0.7], [1]], frame=f"{side}_depth")
            writer.image(f"/{side}/depth/image_rect_raw", 0, flat(900), "16UC1", f"{side}_depth")
        writer.image("/right/aligned_depth_to_color/image_raw", 0, flat(500), "16UC1", "right")
    return tmp_path / "run.bag"


def test_several_cameras_are_listed(two_cameras):
    with pytest.raises(InputError, match="colour: /left/color/image_raw, /right/color/image_raw; choose one with --t"):
        read(two_cameras)
    with pytest.raises(InputError, match=r"no images or camera_info on /middle, only on /left/color/camera_info, "):
        read(two_cameras, topics=("/middle",))


def test_the_colour_topic_settles_the_others(two_cameras):
    _, (frame,) = read(two_cameras, topics=("right/color/image_raw",))
    assert (number_on(frame.shot.rgb), frame.shot.calibration.K[0, 0], frame.shot.depth[0, 0]) == (1, 100.5, 500)


def test_depth_of_another_camera_is_never_used(two_cameras):
    source, (frame,) = read(two_cameras, topics=("/left/color/image_raw",))
    assert frame.shot.depth is None and any("/left/depth/image_rect_raw is left aside" in n for n in source.notes)
    with pytest.raises(InputError, match="/left/depth/image_rect_raw is not registered"):
        read(two_cameras, topics=("/left/color/image_raw", "/left/depth/image_rect_raw"))


def test_several_depths_are_listed(tmp_path):
    with bag(tmp_path / "run.bag") as writer:
        writer.image(COLOUR, 0, RGB, "rgb8")
        writer.image("/depth/raw", 0, flat(500), "16UC1")
        writer.image("/depth/filtered", 0, flat(600), "16UC1")
    with pytest.raises(InputError, match="could be the depth: /depth/filtered, /depth/raw"):
        read(tmp_path / "run.bag", calibration=CAMERA)
    assert read(tmp_path / "run.bag", calibration=CAMERA, topics=("/depth/raw",))[1][0].shot.depth[0, 0] == 500


def test_a_rectified_image_has_the_intrinsics_of_p_and_a_raw_one_its_lens(tmp_path):
    P = K + np.diag([-9, -9, 0])
    with bag(tmp_path / "run") as writer:
        writer.info("/camera/camera_info", K, (0.1, 0.02, 0.03, 0.04), P, "equidistant")
        writer.image("/camera/image_raw", 0, RGB, "rgb8")
        writer.image("/camera/image_rect_color", 0, RGB, "rgb8")
    raw, rectified = (read(tmp_path / "run", topics=(f"/camera/image_{name}",))[0] for name in ("raw", "rect_color"))
    assert raw.calibration.fisheye and (raw.calibration.K == K).all()
    assert not rectified.calibration.distorted and (rectified.calibration.K == P).all()


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (None, f"no camera_info for {COLOUR}; give --camera"),
        ({"K": np.zeros((3, 3))}, "not calibrated when it was recorded; give --camera"),
        ({"size": (640, 480)}, f"{COLOUR}: the image is 80x60, but the calibration is for 640x480"),
    ],
)
def test_a_bag_without_a_usable_calibration_needs_a_camera(tmp_path, info, cause):
    with bag(tmp_path / "run.bag") as writer:
        writer.image(COLOUR, 0, RGB, "rgb8")
        if info:
            writer.info(INFO, **info)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "run.bag")
    assert len(read(tmp_path / "run.bag", calibration=CAMERA)[1]) == 1


def test_a_bad_message_costs_only_its_frame(tmp_path):
    with bag(tmp_path / "run.bag") as writer:
        for number in range(3):
            writer.compressed(COLOUR, number, encoded(".png", numbered(number))[: 60 if number == 1 else None], "png")
    source, frames = read(tmp_path / "run.bag", calibration=CAMERA)
    assert [frame.number for frame in frames] == [0, 2] and "frame 1: the image is cut off" in source.fault


@pytest.mark.parametrize(("name", "storage"), [("run.bag", None), ("run", "sqlite3"), ("run", "mcap")])
def test_a_cut_off_bag_is_refused_with_its_remedy(tmp_path, name, storage):
    path = record(tmp_path / name, storage)
    file = path if path.is_file() else next(path.glob("run.*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match=r"run.*cut off, damaged or not a ROS bag.*recover"):
        read(path)


def test_a_bag_without_images_is_refused(tmp_path):
    with bag(tmp_path / "run.bag") as writer:
        writer.info(INFO)
    with pytest.raises(InputError, match=f"run.bag: it has no colour images, only {INFO}"):
        read(tmp_path / "run.bag")
