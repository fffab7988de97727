"""The videos that the tracker is measured on, with their true poses where there are any."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.io.cameras import read_camera, read_depth_scale
from zs6d_bop.io.depths import read_depth
from zs6d_bop.io.images import read_image
from zs6d_bop.io.meshes import read_mesh
from zs6d_bop.records import ObjectId

from ..datasets import dataset_named
from ..simulated.recipe import simulations
from .tracking_drawn import DrawnVideo, K

STILL_OBJECTS = (2, 4, 5, 10, 15)
HELD_OUT = ("figurine_scan", "carton_scan", "clamp")
SPEED = 8.0  # degrees a frame, on average

type Truth = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Video:
    meshes: dict[ObjectId, Mesh]
    K: np.ndarray
    frames: Sequence[np.ndarray]
    depths: Sequence[np.ndarray] | None = None
    truth: dict[ObjectId, Sequence[Truth]] = field(default_factory=dict)

    def every(self, step: int, depth: bool) -> Video:
        depths = self.depths[::step] if self.depths and depth else None
        truth = {name: poses[::step] for name, poses in self.truth.items()}
        return replace(self, frames=self.frames[::step], depths=depths, truth=truth)


def desk(folder: Path) -> Video:
    mesh = read_mesh(folder / "desk" / "mesh_cube.obj", "mm")
    return _of_pictures(folder / "desk", {"cube": mesh}, {"cube": "poses_cube.json"})


def dragon(folder: Path) -> Video:
    """Its truth is the world's: the dragon's own pose in that is not known."""
    mesh = read_mesh(folder / "desk" / "mesh.obj", "mm")
    return _of_pictures(folder / "desk", {"dragon": mesh}, {"dragon": "world_to_camera.json"})


def still(folder: Path) -> Video:
    meshes: dict[ObjectId, Mesh] = {name: dataset_named("ycbv").mesh(name) for name in STILL_OBJECTS}
    return _of_pictures(folder / "ycbv_still", meshes, {name: f"poses_obj_{name:06}.json" for name in STILL_OBJECTS})


def filmed(folder: Path) -> Video:
    """Only its first frame has a reference."""
    mesh, camera = read_mesh(folder / "mesh.obj", "mm"), read_camera(folder / "camera.json")
    frames = list(_decoded(folder / "video.mp4"))
    return Video({folder.name: mesh}, camera.K, frames, truth={folder.name: _poses(folder / "start_pose.json")})


def drawn() -> Iterator[Video]:
    """Objects that no setting was chosen on, before photos of YCB-V's test scenes."""
    parts = {part.name: part for part in simulations(1)["held_out"].parts.values()}
    ycbv = dataset_named("ycbv")
    for seed, (name, image) in enumerate(zip(HELD_OUT, list(ycbv.targets())[::2]), 100):
        video = DrawnVideo(parts[name].rendered, read_image(ycbv.photo_path(image)), SPEED, seed)
        yield Video({name: parts[name].model}, K, list(video), truth={name: list(map(video.pose, range(video.frames)))})


def _of_pictures(folder: Path, meshes: dict[ObjectId, Mesh], truth: dict[ObjectId, str]) -> Video:
    frames = [np.array(read_image(file)) for file in sorted((folder / "rgb").iterdir())]
    scale = read_depth_scale(folder / "camera.json")
    depths = [read_depth(file, scale) for file in sorted((folder / "depth").iterdir())]
    poses: dict[ObjectId, Sequence[Truth]] = {name: _poses(folder / file) for name, file in truth.items()}
    return Video(meshes, read_camera(folder / "camera.json").K, frames, depths, poses)


def _poses(file: Path) -> list[Truth]:
    by_frame = json.loads(file.read_bytes())
    return [(np.array(by_frame[frame]["R"]), np.array(by_frame[frame]["t"])) for frame in sorted(by_frame, key=int)]


def _decoded(file: Path) -> Iterable[np.ndarray]:
    capture = cv2.VideoCapture(str(file))
    while (read := capture.read())[0]:
        yield cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)
