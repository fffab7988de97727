"""The library's public face: your meshes and your photo in, poses out."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from . import arguments
from .cache import OBJECT_KINDS, Cache
from .errors import InputError
from .geometry.lens import PinholeView
from .geometry.mesh import Mesh
from .geometry.symmetry import Symmetries
from .io.meshes import read_meshes, units_by_name
from .io.shots import Camera, Picture, Shot, load_shot
from .method import Method
from .objects.model import ObjectModel
from .records import Counts, Detection, ObjectId, Photo, Pose, best_first
from .render.overlay import draw_poses
from .results import ImageResult
from .runner import Job, Runner
from .scale import ScaleCheck

LONGEST_SIDE = 1280  # pixels; a larger photo is shrunk to this
OVERLAY_SIDE = 2048

type Masks = Picture | list[Picture] | tuple[Picture, ...]


class Estimator:
    """Objects are onboarded when first needed, and kept in the cache for later runs."""

    def __init__(
        self,
        meshes: Mapping[ObjectId, Mesh],
        method: Method | None = None,
        longest_side: int = LONGEST_SIDE,
        *,
        true_size: bool = False,
    ) -> None:
        """`meshes` are in mm. `true_size` confirms a size that puts an object within 20 mm or beyond 50 m."""
        meshes, method = arguments.checked_meshes(meshes), arguments.checked_method(method)
        arguments.check_switches(true_size=true_size)
        self.longest_side, self.true_size = arguments.checked_longest_side(longest_side), true_size
        self.units: Mapping[ObjectId, str | None] = dict.fromkeys(meshes, "mm")  # of their files, for messages
        models = {name: ObjectModel(partial(meshes.__getitem__, name)) for name in meshes}
        self.meshes = {name: model.whole_mesh for name, model in models.items()}
        self.runner = Runner(models, method or Method(), Cache(kinds=OBJECT_KINDS))

    @classmethod
    def from_meshes(
        cls,
        meshes: Mapping[ObjectId, Path | str],
        units: str | Mapping[ObjectId, str] | None = None,
        *,
        colours: bool = True,
        method: Method | None = None,
        longest_side: int = LONGEST_SIDE,
        true_size: bool = False,
    ) -> Estimator:
        """`units` is "mm", "cm", "m" or "in", for all files or by name. glTF, DAE, 3MF and STEP carry their own."""
        if not isinstance(meshes, Mapping):
            raise InputError('meshes must map names to files, as in {"mug": "mug.obj"}')
        arguments.check_switches(colours=colours)
        estimator = cls(read_meshes(meshes, units, colours), method, longest_side, true_size=true_size)
        estimator.units = units_by_name(meshes, units)
        return estimator

    def __call__(
        self,
        image: Picture,
        K: Camera,
        *,
        distortion: ArrayLike | None = None,
        count: int | Counts | None = None,
        mask: Masks | Mapping[ObjectId, Masks] | None = None,
        off_centre: bool = False,
    ) -> list[Pose]:
        """The poses in the frame of the camera that `K` describes, most confident first.

        image: an RGB uint8 array or tensor, a PIL image, or a file.
        K: a 3x3 matrix, a calibration file, or "fx,fy,cx,cy". `distortion` is in OpenCV's order.
        count: how many of each object there are, for all or by name. Without it, only confident poses are returned.
        mask: one such picture, or a list with one for each instance; for whichever object fits it best, or by name.
        off_centre: confirms a principal point far from the image's centre.
        """
        arguments.check_switches(off_centre=off_centre)
        owned = _with_owners(mask)
        shot = load_shot(image, K, distortion, [one for _, one in owned], off_centre)
        return self.locate(shot, count, [owner for owner, _ in owned])

    def locate(self, shot: Shot, count: int | Counts | None, owners: Sequence[ObjectId | None]) -> list[Pose]:
        """`owners` names the object on each of the shot's masks, or None where it could be any."""
        counts = arguments.checked_counts(count, self.meshes)
        arguments.check_names([owner for owner in owners if owner is not None], self.meshes)
        if not counts:
            return []
        scale = ScaleCheck(self.meshes, self.units, shot.calibration.K, shot.rgb.shape)
        if not self.true_size:
            scale.before(counts)
        height, width = shot.rgb.shape[:2]
        all_masked = None in owners or set(counts) <= set(owners)
        focus = np.any(shot.masks, axis=0) if shot.masks and all_masked else None
        view = PinholeView.of(shot.calibration, width, height, self.longest_side, focus)
        photo = Photo(view.picture(shot.rgb), view.K)
        masks, detections = [view.mask(mask) for mask in shot.masks], []
        for name in counts:
            if own := [mask for mask, owner in zip(masks, owners) if owner in (name, None)]:
                counts[name] = instances = counts[name] or len(own)
                detections += [Detection(name, mask, 1.0) for mask in _instances(own, instances)]

        self.onboard(*counts)
        masked = frozenset(name for name in counts if all_masked or name in owners)
        job = Job(lambda: photo, counts, given=partial(ImageResult, detections), masked=masked)
        poses = best_first(self.runner.result(job).findings.poses)
        if None in owners and count is None:  # each mask shows one object, though all were tried on it
            poses = _best_on_each(poses, masks)
        poses = [Pose(pose.object, pose.R, pose.t, float(pose.confidence), presence=pose.presence) for pose in poses]
        if not self.true_size:
            scale.after(poses)
        return poses

    def onboard(self, *names: ObjectId, progress: Callable[[float], None] = lambda share: None) -> None:
        """Does now what the first photo would wait for, for these objects or for all."""
        arguments.check_names(names, self.meshes)
        for name in names or self.meshes:
            self._prepared.onboard(name, progress)

    def symmetries(self, name: ObjectId) -> Symmetries:
        """What is assumed of the object, in its file's frame and mm. A pose is right only up to these."""
        arguments.check_names([name], self.meshes)
        with self.runner.active():
            return self.runner.catalogue.symmetries(name)

    def overlay(
        self,
        image: Picture,
        K: Camera,
        poses: Sequence[Pose],
        *,
        distortion: ArrayLike | None = None,
        off_centre: bool = False,
    ) -> np.ndarray:
        """The photo with the poses drawn in: without lens distortion, and OVERLAY_SIDE pixels long at most."""
        poses = arguments.checked_poses(poses, self.meshes)
        arguments.check_switches(off_centre=off_centre)
        shot = load_shot(image, K, distortion, off_centre=off_centre)
        view = PinholeView.of(shot.calibration, shot.rgb.shape[1], shot.rgb.shape[0], OVERLAY_SIDE)
        labels = [f"{pose.object} {pose.confidence:.2f}" for pose in poses]
        return draw_poses(view.picture(shot.rgb), view.K, poses, self.meshes.__getitem__, labels=labels, axes=True)

    @cached_property
    def _prepared(self) -> Runner:
        self.runner.method.prepare()
        return self.runner


def _with_owners(mask: Masks | Mapping[ObjectId, Masks] | None) -> list[tuple[ObjectId | None, Picture]]:
    if isinstance(mask, Mapping):
        return [(owner, one) for owner, some in mask.items() for _, one in _with_owners(some)]
    if isinstance(mask, list | tuple):
        return [(None, one) for one in mask]
    return [] if mask is None else [(None, mask)]


def _instances(masks: list[np.ndarray], count: int) -> list[np.ndarray]:
    """One mask for several instances is cut into its largest connected pieces."""
    if len(masks) > 1 or count == 1:
        return masks
    _, pieces = cv2.connectedComponents(masks[0].astype(np.uint8))
    return [pieces == piece + 1 for piece in np.argsort(-np.bincount(pieces.ravel().astype(int))[1:])[:count]]


def _best_on_each(poses: list[Pose], masks: list[np.ndarray]) -> list[Pose]:
    """`poses` come most confident first."""
    best: dict[int, Pose] = {}
    for pose in poses:
        overlaps = [np.count_nonzero(np.logical_and(mask, pose.mask)) for mask in masks]  # type: ignore[arg-type]
        best.setdefault(int(np.argmax(overlaps)), pose)
    return list(best.values())
