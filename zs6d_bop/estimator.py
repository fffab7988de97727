"""The library's public face: your meshes and your photo in, poses out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from . import arguments, given_masks
from .cache import OBJECT_KINDS, Cache
from .depth_checks import DepthCheck
from .errors import InputError
from .geometry.mesh import Mesh
from .geometry.symmetry import Symmetries
from .given_masks import Masks, Owners
from .io.framing import around, framed, placed
from .io.meshes import read_meshes, units_by_name
from .io.shots import Camera, Picture, Shot, checked_range, load_shot
from .io.views import PlacedShot, View, load_views
from .method import Method
from .objects.model import ObjectModel
from .records import Counts, ObjectId, Pose, best_first
from .render.overlay import draw_poses, label
from .results import ImageResult
from .runner import Job, Runner, ViewsJob
from .scale import ScaleCheck
from .tracker import Tracker

LONGEST_SIDE = 1280  # pixels; a larger photo is shrunk to this
OVERLAY_SIDE = 2048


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
        self._onboarded: set[ObjectId] = set()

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
        depth: Picture | None = None,
        depth_scale: float | None = None,
        count: int | Counts | None = None,
        mask: Masks | Mapping[ObjectId, Masks] | None = None,
        box: ArrayLike | None = None,
        within: ArrayLike | None = None,
        off_centre: bool = False,
    ) -> list[Pose]:
        """The poses in the frame of the camera that `K` describes, most confident first.

        image: an RGB uint8 array or tensor, a PIL image, or a file.
        K: a 3x3 matrix, a calibration file, or "fx,fy,cx,cy". `distortion` is in OpenCV's order.
        depth: along z and registered to the image; an array in mm, or a file. `depth_scale` is mm for each unit.
        count: how many of each object there are, for all or by name. Without it, only confident poses are returned.
        mask: one such picture, or a list with one for each instance; for whichever object fits it best, or by name.
        box, within: only objects whose centres lie in x0, y0, x1, y1 of the image, and from near to far in mm.
        off_centre: confirms a principal point far from the image's centre.
        """
        arguments.check_switches(off_centre=off_centre)
        owned = given_masks.with_owners(mask)
        masks, owners = [one for _, one in owned], [owner for owner, _ in owned]
        shot = load_shot(image, K, distortion, masks, off_centre, depth=depth, depth_scale=depth_scale, box=box)
        return self.locate(shot, count, owners, None if within is None else checked_range(within))

    def locate(
        self, shot: Shot, count: int | Counts | None, owners: Owners, within: tuple[float, float] | None = None
    ) -> list[Pose]:
        """`owners` names the object on each of the shot's masks, or None where it could be any."""
        return [_plain(pose) for pose in self.search(shot, count, owners, within)]

    def search(
        self, shot: Shot, count: int | Counts | None, owners: Owners = (), within: tuple[float, float] | None = None
    ) -> list[Pose]:
        """As `locate`, but the poses keep their cues, and their masks in the `framed` photo."""
        counts: Counts = arguments.checked_counts(count, self.meshes)
        arguments.check_names([owner for owner in owners if owner is not None], self.meshes)
        if not counts:
            return []
        self._check_before(shot, counts, within)
        all_masked = None in owners or set(counts) <= set(owners)
        photo, masks = framed(shot, self.longest_side, np.any(shot.masks, axis=0) if owners and all_masked else None)
        photo = replace(photo, within=within)
        detections, counts = given_masks.as_detections(masks, owners, counts)

        self.onboard(*counts)
        masked = frozenset(name for name in counts if all_masked or name in owners)
        job = Job(lambda: photo, counts, given=partial(ImageResult, detections), masked=masked)
        poses = best_first(self.runner.result(job).findings.poses)
        if None in owners and count is None:  # each mask shows one object, though all were tried on it
            poses = given_masks.best_on_each(poses, masks)
        self._check_after(shot, poses)
        return poses

    def refine(
        self,
        image: Picture,
        K: Camera,
        poses: Sequence[Pose],
        *,
        distortion: ArrayLike | None = None,
        depth: Picture | None = None,
        depth_scale: float | None = None,
        off_centre: bool = False,
    ) -> list[Pose]:
        """A better pose with its confidence for each of the rough `poses`, in their order."""
        arguments.check_switches(off_centre=off_centre)
        shot = load_shot(image, K, distortion, off_centre=off_centre, depth=depth, depth_scale=depth_scale)
        return self.refine_in(shot, poses)

    def refine_in(self, shot: Shot, poses: Sequence[Pose]) -> list[Pose]:
        if not (starts := arguments.checked_starts(poses, self.meshes)):
            return []
        self.runner.method.refining("start poses")
        names = list(dict.fromkeys(start.object for start in starts))
        self._check_before(shot, names)
        self.onboard(*names)
        photo, _ = framed(shot, self.longest_side, cut=around(starts, self.meshes, shot.calibration.K))
        poses = self.runner.refined(photo, starts)
        self._check_after(shot, poses)
        return [_plain(pose) for pose in poses]

    def from_views(
        self, views: Sequence[View], *, count: int | Counts | None = None, off_centre: bool = False
    ) -> list[Pose]:
        """The poses in the views' world, most confident first. `count` is for the scene, whichever views show it."""
        arguments.check_switches(off_centre=off_centre)
        return self.locate_in_views(load_views(views, off_centre), count)

    def locate_in_views(self, views: Sequence[PlacedShot], count: int | Counts | None) -> list[Pose]:
        if not (counts := arguments.checked_counts(count, self.meshes)):
            return []
        self.runner.method.refining("views")
        jobs = []
        for view in views:
            self._check_before(view.shot, counts)
            jobs.append(Job(partial(placed, view, self.longest_side), counts))
        self.onboard(*counts)
        poses = best_first(self.runner.result(ViewsJob(jobs, [view.name for view in views])).findings.poses)
        for view in views:
            self._check_after(view.shot, [view.camera.to_camera(pose) for pose in poses])
        return [_plain(pose) for pose in poses]

    def tracker(
        self,
        K: Camera,
        *,
        distortion: ArrayLike | None = None,
        count: int | Counts | None = None,
        start: Sequence[Pose] | None = None,
        off_centre: bool = False,
        live: bool = False,
    ) -> Tracker:
        """Follows the objects through one camera's frames. It finds them by itself, unless `start` has their poses."""
        return Tracker(self, K, distortion=distortion, count=count, start=start, off_centre=off_centre, live=live)

    def onboard(self, *names: ObjectId, progress: Callable[[float], None] = lambda share: None) -> None:
        """Does now what the first photo would wait for, for these objects or for all."""
        arguments.check_names(names, self.meshes)
        for name in names or self.meshes:
            if name not in self._onboarded:
                self._prepared.onboard(name, progress)
                self._onboarded.add(name)
            progress(1)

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
        depth: Picture | None = None,
        depth_scale: float | None = None,
        off_centre: bool = False,
    ) -> np.ndarray:
        """The photo with the poses drawn in: without lens distortion, and OVERLAY_SIDE pixels long at most."""
        poses = arguments.checked_poses(poses, self.meshes)
        arguments.check_switches(off_centre=off_centre)
        shot = load_shot(image, K, distortion, off_centre=off_centre, depth=depth, depth_scale=depth_scale)
        photo, _ = framed(shot, OVERLAY_SIDE)
        labels = [label(pose) for pose in poses]
        return draw_poses(
            photo.rgb, photo.K, poses, self.meshes.__getitem__, labels=labels, axes=True, depth=photo.depth
        )

    def _check_before(self, shot: Shot, names: Collection[ObjectId], within: tuple[float, float] | None = None) -> None:
        scale = ScaleCheck(self.meshes, self.units, shot.calibration.K, shot.rgb.shape)
        if not self.true_size:
            scale.before(names)
        if within:
            scale.range(names, within)
        DepthCheck(self.meshes, shot).before(self.true_size)

    def _check_after(self, shot: Shot, poses: Sequence[Pose]) -> None:
        """`poses` are in the shot's frame."""
        if not self.true_size:
            ScaleCheck(self.meshes, self.units, shot.calibration.K, shot.rgb.shape).after(best_first(poses))
        DepthCheck(self.meshes, shot).after(poses)

    @cached_property
    def _prepared(self) -> Runner:
        self.runner.method.prepare()
        return self.runner


def _plain(pose: Pose) -> Pose:
    """Without what the stages keep on it."""
    return Pose(pose.object, pose.R, pose.t, float(pose.confidence), presence=pose.presence, id=pose.id)
