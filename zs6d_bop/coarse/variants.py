"""Hypotheses from a pose: the turns that look most like it, its twins, and copies of it beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.camera import project
from ..geometry.directions import unit
from ..geometry.mesh import Mesh
from ..objects.model import Models
from ..records import Detection, ObjectId, Photo, Pose
from ..render.surface import draw_depth
from ..threads import thread_map

SIDE = 48  # cells along a silhouette's length
SAME_OUTLINE = 0.6  # IoU
ROUND = 0.85  # the narrower side of a cross-section to the wider, from which any axis across it is as good
SLENDER = 0.45  # an object's width to its length, below which its outline says little about its tilt
TILT = np.radians(20)
FANNED = np.radians([0, -15, 15, -30, 30])  # between the parts of a stack
COPIES = 2  # on one mask
SAME_BOUNDS = 0.01  # diameters
LEAST_GAIN = 0.15  # share of a copy that covers the mask, less the share that lies on nothing


def look_alikes(photo: Photo, poses: Sequence[Pose], models: Models) -> list[Pose]:
    """Each pose's outline again, with the object turned over, end for end, or tilted along the line of sight."""
    meshes = {pose: models[pose.object].low_poly for pose in poses}
    return list(chain.from_iterable(thread_map(lambda pose: _look_alikes(photo, pose, meshes[pose]), poses)))


def as_twins(poses: Sequence[Pose], names: Sequence[ObjectId], models: Models) -> list[Pose]:
    """Each pose for the other objects whose meshes have the same bounds, as one part in two colours has.

    Else the twin that happened to get the better start would win, whatever its colour.
    """
    if not poses:
        return []
    bounds = {}
    for name in names:
        points = models[name].mesh.extremes
        bounds[name] = np.array([points.min(0), points.max(0)])
    twins = []
    for pose in poses:
        tolerance = SAME_BOUNDS * models[pose.object].mesh.diameter
        for name in names:
            if name != pose.object and abs(bounds[name] - bounds[pose.object]).max() < tolerance:
                twins.append(replace(pose, object=name))
    return twins


def copied_to(
    photo: Photo,
    poses: Sequence[Pose],
    masks: Sequence[Detection],
    explained: Mapping[ObjectId, np.ndarray],
    models: Models,
) -> list[Pose]:
    """Parts in a row or a stack lie alike. So each mask gets copies of its object's first pose.

    Each covers as much of the rest of the mask as it can, and little else but the (H, W) pixels that are `explained`.
    """
    first = {pose.object: (pose, models[pose.object].low_poly) for pose in reversed(poses)}
    masks = [found for found in masks if found.object in first]
    copies = thread_map(lambda found: _copies(photo, *first[found.object], found, explained[found.object]), masks)
    return list(chain.from_iterable(copies))


def _look_alikes(photo: Photo, pose: Pose, mesh: Mesh) -> list[Pose]:
    axes, sides, middle = mesh.box
    axes, middle = axes @ pose.R.T, pose.R @ middle + pose.t
    sight = unit(middle)
    for narrow, wide, main in ((0, 1, 2), (1, 2, 0)):
        if sides[narrow] > ROUND * sides[wide] and abs(axes[main] @ sight) < 0.99:
            axes[narrow] = unit(np.cross(axes[main], sight))
            axes[wide] = np.cross(axes[narrow], axes[main])
            break
    turns = list(Rotation.from_rotvec(np.pi * axes).as_matrix())
    # From afar, an object and its mirror image in depth have one outline. So have a flat object's two tilts.
    turns.append((np.eye(3) - 2 * np.outer(sight, sight)) @ (np.eye(3) - 2 * np.outer(axes[0], axes[0])))
    variants = [_turned(pose, turn, middle, middle) for turn in turns]

    if sides[1] < SLENDER * sides[2] and abs(axes[2] @ sight) < 0.9:
        for turn in Rotation.from_rotvec(np.outer([-TILT, TILT], unit(np.cross(axes[2], sight)))).as_matrix():
            length, before = (np.linalg.norm(np.cross(axis, sight)) for axis in (turn @ axes[2], axes[2]))
            variants.append(_turned(pose, turn, middle, middle * length / before))

    K, _ = _coarse_camera(photo, pose, mesh)
    grid = 4 * SIDE, 4 * SIDE
    K[:2, 2] += 2 * SIDE - project(middle, K)
    own, kept = _silhouette(pose, mesh, K, grid), []
    for variant in variants:
        other = _silhouette(variant, mesh, K, grid)
        if np.count_nonzero(own & other) > SAME_OUTLINE * np.count_nonzero(own | other):
            kept.append(variant)
    return kept


def _copies(photo: Photo, pose: Pose, mesh: Mesh, found: Detection, explained: np.ndarray) -> list[Pose]:
    K, stride = _coarse_camera(photo, pose, mesh)
    gains = np.where(found.mask[::stride, ::stride], 1, explained[::stride, ::stride] - 1).astype(np.float32)
    left, top, width, height = cv2.boundingRect((gains > 0).view(np.uint8))
    if not width:
        return []
    gains = np.pad(gains, SIDE)[top : top + height + 2 * SIDE, left : left + width + 2 * SIDE]

    axes, _, middle = mesh.box
    middle, centred, grid = pose.R @ middle + pose.t, K.copy(), (2 * SIDE + 1, 2 * SIDE + 1)
    centred[:2, 2] += SIDE - project(middle, K)
    turns = Rotation.from_rotvec(np.outer(FANNED, pose.R @ axes[0])).as_matrix()
    stamps = [_silhouette(_turned(pose, turn, middle, middle), mesh, centred, grid) for turn in turns]
    cues = {**pose.cues, "detection": found.score, "copied": 1.0}
    source, copies = replace(pose, mask=found.mask, exact_mask=found.exact, cues=cues), []
    for _ in range(COPIES):
        fits = np.array([cv2.matchTemplate(gains, stamp.astype(np.float32), cv2.TM_CCORR) for stamp in stamps])
        best, row, column = np.unravel_index(fits.argmax(), fits.shape)
        if fits.max() <= LEAST_GAIN * stamps[best].sum():
            break
        place = np.linalg.solve(K, [left + column, top + row, 1]) * middle[2]
        copies.append(_turned(source, turns[best], middle, place))
        gains[row : row + grid[0], column : column + grid[1]][stamps[best]] = 0
    return copies


def _turned(pose: Pose, turn: np.ndarray, about: np.ndarray, to: np.ndarray) -> Pose:
    """The matches were another pose's, so it has none."""
    cues = {**pose.cues, "derived": 1.0}
    return replace(pose, R=turn @ pose.R, t=turn @ (pose.t - about) + to, matches=None, cues=cues)


def _coarse_camera(photo: Photo, pose: Pose, mesh: Mesh) -> tuple[np.ndarray, int]:
    """K of every so many pixels, in which the object is about SIDE long."""
    distance = max(np.linalg.norm(pose.R @ mesh.centre + pose.t).item(), mesh.diameter)
    stride = max(round(photo.K[0, 0] * mesh.diameter / distance / SIDE), 1)
    return photo.K / [[stride], [stride], [1]], stride


def _silhouette(pose: Pose, mesh: Mesh, K: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    return np.isfinite(draw_depth(mesh, pose.R, pose.t, K, *grid))
