"""One object in one photo. What a user may know of its place comes from the true pose, so it is an oracle's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.targets import Targets
from bop_eval.datasets.truth import GroundTruth
from bop_eval.scoring.distances import max_symmetric_distances

from zs6d_bop.geometry.camera import project
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.records import Pose

RANGE = np.array([0.8, 1.2])  # of the true distance


@dataclass(frozen=True, eq=False)
class Case:
    rgb: np.ndarray
    K: np.ndarray
    mesh: Mesh
    symmetries: Symmetries
    true: Pose  # with its visible mask

    def box(self, scale: float = 1.0) -> np.ndarray:
        """x0, y0, x1, y1: so many times the size of the box around the whole object, hidden parts included."""
        pixels = project(self.mesh.extremes @ self.true.R.T + self.true.t, self.K)
        corners = np.array([pixels.min(0), pixels.max(0)])
        corners = corners.mean(0) + scale * (corners - corners.mean(0))
        return corners.clip(0, np.array(self.rgb.shape[1::-1]) - 1).ravel()

    @property
    def within(self) -> np.ndarray:
        return RANGE * np.linalg.norm(self.true.R @ self.mesh.centre + self.true.t)

    def error(self, poses: Sequence[Pose]) -> float:
        """The first one's MSSD in diameters."""
        return mssd(poses[0], self.true, self.mesh, self.symmetries) if poses else np.inf


def cases(dataset: BopDataset, targets: Targets) -> Iterator[Case]:
    """Of the targets that have one instance."""
    truth = GroundTruth(dataset)
    for image, counts in targets.items():
        photo = dataset.photo(image)
        for name, count in counts.items():
            if count == 1:
                (instance,) = truth.valid(image, name, 1)
                true = Pose(name, instance.R, instance.t, 1.0, mask=truth.visible_mask(image, instance.gt_id))
                yield Case(photo.rgb, photo.K, dataset.mesh(name), dataset.symmetries(name), true)


def mssd(pose: Pose, true: Pose, mesh: Mesh, symmetries: Symmetries) -> float:
    """In diameters."""
    estimated, wanted = (one.matrix("mm")[None, :3] for one in (pose, true))
    distances = max_symmetric_distances(estimated, wanted, mesh.extremes, symmetries.transforms(360), False)
    return float(distances[0] / mesh.diameter)
