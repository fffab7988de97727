"""Handing frames to a peer, which runs in an environment of its own: its OpenCV would replace ours."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.targets import Targets
from bop_eval.scoring.results import Estimate
from uv import find_uv_bin

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.rotations import AllRotations
from zs6d_bop.render.surface import draw_surface

from ..timing.process import timed

PYTHON = "3.14"
REQUIREMENTS = (
    "open3d-cpu==0.20.0; sys_platform == 'linux'",  # there, the other has CUDA in it
    "open3d==0.20.0; sys_platform != 'linux'",
    "opencv-contrib-python-headless==5.1.0.95",
)
CHECKOUT = Path(__file__).parents[2]
VIEWS, VIEW_SIDE = 24, 128


class Outcome(NamedTuple):
    estimates: list[Estimate]
    seconds: list[float]  # for each image
    cpu_seconds: list[float]
    onboarding: list[float]  # CPU seconds for each object


def run_peer(method: str, settings: dict[str, Any], dataset: BopDataset, targets: Targets, work: Path) -> Outcome:
    """It gets the depth, K and the counts, and each object as points."""
    images, objects = list(targets), sorted({obj_id for counts in targets.values() for obj_id in counts})
    for number, image in enumerate(images):
        np.savez(work / f"frame{number}.npz", depth=dataset.depth(image), K=dataset.K(image))
    for obj_id in objects:
        mesh = dataset.mesh(obj_id)
        np.savez(work / f"object{obj_id}.npz", surface=outer_surface(mesh), diameter=mesh.diameter)
    task = {"method": method, "settings": settings, "counts": [targets[image] for image in images]}
    (work / "task.json").write_text(json.dumps(task))

    uv = [find_uv_bin(), "run", "--isolated", "--no-project", "--python", PYTHON, "--directory", CHECKOUT]
    uv += [f"--with={requirement}" for requirement in REQUIREMENTS]
    timed("benchmarks.peers.locate", work, environment={}, program=[*uv, "python", "-m"])

    answer = json.loads((work / "answer.json").read_text())
    estimates = []
    for image, frame in zip(images, answer["frames"]):
        for obj_id, score, matrix in frame["poses"]:
            pose = np.array(matrix)
            estimates.append(Estimate(*image, obj_id, score, pose[:3, :3], pose[:3, 3], frame["seconds"]))
    seconds, cpu_seconds = ([frame[clock] for frame in answer["frames"]] for clock in ("seconds", "cpu_seconds"))
    return Outcome(estimates, seconds, cpu_seconds, answer["onboarding"])


def outer_surface(mesh: Mesh) -> np.ndarray:
    """(n, 6) points that a camera can see, with outward normals. A CAD model's inner faces would mislead the peers."""
    distance = 10 * mesh.radius
    focal, middle = 0.48 * VIEW_SIDE * distance / mesh.radius, VIEW_SIDE / 2
    K = np.array([[focal, 0, middle], [0, focal, middle], [0, 0, 1]])
    points = []
    for R in AllRotations(VIEWS).rotations():
        surface = draw_surface(mesh, R, np.array([0, 0, distance]) - R @ mesh.centre, K, VIEW_SIDE, VIEW_SIDE)
        points.append(np.hstack([surface.coordinates[surface.mask], surface.normals[surface.mask] @ R]))
    return np.vstack(points)
