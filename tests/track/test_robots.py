"""The examples of docs/robots.md, as they stand there. Only the search is a script; the tracker is the real one."""

import re
import shlex
import time
from itertools import cycle

import cv2
import numpy as np
import pytest
import trimesh
from harness_tools import REPOSITORY
from recordings import EPOCH, PretendCamera, bag
from scipy.spatial.transform import Rotation
from stage_tools import K, bracket, degrees_between, photograph, turned

from zs6d_bop import Estimator
from zs6d_bop.records import Pose
from zs6d_bop.render.surface import draw_depth

PAGE = (REPOSITORY / "docs/robots.md").read_text(encoding="utf-8")
SETUP, FROM_BAG, FROM_CAMERA = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
(COMMAND,) = re.findall(r"```sh\nzs6d (.*?)\n```", PAGE)

# The page's camera, 0.6 m above the base: its right is the robot's right, and the top of its picture is ahead.
CAMERA_AXES, CAMERA_PLACE = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]]).T, np.array([0.4, 0, 0.6])


def in_base(number):
    """The part's rotation, and its position in metres, as it slides ahead and turns."""
    return turned(np.eye(3), (25, 15, 30 + 2 * number)), np.array([0.38 + 0.003 * number, 0.05, 0.02])


def in_camera(number):
    R, position = in_base(number)
    return CAMERA_AXES.T @ R, 1000 * CAMERA_AXES.T @ (position - CAMERA_PLACE)


@pytest.fixture
def cell(tmp_path, monkeypatch):
    mesh = bracket()
    trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.vertex_colours).export(tmp_path / "part.ply")
    found = Pose("part", *in_camera(0), 0.99, presence=0.99)
    monkeypatch.setattr(Estimator, "search", lambda *_: [found])
    monkeypatch.setattr(Estimator, "onboard", lambda *_, **__: None)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def check(row, number):
    R, position = in_base(number)
    assert row[1] == 1 and np.linalg.norm(row[2:5] - position) < 0.01
    assert degrees_between(Rotation.from_quat(row[5:]).as_matrix(), R) < 3


def test_from_a_bag_to_the_robots_frame(cell, zs6d, capsys):
    with bag(cell / "recording", "mcap") as writer:
        writer.info("/camera/color/camera_info", K, size=(640, 480))
        for number in range(8):
            photo, mask = photograph(bracket(), *in_camera(number))
            depth = np.where(mask, draw_depth(bracket(), *in_camera(number), K, 480, 640), 700).round()
            writer.image("/camera/color/image_raw", number / 30, photo.rgb, "rgb8")
            writer.image("/camera/aligned_depth_to_color/image_raw", number / 30, depth.astype(np.uint16), "16UC1")
    zs6d(*shlex.split(COMMAND))
    exec(SETUP + FROM_BAG, {})
    rows = np.loadtxt(capsys.readouterr().out.splitlines())
    assert rows[:, 0] - EPOCH == pytest.approx(np.arange(8) / 30, abs=1e-5)
    for number, row in enumerate(rows):
        check(row, number)


def test_from_a_camera_to_the_robots_frame(cell, monkeypatch, capsys):
    (cell / "camera.yaml").write_text(f"camera_matrix: {K.ravel().tolist()}")
    lines, deadline = [], time.monotonic() + 300  # the first search may have to compile

    def pictures():
        for rgb in cycle([photograph(bracket(), *in_camera(0))[0].rgb]):
            lines.extend(capsys.readouterr().out.splitlines())
            if len(lines) >= 3 or time.monotonic() > deadline:
                return
            time.sleep(1 / 30)
            yield rgb

    monkeypatch.setattr(cv2, "VideoCapture", lambda index: PretendCamera(pictures()))
    exec(SETUP + FROM_CAMERA, {})
    assert len(lines) == 3
    check(np.loadtxt(lines)[-1], 0)
