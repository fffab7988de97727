"""Video files, folders of frames and cameras."""

import threading
from contextlib import closing
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from bop_eval.track.frames import SourceOptions
from bop_eval.track.sources import open_source
from PIL import Image
from recordings import CAMERA, HEIGHT, WIDTH, PretendCamera, bag, has_its_colours, number_on, numbered, write_video

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.lens import Calibration

CLIP = [numbered(number) for number in range(20)]


def read(video, **options):
    source = open_source(str(video), SourceOptions(**{"calibration": CAMERA} | options))
    return source, list(source.frames())


def numbers_on(frames):
    return [number_on(frame.shot.rgb) for frame in frames]


def write_frames(folder, names):
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(names):
        Image.fromarray(numbered(number)).save(folder / name)
    return folder


def write_depths(folder, names):
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(names):
        Image.fromarray(np.full((HEIGHT, WIDTH), 500 + number, np.uint16)).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.avi", "mjpeg"),
        ("a.avi", "libx264"),
        ("a.webm", "libvpx"),
        ("a.ts", "libx264"),
    ],
)
def test_a_video_gives_its_frames_in_order_with_their_times(tmp_path, name, codec):
    source, frames = read(write_video(tmp_path / name, CLIP, codec=codec))
    assert numbers_on(frames) == [frame.number for frame in frames] == list(range(20))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 25, abs=1e-3)
    assert has_its_colours(frames[5].shot.rgb) and source.fault is None


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_comes_first_and_lasts_longer_changes_nothing(tmp_path, name):
    source, frames = read(write_video(tmp_path / name, CLIP, sound_seconds=3))
    assert numbers_on(frames) == list(range(20)) and frames[0].time == 0 and source.fault is None


def test_a_name_is_never_taken_for_a_protocol_or_a_camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", CLIP).rename("concat:take 1 é%d.mp4")
    write_frames(tmp_path / "0", ["a.png"])
    assert len(read("concat:take 1 é%d.mp4")[1]) == 20 and len(read("0")[1]) == 1


def test_fps_replaces_the_times_of_a_video(tmp_path):
    _, frames = read(write_video(tmp_path / "a.mp4", CLIP), rate=5)
    assert frames[10].time == pytest.approx(2)


def test_a_phones_video_is_upright_unless_it_was_calibrated_as_stored(tmp_path):
    stored = [np.ascontiguousarray(np.rot90(rgb)) for rgb in CLIP[:4]]
    video = write_video(tmp_path / "a.mp4", stored, rotation=-90)
    _, frames = read(video)
    assert numbers_on(frames) == [0, 1, 2, 3] and has_its_colours(frames[0].shot.rgb)
    _, frames = read(video, calibration=replace(CAMERA, size=(HEIGHT, WIDTH)))
    assert number_on(np.rot90(frames[3].shot.rgb, -1)) == 3


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.mp4", "libx264", {"movflags": "faststart"}), ("a.mkv", "mjpeg", {}), ("a.avi", "mjpeg", {})],
)
def test_a_cut_off_video_gives_what_it_has_and_says_so(tmp_path, name, codec, options):
    noise = np.random.default_rng(0).integers(0, 255, (60, 20, WIDTH, 3), np.uint8)  # so that the frames fill the file
    pictures = [np.vstack([numbered(number)[:40], rows]) for number, rows in enumerate(noise)]
    video = write_video(tmp_path / name, pictures, codec=codec, options=options)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    source, frames = read(video)
    assert 15 < len(frames) < 40 and numbers_on(frames)[:15] == list(range(15))
    assert f"{name}: the video is cut off or damaged, and {len(frames)}" in source.fault


def test_what_is_no_video_is_refused(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", CLIP).read_bytes()
    files = {"empty.mp4": b"", "notes.txt": b"some words\n" * 200, "junk.mp4": b"\1" * 999, "cut.mp4": whole[:900]}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "folder").mkdir()
    for name, cause in {
        "missing.mp4": "No such file",
        "empty.mp4": "the file is empty",
        "notes.txt": "no video",
        "junk.mp4": "no video",
        "cut.mp4": "cut off",
        "folder": "holds no image",
    }.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read(tmp_path / name)


def test_a_calibration_for_another_size_is_refused(tmp_path):
    for video in (write_video(tmp_path / "a.mp4", CLIP), write_frames(tmp_path / "frames", ["0.png", "1.png"])):
        with pytest.raises(InputError, match=f"{video.name}.*is 80x60, but the calibration is for 640x480"):
            read(video, calibration=replace(CAMERA, size=(640, 480)))
        with pytest.raises(InputError, match="K is for another size"):
            read(video, calibration=Calibration(np.array([[600, 0, 320], [0, 600, 240], [0, 0, 1]])))


@pytest.mark.parametrize(
    "names",
    [
        ["1.png", "2.jpg", "10.PNG", "011.png"],
        ["Frame9.png", "frame10.png", "frame100.png"],
        ["take2_9.png", "take2_10.png", "take10_1.png"],
        ["9.75.png", "10.png", "10.25.png", "10.5.png"],
        ["a.png", "b.png", "c.png"],
    ],
)
def test_a_folders_frames_come_in_natural_order(tmp_path, names):
    folder = write_frames(tmp_path / "frames", names)
    for stray in ("._1.png", "Thumbs.db", "notes.txt"):
        (folder / stray).write_text("no frame")
    _, frames = read(folder)
    assert numbers_on(frames) == list(range(len(names)))
    assert frames[2].time == pytest.approx(2 / 30) and has_its_colours(frames[0].shot.rgb)


