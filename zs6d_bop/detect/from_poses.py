"""Masks from poses."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..geometry.camera import project
from ..geometry.mesh import Mesh
from ..geometry.regions import overlap, without_specks
from ..networks.segmenter import Sam2Segmenter
from ..objects.model import Models
from ..records import Detection, Photo, Pose
from ..render.surface import draw_depth

UNTOUCHED, USED_UP = 0.1, 0.8  # shares of a mask that poses explain
GOES_ON = 0.45  # the most of the outline off a mask that may lack an edge, if the object is seen to go on there


def silhouette(photo: Photo, pose: Pose, mesh: Mesh) -> np.ndarray:
    return np.isfinite(draw_depth(mesh, pose.R, pose.t, photo.K, *photo.rgb.shape[:2]))


def unclaimed(detection: Detection, claimed: np.ndarray) -> Detection | None:
    """Without the pixels that poses explain, unless they explain nearly all."""
    taken = overlap(detection.mask, claimed)[0]
    if taken < UNTOUCHED:
        return detection
    if taken > USED_UP:
        return None
    # What is left has a thin rim along the cut, which would widen the crop. Thin parts elsewhere must stay.
    cut = cv2.dilate(claimed.view(np.uint8), np.ones((5, 5))).view(bool)
    rest = detection.mask & ~claimed
    core = without_specks(rest & ~cut)
    rest &= cv2.dilate(core.view(np.uint8), np.ones((5, 5))).view(bool)
    return replace(detection, mask=rest) if rest.any() else None


def masks_from_poses(photo: Photo, poses: Sequence[Pose], models: Models, segmenter: Sam2Segmenter) -> list[Pose]:
    """Each pose with whatever fills its box and holds its mask so far: fragments join, and what spilled over drops off.

    A pose that gets no mask is left out.
    """
    prompts = {pose: _prompt(photo, pose, models[pose.object].low_poly) for pose in poses}
    usable = {pose: prompt for pose, prompt in prompts.items() if prompt is not None}
    masks = segmenter.in_boxes(photo, list(usable.values()))
    return [replace(pose, mask=mask) for pose, mask in zip(usable, masks) if mask.any()]


def _prompt(photo: Photo, pose: Pose, mesh: Mesh) -> np.ndarray | None:
    """(2 + n, 2) pixels: two corners of the pose's box, and some far apart that lie deep inside the object."""
    inside = silhouette(photo, pose, mesh)
    # Edges that follow the outline beyond the mask show another part of the object, as on a two-tone tool.
    goes_on = pose.cues["bare"] < GOES_ON * (1 - pose.cues["visible"] - 0.1)
    if not goes_on:
        inside &= pose.region
    x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
    if not width:
        return None
    depth = cv2.distanceTransform(np.pad(inside[y : y + height, x : x + width], 1).view(np.uint8), cv2.DIST_L2, 3)
    ridge = (depth == cv2.dilate(depth, np.ones((5, 5)))) & (depth >= min(2, depth.max()))
    deep = np.argwhere(ridge if goes_on else depth >= depth.max() / 2)[:, ::-1]
    points = [np.array(np.unravel_index(depth.argmax(), depth.shape)[::-1])]
    for _ in range(3 if goes_on else 1):
        points.append(deep[np.linalg.norm(deep[:, None] - points, axis=2).min(1).argmax()])
    corners = project(mesh.extremes @ pose.R.T + pose.t, photo.K)
    return np.vstack([corners.min(0), corners.max(0), points + np.array([x - 1, y - 1])])
