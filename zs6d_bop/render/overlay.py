"""Poses drawn over a photo, so that a person can judge them."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ..compiled import compiled
from ..geometry.camera import project
from ..geometry.mesh import Mesh
from ..records import ObjectId, Pose
from .edges import Patch
from .labels import Colour, draw_labels

PALETTE: tuple[Colour, ...] = (
    (0, 200, 255),
    (255, 150, 30),
    (90, 230, 90),
    (255, 90, 200),
    (255, 225, 40),
    (150, 120, 255),
    (255, 80, 80),
    (40, 235, 195),
    (70, 130, 255),
    (200, 245, 130),
)
_AXIS_COLOURS = ((255, 60, 60), (60, 230, 60), (70, 120, 255))
_AT_CAMERA = 0.01  # diameters in front of it
_HIDDEN_BY = 0.15  # diameters by which a measured surface must be nearer to hide a pose; less may be the sensor's error
_DOT_SPACING = 6  # line widths
_INNER_COVER = 0.7  # so that the photo shows through a thread or a knurl


def at_or_behind_camera(mesh: Mesh, R: np.ndarray, t: np.ndarray) -> bool:
    """Whether the posed mesh reaches the camera's plane, where its projection has no bounds."""
    return not (mesh.extremes @ R[2] + t[2]).min() > _AT_CAMERA * mesh.diameter


def label(pose: Pose) -> str:
    number = "" if pose.id is None else f" #{pose.id}"
    return f"{pose.object}{number} {pose.confidence:.2f}"


def draw_poses(
    rgb: np.ndarray,
    K: np.ndarray,
    poses: Sequence[Pose],
    mesh_of: Callable[[ObjectId], Mesh],
    colours: Sequence[Colour] | None = None,
    labels: Sequence[str] | None = None,
    opacity: float = 0.2,
    axes: bool = False,
    depth: np.ndarray | None = None,
) -> np.ndarray:
    """A copy of the photo with each pose tinted, outlined, and with its inner edges. Where it lies behind another pose,
    or behind the measured `depth` ((H, W) mm, 0 where unknown), it has only a dotted outline.

    `colours` and `labels` have an entry for each pose; an instance with an id keeps its colour from frame to frame.
    `axes` draws the mesh's x, y and z in red, green and blue. Poses at or behind the camera are not drawn.
    """
    height, width = rgb.shape[:2]
    numbers = [place if pose.id is None else pose.id - 1 for place, pose in enumerate(poses)]
    colours = colours or [PALETTE[number % len(PALETTE)] for number in numbers]
    line = max(1.0, max(height, width) / 640)
    picture, nearest = np.array(rgb, order="C"), np.full((height, width), np.inf, np.float32)
    drawn = []
    for pose, colour, text in zip(poses, colours, labels or [""] * len(poses), strict=True):
        mesh = mesh_of(pose.object)
        if at_or_behind_camera(mesh, pose.R, pose.t):
            continue
        if patch := Patch.of(mesh, pose.R, pose.t, K, (width, height), math.ceil(4 * line)):
            np.minimum(nearest[patch.box], patch.depth, out=nearest[patch.box])
            drawn.append((pose, patch, colour, text))

    for pose, patch, colour, _ in sorted(drawn, key=lambda entry: -entry[1].depth.min()):
        hidden = patch.depth > nearest[patch.box]
        if depth is not None:
            measured = depth[patch.box]
            hidden |= (measured > 0) & (patch.depth > measured + _HIDDEN_BY * mesh_of(pose.object).diameter)
        ink = _ink(patch.edges(round(2 * line)), hidden, line)
        _paint(picture, patch.left, patch.top, patch.normals, hidden, ink, np.array(colour, np.float32), float(opacity))
    for pose, *_ in drawn if axes else ():
        _draw_axes(picture, K, pose, mesh_of(pose.object), line)
    draw_labels(
        picture, [(text, colour, _extent(patch)) for _, patch, colour, text in drawn if text], np.isfinite(nearest)
    )
    return picture


def _extent(patch: Patch) -> tuple[int, int, int, int]:
    left, top, width, height = cv2.boundingRect(np.isfinite(patch.depth).view(np.uint8))
    return patch.left + left, patch.top + top, width, height


@compiled(fastmath=True)
def _ink(edges: np.ndarray, hidden: np.ndarray, line: float) -> np.ndarray:
    """(h, w, 2): how much of a dark rim and of the pose's colour each pixel gets; 1 covers it.

    Each edge adds a soft spot, and their sum is a smooth line. The rim sets it off from any background.
    """
    height, width = hidden.shape
    ink = np.zeros((height, width, 2), np.float32)
    spacing = round(_DOT_SPACING * line)
    for x, y, x2, y2, near_x, near_y, outline in edges:
        if hidden[near_y, near_x]:
            if not outline or (y if y == y2 else x) % spacing:
                continue
            radius, strength, rim = 1.5 * line, 2.0, 0.7
        elif outline:
            radius, strength, rim = 1.4 * line, 1.0 / line, 0.22 / line
        else:
            radius, strength, rim = 1.2 * line, 1.0 / line, 0.2 / line
        most = 1.0 if outline else _INNER_COVER
        middle_x, middle_y, reach = (x + x2) / 2, (y + y2) / 2, int(2 * radius) + 1
        for row in range(max(y2 - reach, 0), min(y + reach + 1, height)):
            for column in range(max(x2 - reach, 0), min(x + reach + 1, width)):
                squared = ((column - middle_x) ** 2 + (row - middle_y) ** 2) / radius**2
                dark, bright = ink[row, column, 0], ink[row, column, 1]
                ink[row, column, 0] = max(dark, min(dark + rim * max(1 - squared / 4, 0) ** 2, most / 2))
                ink[row, column, 1] = max(bright, min(bright + strength * max(1 - squared, 0) ** 2, most))
    return ink


@compiled(fastmath=True)
def _paint(
    picture: np.ndarray,
    left: int,
    top: int,
    normals: np.ndarray,
    hidden: np.ndarray,
    ink: np.ndarray,
    colour: np.ndarray,
    opacity: float,
) -> None:
    for y in range(hidden.shape[0]):
        for x in range(hidden.shape[1]):
            nx, ny, nz = normals[y, x, 0], normals[y, x, 1], normals[y, x, 2]
            tint = 0.0 if hidden[y, x] or nx == ny == nz == 0 else opacity
            rim, cover = ink[y, x, 0], ink[y, x, 1]
            if tint + rim + cover == 0:
                continue
            light = 0.3 + 0.7 * max(-0.35 * nx - 0.5 * ny - 0.79 * nz, 0)  # from the upper left, so that faces differ
            of_photo = (1 - tint) * (1 - rim) * (1 - cover)
            of_colour = tint * light * (1 - rim) * (1 - cover) + cover
            for k in range(3):
                picture[top + y, left + x, k] = of_photo * picture[top + y, left + x, k] + of_colour * colour[k] + 0.5


def _draw_axes(picture: np.ndarray, K: np.ndarray, pose: Pose, mesh: Mesh, line: float) -> None:
    """From the mesh's centre, since its origin may lie outside the photo."""
    ends = (mesh.centre + np.vstack([np.zeros(3), np.eye(3)]) * 0.3 * mesh.diameter) @ pose.R.T + pose.t
    if ends[:, 2].min() > 0:
        centre, *tips = project(ends, K).clip(-1e5, 1e5).round().astype(int).tolist()
        for tip, colour in zip(tips, _AXIS_COLOURS):
            cv2.line(picture, centre, tip, colour, round(1.5 * line), cv2.LINE_AA)
