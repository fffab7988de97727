"""From what a real camera took to the pinhole `Photo` that the stages work on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..geometry.camera import project
from ..geometry.lens import Box, PinholeView
from ..geometry.mesh import Mesh
from ..records import ObjectId, Photo, Pose
from .shots import Shot
from .views import PlacedShot

BOX_MARGIN, LEAST_MARGIN = 0.15, 24  # of a box's longer side, and in pixels: what is seen around it
START_MARGIN = 0.6  # the same around a rough pose


def framed(
    shot: Shot, longest_side: int, focus: np.ndarray | None = None, cut: Box | None = None
) -> tuple[Photo, list[np.ndarray]]:
    """The photo and its masks: undistorted, cut to the shot's box and its surroundings, and shrunk.

    `focus` and `cut` are as for `PinholeView.of`.
    """
    height, width = shot.rgb.shape[:2]
    if shot.box is not None:
        cut = _grown(shot.calibration.undistorted_box(shot.box), BOX_MARGIN)
    view = PinholeView.of(shot.calibration, width, height, longest_side, focus, cut)
    depth = None if shot.depth is None else view.depth(shot.depth)
    photo = Photo(
        view.picture(shot.rgb),
        view.K,
        depth=depth if depth is not None and depth.any() else None,
        box=shot.box and view.box(shot.box),
        extent=1.0 if cut is None else min(max(view.size) / view.scale / max(width, height), 1.0),
    )
    return photo, [view.mask(mask) for mask in shot.masks]


def placed(view: PlacedShot, longest_side: int) -> Photo:
    return replace(framed(view.shot, longest_side)[0], R=view.camera.R, t=view.camera.t)


def around(starts: Sequence[Pose], meshes: Mapping[ObjectId, Mesh], K: np.ndarray) -> Box | None:
    """The cut that has all that the starts could mean. None if one of them reaches the camera."""
    boxes = []
    for start in starts:
        points = meshes[start.object].extremes @ start.R.T + start.t
        if points[:, 2].min() <= 0:
            return None
        corners = project(points, K)
        boxes.append(_grown((*corners.min(0), *corners.max(0)), START_MARGIN))
    return *np.min(boxes, 0)[:2], *np.max(boxes, 0)[2:]


def _grown(box: Box, share: float) -> Box:
    x0, y0, x1, y1 = box
    margin = max(share * max(x1 - x0, y1 - y0), LEAST_MARGIN)
    return x0 - margin, y0 - margin, x1 + margin, y1 + margin
