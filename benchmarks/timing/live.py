"""Calls of a live `Estimator` on one object. What a user would know of its place is taken from the true pose."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from bop_eval.datasets.truth import GroundTruth

from zs6d_bop.estimator import Estimator
from zs6d_bop.geometry.camera import project
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.records import Pose

from .workbench import OBJECT, Timing, Workbench

RANGE = np.array([0.8, 1.2])  # of the true distance
START_SHIFT = np.array([10, -10, 30])  # mm
FOUND = 0.2  # diameters of mean error


class Case(NamedTuple):
    rgb: np.ndarray
    K: np.ndarray
    points: np.ndarray  # the mesh's extremes at the true pose
    box: np.ndarray
    within: np.ndarray
    mask: np.ndarray
    start: Pose


def live(bench: Workbench) -> Iterator[Timing]:
    mesh = bench.lmo.mesh(OBJECT)
    estimator, cases = Estimator({OBJECT: mesh}, bench.method()), list(_cases(bench, mesh))
    calls: dict[str, Callable[[Case], list[Pose]]] = {
        "Estimator, one object, no count": lambda case: estimator(case.rgb, case.K),
        "count=1": lambda case: estimator(case.rgb, case.K, count=1),
        "box=": lambda case: estimator(case.rgb, case.K, box=case.box),
        "box=, count=1": lambda case: estimator(case.rgb, case.K, box=case.box, count=1),
        "within=": lambda case: estimator(case.rgb, case.K, within=case.within),
        "mask=": lambda case: estimator(case.rgb, case.K, mask=case.mask),
        "Estimator.refine": lambda case: estimator.refine(case.rgb, case.K, [case.start]),
    }
    for what, call in calls.items():
        call(cases[0])  # onboards, and loads the machine code of this path
        seconds, found = [], 0
        for case in cases:
            start = time.perf_counter()
            poses = call(case)
            seconds.append(time.perf_counter() - start)
            found += bool(poses) and _error(poses[0], mesh, case) < FOUND
        # A call that finds nothing may be fast for that reason.
        yield Timing(what, statistics.mean(seconds), note=f"mean of {len(cases)}; found in {found}")


def _cases(bench: Workbench, mesh: Mesh) -> Iterator[Case]:
    truth = GroundTruth(bench.lmo)
    for image in bench.untuned(bench.few_images):
        photo, (true,) = bench.lmo.photo(image), truth.valid(image, OBJECT, 1)
        points = mesh.extremes @ true.R.T + true.t
        pixels = project(points, photo.K).clip(0, np.array(photo.rgb.shape[1::-1]) - 1)
        box = np.concatenate([pixels.min(0), pixels.max(0)])
        within = RANGE * np.linalg.norm(true.R @ mesh.centre + true.t)
        start = Pose(OBJECT, true.R, true.t + START_SHIFT, 1.0)
        yield Case(photo.rgb, photo.K, points, box, within, truth.visible_mask(image, true.gt_id), start)


def _error(pose: Pose, mesh: Mesh, case: Case) -> float:
    return float(np.linalg.norm(mesh.extremes @ pose.R.T + pose.t - case.points, axis=1).mean()) / mesh.diameter
