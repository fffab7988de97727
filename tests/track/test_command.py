"""`zs6d track`, around a tracker that reads each frame's number off its pixels."""

import errno
import gc
import json
import shutil
import time
from contextlib import AbstractContextManager
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
import trimesh
from bop_eval.cli.main import main
from bop_eval.track import movie, recorder
from bop_eval.track.frames import Frame
from PIL import Image
from recordings import EPOCH, PretendCamera, bag, has_its_colours, number_on, numbered, played, write_video

from zs6d_bop.errors import InputError
from zs6d_bop.estimator import Estimator
from zs6d_bop.io.files import claimed
from zs6d_bop.records import Pose

SIZE = 160, 120
CAMERA = "200,200,79.5,59.5"
CLIP = [numbered(number, *SIZE) for number in range(12)]
LOST = 5


@pytest.fixture
def tracking(monkeypatch):
    """The brick is as many mm to the right as the frame's number, but is lost in one frame."""
    seen = SimpleNamespace(options=None, depths=[], times=[], before=lambda number: None)

    class Tracker(AbstractContextManager):
        def __init__(self, K, **options):
            seen.options = options

        def __call__(self, shot, time):
            seen.before(number := number_on(shot.rgb))
            seen.depths.append(shot.depth)
            seen.times.append(time)
            return [] if number == LOST else [Pose("brick", np.eye(3), np.array([number, 0.0, 300]), 0.9, id=1)]

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(Estimator, "tracker", Tracker)
    monkeypatch.setattr(Estimator, "onboard", lambda *_, **__: None)
    return seen


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my things, é=1 %d"
    folder.mkdir()
    trimesh.creation.box([0.05, 0.03, 0.01]).export(folder / "brick.stl")
    write_video(folder / "clip.mp4", CLIP)
    return folder


