"""Running a request, image by image or on all its views at once."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.io.shots import Shot
from zs6d_bop.records import Pose
from zs6d_bop.threads import read_ahead

from .objects import Objects, onboard
from .output import POSES, Output
from .request import Request
from .views import ViewsRequest

if TYPE_CHECKING:
    from zs6d_bop.estimator import Estimator

_NOTHING = "nothing found with confidence; if the object is there, say so with --count"


def predict(request: Request, folder: Path, overwrite: bool) -> bool:
    """Whether every image could be used. One that cannot gets a line, and the others go on."""
    failed: list[str] = []
    shots = read_ahead(_usable_shots(request, failed))
    first = next(shots, None)  # before the networks load, so that a refusal is quick
    if first is None:
        return False
    request.objects.check_scale(first[1], request.within)
    output = Output(folder, request.settings, "RGB-D" if request.depth else "RGB")
    with output.locked(request.inputs):
        output.take_over(request.images, request.contents, overwrite)
        estimator = _prepared(request.objects, output)
        for image, shot in chain([first], shots):
            if request.starts is None:
                poses = estimator.locate(shot, request.objects.counts, request.mask_owners, request.within)
            else:
                poses = estimator.refine_in(shot, request.starts[image])
            nothing = f"{_NOTHING} or --mask" if request.starts is None else "no start pose"
            print(f"{image}: {_described(poses, estimator, 'away') or nothing}", flush=True)
            output.add(image, request.contents(image), poses, {image: _overlay(estimator, shot, poses)})
    skipped = f"; {len(failed)} of {len(request.images)} images could not be used" if failed else ""
    print(f"Wrote {folder / POSES}{skipped}")
    return not failed


def predict_views(request: ViewsRequest, folder: Path, overwrite: bool) -> None:
    with_depth = any(view.shot.depth is not None for view in request.views.values())
    output = Output(folder, request.settings, "RGB-D" if with_depth else "RGB")
    with output.locked(request.inputs):
        output.take_over(request.views, request.contents, overwrite)
        estimator = _prepared(request.objects, output)
        poses = estimator.locate_in_views(list(request.views.values()), request.objects.counts)
        print(f"{request.name}: {_described(poses, estimator, "from the world's origin") or _NOTHING}", flush=True)
        overlays = {}
        for image, view in request.views.items():
            overlays[image] = _overlay(estimator, view.shot, list(map(view.camera.to_camera, poses)))
        output.add(request.name, request.contents(request.name), poses, overlays)
    print(f"Wrote {folder / POSES}")


def _usable_shots(request: Request, failed: list[str]) -> Iterator[tuple[str, Shot]]:
    for image in request.images:
        try:
            yield image, request.shot(image)
        except InputError as error:
            print(f"zs6d predict: {error}", file=sys.stderr)
            failed.append(image)


def _prepared(objects: Objects, output: Output) -> Estimator:
    estimator = objects.estimator()
    print(f"Input: {output.label}", flush=True)
    output.add_symmetries({name: onboard(estimator, name) for name in objects.meshes})
    return estimator


def _overlay(estimator: Estimator, shot: Shot, poses: Sequence[Pose]) -> np.ndarray:
    return estimator.overlay(shot.rgb, shot.calibration, poses, depth=shot.depth, off_centre=True)


def _described(poses: Sequence[Pose], estimator: Estimator, whence: str) -> str:
    lines = []
    for pose in poses:
        distance = np.linalg.norm(pose.R @ estimator.meshes[pose.object].centre + pose.t)
        lines.append(f"{pose.object} {distance:.0f} mm {whence} (confidence {pose.confidence:.2f})")
    return "; ".join(lines)
