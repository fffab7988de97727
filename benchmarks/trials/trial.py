"""One way of putting the question to the estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np
from bop_eval.datasets.targets import ImageId, Targets
from bop_eval.datasets.truth import GroundTruth
from bop_eval.run.config import method_from_overrides
from scipy.spatial.transform import Rotation

from zs6d_bop.cache import OBJECT_KINDS, Cache
from zs6d_bop.fingerprint import file_digest
from zs6d_bop.geometry.camera import QUARTER_TURN, quarter_turned
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.records import Counts, ObjectId, Photo, Pose
from zs6d_bop.runner import Job, Runner

from ..datasets import dataset_named
from .depth_faults import Fault, faulty
from .wear import worn, worn_depth


@dataclass(frozen=True)
class Trial:
    dataset: str
    images: tuple[int, int] = (0, 1)  # the first of the data set's images, and the step to the next
    overrides: tuple[str, ...] = ()  # of the method, as on the command line
    scenes: Sequence[int] | None = None  # only these
    depth: bool = False  # the photos come with theirs, which must be a sensor's or a simulated sensor's
    fault: Fault | None = None  # in the depth of one target of each photo
    quarter_turns: int = 0  # of the photos
    worn: bool = False  # the photos, to be as unlike their meshes as real ones are
    reframed: bool = False  # the meshes, to a random frame and origin
    colourless: bool = False  # the meshes, as in an STL file
    alone: bool = False  # one mesh at a time
    counted: bool = True  # whether the estimator is told how many instances there are
    strangers: str | None = None  # ask for this other data set's objects, none of which is there
    absent: int = 0  # also ask for so many of its own objects that are not in the photo

    @property
    def targets(self) -> Targets:
        whole = dataset_named(self.dataset).targets()
        images = [image for image in whole if self.scenes is None or image.scene_id in self.scenes]
        return {image: whole[image] for image in images[self.images[0] :: self.images[1]]}

    @property
    def objects(self) -> list[int]:
        targets = dataset_named(self.strangers).targets() if self.strangers else self.targets
        return sorted({name for counts in targets.values() for name in counts})

    @property
    def runner(self) -> Runner:
        return _runner(self.strangers or self.dataset, self.overrides, self.reframed, self.colourless)

    def jobs(self, image: ImageId) -> list[Job]:
        dataset = dataset_named(self.dataset)
        counts = dict.fromkeys(self.objects, 1) if self.strangers else self.targets[image]
        counts = counts | dict.fromkeys(self._absent_from(image), 1)
        asked: Counts = {name: count if self.counted else None for name, count in counts.items()}
        changes = self.depth, self.fault, self.quarter_turns, self.worn
        photo = partial(_photo, self.dataset, image, *changes)
        inputs = file_digest(dataset.photo_path(image)), dataset.K(image), changes
        groups = [{name: count} for name, count in asked.items()] if self.alone else [asked]
        return [Job(photo, some, inputs) for some in groups]

    def _absent_from(self, image: ImageId) -> list[int]:
        if not self.absent:
            return []
        dataset = dataset_named(self.dataset)
        there = {instance.obj_id for instance in GroundTruth(dataset).instances(image)}
        others = [name for name in dataset.object_ids if name not in there]
        return np.random.default_rng(image).permutation(others)[: self.absent].tolist()

    def in_own_frames(self, pose: Pose) -> Pose:
        """As the data set has the photo and the mesh, and without what would fill the memory."""
        turn = np.linalg.matrix_power(QUARTER_TURN.T, self.quarter_turns)
        frame = _random_frame(int(pose.object)) if self.reframed else np.eye(4)
        R, t = turn @ pose.R @ frame[:3, :3], turn @ (pose.R @ frame[:3, 3] + pose.t)
        return Pose(pose.object, R, t, pose.confidence, cues=pose.cues, presence=pose.presence)


@lru_cache(1)  # so that the jobs on a photo share its features
def _photo(
    dataset: str, image: ImageId, with_depth: bool, fault: Fault | None, quarter_turns: int, wear: bool
) -> Photo:
    photo = dataset_named(dataset).photo(image, with_depth)
    rgb, K, depth = photo.rgb, photo.K, photo.depth
    if wear:
        rgb = worn(rgb, np.random.default_rng(image))
    for _ in range(quarter_turns):
        rgb, K = np.rot90(rgb), quarter_turned(K, rgb.shape[1])
    if depth is not None:
        depth = worn_depth(depth, np.random.default_rng(image)) if wear else depth
        depth = np.rot90(faulty(depth, fault, dataset_named(dataset), image) if fault else depth, quarter_turns)
    return Photo(np.ascontiguousarray(rgb), K, depth=depth)


def _random_frame(seed: int) -> np.ndarray:
    rng, frame = np.random.default_rng(seed), np.eye(4)
    frame[:3, :3], frame[:3, 3] = Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(0, 500, 3)
    return frame


@lru_cache(2)
def _runner(dataset: str, overrides: tuple[str, ...], reframed: bool, colourless: bool) -> Runner:
    names = dataset_named(dataset).object_ids
    models: dict[ObjectId, ObjectModel] = {name: _model(dataset, name, reframed, colourless) for name in names}
    return Runner(models, method_from_overrides(overrides), Cache(kinds=OBJECT_KINDS))


@cache
def _model(dataset: str, name: int, reframed: bool, colourless: bool) -> ObjectModel:
    frame, symmetries = _random_frame(name) if reframed else np.eye(4), dataset_named(dataset).symmetries(name)
    R, t = frame[:3, :3], frame[:3, 3]

    def load() -> Mesh:
        mesh = dataset_named(dataset).mesh(name)
        mesh = replace(mesh, vertices=mesh.vertices @ R.T + t) if reframed else mesh
        return Mesh(mesh.vertices, mesh.faces) if colourless else mesh

    discrete = frame @ symmetries.discrete @ np.linalg.inv(frame)
    return ObjectModel(load, Symmetries(discrete, symmetries.axes @ R.T, symmetries.offsets @ R.T + t))