def command(folder, *more):
    """The options in `more` take the place of the usual ones, and None leaves one out."""
    options = {"--mesh": folder / "brick.stl", "--units": "m", "--video": folder / "clip.mp4", "--camera": CAMERA}
    options |= {"--out": folder / "out"} | dict(zip(more[::2], more[1::2]))
    words = [str(word) for option, value in options.items() if value is not None for word in (option, value)]
    return ["track", *words, *more[len(more) // 2 * 2 :]]


def lines(out):
    return [json.loads(line) for line in (out / "track.jsonl").read_text().splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def raising(error, at):
    def before(number):
        if number == at:
            raise error

    return before


def test_every_frame_gets_a_line_and_a_picture(tracking, folder, zs6d):
    printed = zs6d(*command(folder, "--count", 1))
    assert "brick: a pose in 11 of 12 frames" in printed and "frames a second" in printed
    track = lines(folder / "out")
    assert [list(line) for line in track] == [["frame", "time", "poses"]] * 12
    assert [(line["frame"], round(line["time"] * 25, 3)) for line in track] == [(n, n) for n in range(12)]
    assert track[LOST]["poses"] == [] and tracking.options["count"] == 1 and not tracking.options["live"]
    (pose,) = track[7]["poses"]
    assert (pose["object"], pose["id"], pose["t"], pose["position"]) == ("brick", 1, [7, 0, 300], [0.007, 0, 0.3])

    pictures = played(folder / "out/overlay.mp4")
    assert [number_on(picture) for picture in pictures] == list(range(12)) and has_its_colours(pictures[LOST])
    drawn_on = [abs(picture[45:75].astype(int) - frame[45:75]).mean() > 6 for picture, frame in zip(pictures, CLIP)]
    assert drawn_on == [number != LOST for number in range(12)]


def test_the_overlay_is_a_plain_mp4_at_the_speed_of_the_source(tracking, folder, zs6d):
    (folder / "frames").mkdir()
    for number in range(4):
        Image.fromarray(numbered(number, 161, 121)).save(folder / f"frames/{number}.png")  # H.264 takes no odd size
    zs6d(*command(folder, "--video", folder / "frames", "--fps", 2))
    with av.open(folder / "out/overlay.mp4") as container:
        (stream,) = container.streams
        assert (stream.name, stream.cctx.pix_fmt, stream.cctx.width, stream.frames) == ("h264", "yuv420p", 162, 4)
        assert [frame.time for frame in container.decode(stream)] == [0, 0.5, 1, 1.5]
        assert container.duration == 2 * av.time_base


def test_ctrl_c_keeps_the_frames_that_were_done(tracking, folder, zs6d, capsys):
    tracking.before = raising(KeyboardInterrupt, at=8)
    assert main(command(folder)) == 130 and "interrupted" in capsys.readouterr().err
    assert len(lines(folder / "out")) == len(played(folder / "out/overlay.mp4")) == 8
    tracking.before = lambda number: None
    zs6d(*command(folder))
    assert len(lines(folder / "out")) == 12


def test_what_a_killed_command_leaves_opens_and_may_be_replaced(tracking, folder, zs6d):
    def copy_the_folder(number):
        if number == 11:
            deadline = time.monotonic() + 60
            while len(lines(folder / "out")) < 11 and time.monotonic() < deadline:
                time.sleep(0.01)
            shutil.copytree(folder / "out", folder / "killed")

    tracking.before = copy_the_folder
    zs6d(*command(folder, "--fps", 3))
    assert len(lines(folder / "killed")) == 11 and len(played(folder / "killed/overlay.mp4")) >= 6
    tracking.before = lambda number: None
    zs6d(*command(folder, "--fps", 3, "--out", folder / "killed"))
    assert len(lines(folder / "killed")) == len(played(folder / "killed/overlay.mp4")) == 12


def test_a_cut_off_video_keeps_its_frames_and_fails(tracking, folder, zs6d):
    video = write_video(folder / "cut.avi", CLIP * 2, codec="mjpeg")
    video.write_bytes(video.read_bytes()[:-4000])
    assert "cut.avi: the video is cut off" in zs6d(*command(folder, "--video", video), fails=True)
    assert 8 < len(lines(folder / "out")) == len(played(folder / "out/overlay.mp4")) < 24


def test_a_full_disk_gets_one_line_and_leaves_whole_lines(tracking, folder, zs6d, monkeypatch):
    add = movie.Movie.add

    def fill_up(self, rgb, seconds):
        if seconds > 0.1:
            raise OSError(errno.ENOSPC, "No space left on device")
        add(self, rgb, seconds)

    monkeypatch.setattr(movie.Movie, "add", fill_up)
    assert "overlay.mp4: No space left" in zs6d(*command(folder), fails=True)
    assert len(lines(folder / "out")) == 4 and len(played(folder / "out/overlay.mp4")) == 3


def test_frames_do_not_pile_up_behind_a_slow_disk(tracking, folder, zs6d, monkeypatch):
    add, alive = movie.Movie.add, []
    monkeypatch.setattr(movie.Movie, "add", lambda *arguments: (time.sleep(0.02), add(*arguments)))
    write_video(folder / "clip.mp4", CLIP[:1] * 39 + CLIP[1:2])
    tracking.before = lambda last: last and alive.extend(thing for thing in gc.get_objects() if type(thing) is Frame)
    zs6d(*command(folder))
    assert 0 < len(alive) <= recorder.MOST_WAITING + 4


def test_a_bag_needs_no_camera_and_brings_its_depth(tracking, folder, zs6d):
    with bag(folder / "run.bag") as writer:
        writer.info("/camera/camera_info")
        for number in range(3):
            writer.image("/camera/colour", number, numbered(number), "rgb8")
            writer.image("/camera/grey", number, numbered(number)[..., 0], "mono8")
            writer.image("/camera/depth", number, np.full((60, 80), 0.3, np.float32), "32FC1")
    words = command(folder, "--video", folder / "run.bag", "--camera", None)
    assert "/camera/colour, /camera/grey; choose one with --topic" in zs6d(*words, fails=True)
    assert "/camera/depth" in zs6d(*words, "--topic", "/camera/colour", "seed=1")
    assert [line["time"] - EPOCH for line in lines(folder / "out")] == [0, 1, 2]
    assert [depth[0, 0] for depth in tracking.depths] == pytest.approx([300] * 3)


def test_a_clock_that_jumps_stops_neither_the_tracker_nor_the_overlay(tracking, folder, zs6d):
    stamps = [0, 0.1, 0.1, -500, -499.9, 1e8]
    with bag(folder / "run.bag") as writer:
        writer.info("/camera_info")
        for number, stamp in enumerate(stamps):
            writer.image("/image", stamp, numbered(number), "rgb8", late=number / 10 - stamp)
    zs6d(*command(folder, "--video", folder / "run.bag", "--camera", None))
    assert [line["time"] - EPOCH for line in lines(folder / "out")] == pytest.approx(stamps, abs=1e-6)
    assert tracking.times[:5] == pytest.approx(np.arange(5) / 10, abs=1e-5)
    with av.open(folder / "out/overlay.mp4") as container:
        assert container.duration / av.time_base == pytest.approx(0.6, abs=0.01)


def test_the_camera_files_depth_scale_holds_unless_one_is_given(tracking, folder, zs6d):
    (folder / "depth").mkdir()
    for number in range(12):
        np.save(folder / f"depth/{number}.npy", np.full(SIZE[::-1], 3000, np.uint16))
    (folder / "camera.json").write_text('{"fx": 200, "fy": 200, "cx": 79.5, "cy": 59.5, "depth_scale": 0.1}')
    words = command(folder, "--camera", folder / "camera.json", "--depth", folder / "depth", "--overwrite")
    zs6d(*words)
    zs6d(*words, "--depth-scale", 0.125)
    assert [depth[0, 0] for depth in tracking.depths] == pytest.approx([300] * 12 + [375] * 12)


def test_a_camera_is_tracked_live_and_its_recording_is_never_replaced_unasked(tracking, folder, zs6d, monkeypatch):
    def pictures():
        while len(tracking.depths) < 3:
            time.sleep(0.01)
            yield CLIP[1]

    monkeypatch.setattr(cv2, "VideoCapture", lambda index: PretendCamera(pictures()))
    assert "camera 0 gives no more frames" in zs6d(*command(folder, "--video", 0), fails=True)
    track = lines(folder / "out")
    assert tracking.options["live"] and track[0]["frame"] == 0 and abs(track[2]["time"] - time.time()) < 60
    tracking.depths.clear()
    assert "--overwrite" in zs6d(*command(folder, "--video", 0), fails=True) and lines(folder / "out") == track


def test_start_poses_are_those_of_the_first_frame(tracking, folder, zs6d):
    (folder / "frames").mkdir()
    for number in (9, 10):
        Image.fromarray(CLIP[number]).save(folder / f"frames/{number}.png")
    poses = [{"image": f"{n}.png", "object": "brick", "R": np.eye(3).tolist(), "t": [n, 0, 300]} for n in (10, 9)]
    (folder / "poses.json").write_text(json.dumps(poses))
    assert "keep only those of the first" in zs6d(*command(folder, "--start", folder / "poses.json"), fails=True)
    zs6d(*command(folder, "--start", folder / "poses.json", "--video", folder / "frames"))
    assert [pose.t[0] for pose in tracking.options["start"]] == [9]


def test_a_start_in_metres_is_refused_by_its_file(tracking, folder, zs6d):
    (folder / "poses.json").write_text(json.dumps({"R": np.eye(3).tolist(), "t": [0, 0, 0.3]}))
    assert "poses.json: pose 1: t is only" in zs6d(*command(folder, "--start", folder / "poses.json"), fails=True)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (("--video", "missing.mp4"), "missing.mp4: No such file"),
        (("--camera", "600,600,320,240"), "the image is 160x120, but K is for another size"),
        (("--camera", None), "give --camera"),
        (("--fps", "nan"), "--fps must be"),
        (("--units", "mm"), "Give the right --units"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(tracking, folder, zs6d, more, cause):
    assert cause in zs6d(*command(folder, *more), fails=True) and not (folder / "out").exists()


@pytest.mark.parametrize("name", ["track.jsonl", "overlay.mp4", "symmetries.json", "inputs.json"])
@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_users_file_is_never_replaced(tracking, folder, zs6d, name, earlier_run):
    if earlier_run:
        zs6d(*command(folder))
    (folder / "out").mkdir(exist_ok=True)
    with (folder / "out" / name).open("a") as file:
        file.write("mine")
    before = contents(folder)
    assert name in zs6d(*command(folder, "--overwrite"), fails=True) and contents(folder) == before


def test_another_run_needs_overwrite_and_spares_other_files(tracking, folder, zs6d):
    zs6d(*command(folder))
    (folder / "out/notes.txt").write_text("mine")
    write_video(folder / "clip.mp4", CLIP[:3])
    before = contents(folder)
    assert "a different run" in zs6d(*command(folder), fails=True)
    assert "is an input" in zs6d(*command(folder, "--video", folder / "out/overlay.mp4", "--overwrite"), fails=True)
    with claimed(folder / "out"):
        assert "another run is writing" in zs6d(*command(folder, "--overwrite"), fails=True)
    tracking.before = raising(InputError("refused"), at=0)
    zs6d(*command(folder, "--overwrite"), fails=True)
    assert contents(folder) == before

    tracking.before = lambda number: None
    (folder / "out/.zs6d-track.json").unlink()  # as when the folder was copied without its hidden files
    zs6d(*command(folder, "--overwrite"))
    assert len(lines(folder / "out")) == 3 and (folder / "out/notes.txt").read_text() == "mine"
