"""Every pose error, for all pairs of an estimate and a true instance at once, on every core."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.threads import thread_map

from ..datasets.targets import ImageId
from ..datasets.truth import GroundTruth
from .distances import cluster, max_symmetric_distances, mean_distance, mean_nearest_distance
from .matching import Pairs
from .thresholds import MSPD_WIDTH, VSD_TAUS
from .vsd import DepthScene, Patch, may_overlap

SYMMETRY_STEPS = math.ceil(math.pi / 0.01)  # bop_toolkit's sampling of a continuous symmetry
PAIRS_PER_TASK = 64


@dataclass(frozen=True, eq=False)
class Model:
    mesh: Mesh
    diameter: float
    symmetries: np.ndarray  # (S, 3, 4), the identity first

    @cached_property
    def clusters(self) -> np.ndarray:
        return cluster(self.mesh.vertices)


class Errors:
    """Each error has an entry for each pair, and is computed when it is first asked for."""

    def __init__(self, truth: GroundTruth, pairs: Pairs) -> None:
        self.truth, self.dataset, self.pairs = truth, truth.dataset, pairs
        obj_ids = sorted(set(pairs.paired["obj_id"].tolist()))
        self.models = dict(zip(obj_ids, thread_map(self._model, obj_ids)))
        self.images = [ImageId(*ids) for ids in pairs.paired[["scene_id", "im_id"]].tolist()]
        self.diameters = np.array([self.models[obj_id].diameter for obj_id in pairs.paired["obj_id"].tolist()])

    def _model(self, obj_id: int) -> Model:
        symmetries = np.ascontiguousarray(self.dataset.symmetries(obj_id).transforms(SYMMETRY_STEPS)[:, :3])
        return Model(self.truth.mesh(obj_id), self.dataset.diameter(obj_id), symmetries)

    def _by_object(self, measure: Callable[[Model, np.ndarray], np.ndarray | list], *shape: int) -> np.ndarray:
        """(P, *shape) from `measure`, which gets some pairs of one object at a time."""
        errors = np.empty((len(self.pairs), *shape))
        tasks = []
        for obj_id, model in self.models.items():
            own = np.flatnonzero(self.pairs.paired["obj_id"] == obj_id)
            tasks += [(model, some) for some in np.array_split(own, len(own) // PAIRS_PER_TASK + 1)]
        for (_, some), measured in zip(tasks, thread_map(lambda task: measure(*task), tasks)):
            errors[some] = measured
        return errors

    def max_distances(self, estimated: np.ndarray, true: np.ndarray, in_pixels: bool) -> np.ndarray:
        return self._by_object(
            lambda model, some: max_symmetric_distances(
                estimated[some], true[some], model.mesh.vertices, model.symmetries, in_pixels
            )
        )

    @cached_property
    def surface_mm(self) -> np.ndarray:
        """MSSD as defined, however far apart the poses are."""
        return self.max_distances(self.pairs.estimated, self.pairs.true, False)

    @cached_property
    def mssd_mm(self) -> np.ndarray:
        """As in bop_toolkit, infinite for translations a diameter apart, even if a symmetry explains that."""
        return np.where(self.translation_mm < self.diameters, self.surface_mm, np.inf)

    @property
    def mssd(self) -> np.ndarray:
        """In diameters."""
        return self.mssd_mm / self.diameters

    @cached_property
    def mspd_px(self) -> np.ndarray:
        cameras = {image: self.dataset.K(image) for image in set(self.images)}
        K = np.array([cameras[image] for image in self.images]).reshape(-1, 3, 3)
        return self.max_distances(K @ self.pairs.estimated, K @ self.pairs.true, True)

    @cached_property
    def mspd(self) -> np.ndarray:
        """In the pixels of a picture 640 wide."""
        stated = self.dataset.spec.image_size if self.dataset.spec.industrial else None  # as bop_toolkit has it
        factors = {image: MSPD_WIDTH / (stated or self.dataset.image_size(image))[0] for image in set(self.images)}
        return self.mspd_px * [factors[image] for image in self.images]

    @cached_property
    def vsd(self) -> np.ndarray:
        """(P, taus)."""
        errors = np.ones((len(self.pairs), len(VSD_TAUS)))
        by_image: dict[ImageId, list[int]] = {}
        for pair in np.flatnonzero(may_overlap(self.pairs.estimated[..., 3], self.pairs.true[..., 3], self.diameters)):
            by_image.setdefault(self.images[pair], []).append(int(pair))
        for some, measured in zip(by_image.values(), thread_map(self._vsd_in_image, by_image.values())):
            errors[some] = measured
        return errors

    def _vsd_in_image(self, some: list[int]) -> list[np.ndarray]:
        image, pairs = self.images[some[0]], self.pairs
        delta = float(self.dataset.spec.vsd_delta)
        scene = DepthScene(self.dataset.depth(image), self.dataset.K(image), delta, VSD_TAUS)
        true: dict[int, Patch] = {}
        errors, drawn_row = [], -1
        for pair in some:  # each pose is drawn once, as an estimate's pairs follow each other
            model, instance = self.models[pairs.paired["obj_id"][pair]], pairs.instance[pair]
            if pairs.row[pair] != drawn_row:
                estimated, drawn_row = scene.draw(model.mesh, pairs.estimated[pair]), pairs.row[pair]
            if instance not in true:
                true[instance] = scene.draw(model.mesh, pairs.true[pair])
            errors.append(scene.discrepancy(estimated, true[instance], model.diameter))
        return errors

    @cached_property
    def add_mm(self) -> np.ndarray:
        estimated, true = self.pairs.estimated, self.pairs.true
        return self._by_object(
            lambda model, some: [mean_distance(estimated[i], true[i], model.mesh.vertices) for i in some]
        )

    @cached_property
    def adds_mm(self) -> np.ndarray:
        estimated, true = self.pairs.estimated, self.pairs.true
        return self._by_object(
            lambda model, some: [
                mean_nearest_distance(estimated[i], true[i], model.mesh.vertices, model.clusters) for i in some
            ]
        )

    @property
    def add_or_adds_mm(self) -> np.ndarray:
        """ADD(-S): ADD-S for the set's symmetric objects, and ADD for the others."""
        symmetric = [obj_id for obj_id in self.models if self.dataset.is_symmetric(obj_id)]
        return np.where(np.isin(self.pairs.paired["obj_id"], symmetric), self.adds_mm, self.add_mm)

    @property
    def rotation_deg(self) -> np.ndarray:
        return angle_from_trace(
            np.einsum("pij,pji->p", self.pairs.estimated[..., :3], np.linalg.inv(self.pairs.true[..., :3]))
        )

    @property
    def translation_mm(self) -> np.ndarray:
        return np.linalg.norm(self.pairs.estimated[..., 3] - self.pairs.true[..., 3], axis=1)

    @cached_property
    def _up_to_symmetry(self) -> np.ndarray:
        """(P, 2) rotation and translation error against the equivalent of the true pose that is nearest in rotation."""

        def measure(model: Model, some: np.ndarray) -> np.ndarray:
            estimated, true = self.pairs.estimated[some], self.pairs.true[some]
            turn = np.linalg.inv(true[..., :3]) @ estimated[..., :3]
            traces = np.einsum("pij,sji->ps", turn, np.linalg.inv(model.symmetries[..., :3]))
            t = np.einsum("pij,pj->pi", true[..., :3], model.symmetries[traces.argmax(1), :, 3]) + true[..., 3]
            return np.column_stack([angle_from_trace(traces.max(1)), np.linalg.norm(estimated[..., 3] - t, axis=1)])

        return self._by_object(measure, 2)

    @property
    def rotation_sym_deg(self) -> np.ndarray:
        return self._up_to_symmetry[:, 0]

    @property
    def translation_sym_mm(self) -> np.ndarray:
        return self._up_to_symmetry[:, 1]


def angle_from_trace(trace: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1)))