def test_two_series_in_one_folder_are_not_mixed(tmp_path):
    folder = write_frames(tmp_path / "frames", ["1-color.png", "1-depth.png", "2-color.png"])
    with pytest.raises(InputError, match=r"1-color\.png and 1-depth\.png .* two series"):
        read(folder)


@pytest.mark.parametrize("kind", ["folder", "one folder", "video"])
def test_each_frame_gets_its_own_depth(tmp_path, kind):
    video = write_frames(tmp_path / "rgb", [f"{number}.jpg" for number in range(12)])
    depth = write_depths(tmp_path / ("rgb" if kind == "one folder" else "depth"), [f"{n}.png" for n in range(12)])
    if kind == "video":
        video = write_video(tmp_path / "a.mp4", CLIP[:12])
    _, frames = read(video, depth=depth, depth_file_scale=2)
    assert numbers_on(frames) == list(range(12))
    assert [frame.shot.depth[0, 0] for frame in frames] == [2 * (500 + number) for number in range(12)]


def test_depth_for_another_number_of_frames_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has 2 depth files, but .* has 20 frames"):
        read(write_video(tmp_path / "a.mp4", CLIP), depth=write_depths(tmp_path / "depth", ["0.png", "1.png"]))


def test_one_bad_file_costs_only_itself(tmp_path):
    names = [f"{number}.png" for number in range(4)]
    rgb, depth = write_frames(tmp_path / "rgb", names), write_depths(tmp_path / "depth", names)
    (rgb / "1.png").write_bytes((rgb / "1.png").read_bytes()[:70])
    (depth / "2.png").unlink()
    source, frames = read(rgb, depth=depth)
    assert [(frame.number, frame.shot.depth is not None) for frame in frames] == [(0, True), (2, False), (3, True)]
    assert "1.png: the image is cut off" in source.fault and "the first of 2 faults" in source.fault


@pytest.mark.parametrize(("name", "rate"), [("a.mkv", None), ("a.avi", None), ("a.mp4", 25)])
def test_a_damaged_frame_of_a_video_leaves_a_gap_and_the_others_keep_their_depth(tmp_path, name, rate):
    video = write_video(tmp_path / name, CLIP[:6], codec="mjpeg")
    with av.open(video) as container:
        third = [bytes(packet) for packet in container.demux()][2]
    video.write_bytes(video.read_bytes().replace(third, bytes(len(third))))
    source, frames = read(video, depth=write_depths(tmp_path / "depth", [f"{n}.png" for n in range(6)]), rate=rate)
    assert [frame.number for frame in frames] == numbers_on(frames) == [0, 1, 3, 4, 5]
    assert [frame.shot.depth[0, 0] for frame in frames] == [500, 501, 503, 504, 505]
    assert frames[2].time == pytest.approx(3 / 25) and "damaged" in source.fault


@pytest.mark.parametrize("calibration", [CAMERA, replace(CAMERA, size=None)])
@pytest.mark.parametrize("kind", ["frames", "run.bag", "joined.mjpeg"])
def test_a_later_frame_of_another_size_costs_only_itself(tmp_path, kind, calibration):
    pictures, path = [CLIP[0], numbered(1, WIDTH + 4), CLIP[2]], tmp_path / kind
    if kind == "frames":
        Image.fromarray(pictures[1]).save(write_frames(path, ["0.png", "1.png", "2.png"]) / "1.png")
    elif kind == "run.bag":
        with bag(path) as writer:
            for number, rgb in enumerate(pictures):
                writer.image("/image", number / 10, rgb, "rgb8")
    else:
        path.write_bytes(b"".join(cv2.imencode(".jpg", rgb)[1].tobytes() for rgb in pictures))
    source, frames = read(path, calibration=calibration)
    assert [frame.number for frame in frames] == numbers_on(frames) == [0, 2]
    assert kind in source.fault and "84x60" in source.fault


def test_pictures_of_depth_are_refused_at_the_first_frame(tmp_path):
    rgb, depth = (write_frames(tmp_path / name, ["0.png", "1.png"]) for name in ("rgb", "depth"))
    with pytest.raises(InputError, match=r"0\.png: this is a picture of depth"):
        read(rgb, depth=depth)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"calibration": None}, "give --camera"),
        ({"topics": ("/image",)}, "--topic is for ROS bags"),
        ({"depth_scale": 2}, "without --depth"),
    ],
)
def test_options_that_do_not_suit_the_source_are_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read(write_frames(tmp_path / "rgb", ["0.png"]), **options)


def test_a_camera_drops_the_frames_that_come_while_one_is_worked_on(monkeypatch):
    working, delivered, finished = (threading.Event() for _ in range(3))

    def pictures():
        yield CLIP[0]
        working.wait(10)
        yield from CLIP[1:6]
        delivered.set()
        finished.wait(10)

    camera = PretendCamera(pictures())
    monkeypatch.setattr(cv2, "VideoCapture", {2: camera}.get)
    source = open_source("2", SourceOptions(CAMERA))
    with closing(source.frames()) as frames:
        first = next(frames)
        working.set()
        delivered.wait(10)
        second = next(frames)
        finished.set()
        assert next(frames, None) is None
    assert [first.number, second.number] == numbers_on([first, second]) == [0, 5] and second.time > first.time
    assert has_its_colours(first.shot.rgb) and source.fault == "camera 2 gives no more frames"
    assert camera.released and camera.settings == {cv2.CAP_PROP_FRAME_WIDTH: WIDTH, cv2.CAP_PROP_FRAME_HEIGHT: HEIGHT}


def test_a_camera_that_is_not_there_is_refused(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: PretendCamera([], opens=False))
    with pytest.raises(InputError, match="camera 7 cannot be opened"):
        read("7")
