"""Tracking and overlays, on drawn videos."""

import json
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from bop_eval.datasets.demo.video import drawn
from bop_eval.track.movie import Movie

from zs6d_bop.estimator import Estimator
from zs6d_bop.geometry.camera import resized_intrinsics
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.io.poses import pose_entry
from zs6d_bop.records import Pose

from .drawn import NAME, posed
from .process import timed
from .workbench import OBJECT, Timing, Workbench, camera_text, seconds_of, subdivided

LOOP = 50  # frames, after which the motion repeats
FRAMES = 200
RATE = 30


@dataclass(frozen=True)
class Clip:
    K: np.ndarray
    poses: list[Pose]  # in the first frame
    frames: list[tuple[np.ndarray, np.ndarray]]  # RGB and depth

    @classmethod
    def drawn(cls, bench: Workbench, instances: int = 1, scale: float = 1.0, length: int = LOOP) -> Clip:
        photo, mesh = bench.lmo.photo(*bench.untuned(1)), bench.lmo.mesh(OBJECT)
        ground, K = cv2.resize(photo.rgb, None, fx=scale, fy=scale), resized_intrinsics(photo.K, scale, scale)
        frames = [drawn(ground, K, mesh, _poses(instances, number)) for number in range(length)]
        return cls(K, _poses(instances, 0), frames)

    def write(self, path: Path, length: int) -> Path:
        height, width = self.frames[0][0].shape[:2]
        movie = Movie(path, (width, height), RATE)
        for number, (rgb, _) in enumerate(islice(cycle(self.frames), length)):
            movie.add(rgb, number / RATE)
        movie.close()
        return path


def _poses(instances: int, number: int) -> list[Pose]:
    """In rows of four. Each sways by up to 3° and 4 mm a frame."""
    sway = np.sin(2 * np.pi * number / LOOP)
    places = [(270 * ((place + 1) % 4 - 1.5), 290 * ((place // 4 + 1) % 3 - 1)) for place in range(instances)]
    return [posed(20 + 25 * sway, np.array([x + 30 * sway, y, 1150])) for x, y in places]


def _estimator(bench: Workbench, mesh: Mesh) -> Estimator:
    return Estimator({NAME: mesh}, bench.method())


def tracking(bench: Workbench) -> Iterator[Timing]:
    """From start poses, as `predict` and `live` time the search."""
    clip, estimator = Clip.drawn(bench), _estimator(bench, bench.lmo.mesh(OBJECT))
    crowd = Clip.drawn(bench, instances=10)
    for what, one, with_depth in (("", clip, False), (", with depth", clip, True), (", 10 instances", crowd, False)):
        with estimator.tracker(one.K, count=len(one.poses), start=one.poses) as tracker:
            seconds = [seconds_of(tracker, rgb, depth if with_depth else None) for rgb, depth in one.frames]
        yield Timing(
            f"Tracker, the median frame{what}", statistics.median(seconds), note=f"{tracker.searches} searches"
        )


def frames(bench: Workbench) -> Iterator[Timing]:
    clip, start = Clip.drawn(bench), bench.work / "start.json"
    start.write_text(json.dumps([pose_entry(pose) for pose in clip.poses]))

    def track(what: str, one: Clip, length: int) -> Timing:
        inputs = ["--mesh", bench.lmo.mesh_path(OBJECT), "--units", "mm", "--count", 1, "--start", start]
        inputs += ["--video", one.write(bench.work / "video.mp4", length), "--camera", camera_text(one.K)]
        process = timed("track", *inputs, "--out", bench.folder(), *bench.overrides, environment={})
        note = "; ".join(re.findall(r"a pose in \d+|[\d.]+ frames a second", process.printed))
        return Timing.of(f"zs6d track, {length} frames{what}", process, note)

    track("", clip, 2)  # onboards and compiles
    yield (base := track("", clip, FRAMES))
    yield track("", clip, 10 * FRAMES).against(base)
    yield track(", 10 times the pixels", Clip.drawn(bench, scale=3.2), FRAMES).against(base)


def overlays(bench: Workbench) -> Iterator[Timing]:
    mesh = bench.lmo.mesh(OBJECT)
    for what, one_mesh, instances, scale in (
        ("one pose", mesh, 1, 1.0),
        ("10 poses", mesh, 10, 1.0),
        ("one pose, 10 times the pixels", mesh, 1, 3.2),
        ("one pose, 16 times the triangles", subdivided(mesh), 1, 1.0),
    ):
        clip, estimator = Clip.drawn(bench, instances, scale, length=1), _estimator(bench, one_mesh)
        seconds = [seconds_of(estimator.overlay, clip.frames[0][0], clip.K, clip.poses) for _ in range(9)]
        yield Timing(f"Estimator.overlay, {what}", statistics.median(seconds))
