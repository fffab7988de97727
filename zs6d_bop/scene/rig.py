"""Several cameras: which objects each has in its frame, and what those say of the calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.camera import project
from ..geometry.directions import unit
from ..geometry.mesh import Mesh
from ..placement import Placement
from ..records import Photo, Pose
from ..render.overlay import at_or_behind_camera

TURN_ERROR, SHIFT_ERROR = np.radians(0.2), 2.0  # the deviation of a usual calibration about and along each axis, in mm
QUALITIES = (0.0, 0.3, 1.0, 3.0)  # times that, of the calibrations that are considered
OUTLYING = 3.0  # deviations


@dataclass(frozen=True, eq=False)
class Sighting:
    """Where one camera alone puts the centre of an instance."""

    view: int
    centre: np.ndarray  # (3,) in that camera's frame
    across: float  # mm: the deviation across the line of sight
    along: float  # and along it


def in_frame(photo: Photo, pose: Pose, mesh: Mesh) -> bool:
    """Whether some of the object's box is in the photo."""
    if at_or_behind_camera(mesh, pose.R, pose.t):
        return False
    corners = project(mesh.extremes @ pose.R.T + pose.t, photo.K)
    return bool((corners.max(0) > 0).all() and (corners.min(0) < photo.rgb.shape[1::-1]).all())


def adjusted(cameras: Sequence[Placement], instances: Sequence[Sequence[Sighting]]) -> list[Placement]:
    """The cameras, moved as little as explains why they put the same instances in different places.

    How exact the calibration is comes from the sightings too, so a good one is left alone. No camera is held fixed, and
    so the world stays where the cameras agree that it is.
    """
    instances = [sightings for sightings in instances if len(sightings) > 1]
    if not instances:
        return list(cameras)
    weights = [np.ones(len(sightings)) for sightings in instances]
    for _ in range(4):
        jacobian, misses = _equations(cameras, instances, weights)
        steps = _steps(jacobian, misses, 1.0)
        weights = [_weights(_moved(cameras, steps), sightings) for sightings in instances]

    def evidence(quality: float) -> float:
        """Twice the log likelihood of the misses, over all calibrations of that quality."""
        spread = np.eye(len(misses)) + quality**2 * jacobian @ jacobian.T
        return float(-misses @ np.linalg.solve(spread, misses) - np.linalg.slogdet(spread)[1])

    jacobian, misses = _equations(cameras, instances, weights)
    return _moved(cameras, _steps(jacobian, misses, max(QUALITIES, key=evidence)))


def _whitening(sighting: Sighting) -> np.ndarray:
    """(3, 3) from mm in the camera's frame to deviations."""
    along = np.outer(unit(sighting.centre), unit(sighting.centre))
    return (np.eye(3) - along) / sighting.across + along / sighting.along


def _triangulation(cameras: Sequence[Placement], sightings: Sequence[Sighting]) -> tuple[np.ndarray, np.ndarray]:
    """(3n, 3) and (3n,): the linear equations for the centre in the world, in deviations."""
    rows = [_whitening(one) @ cameras[one.view].R for one in sightings]
    targets = [_whitening(one) @ (one.centre - cameras[one.view].t) for one in sightings]
    return np.vstack(rows), np.concatenate(targets)


def _weights(cameras: Sequence[Placement], sightings: Sequence[Sighting]) -> np.ndarray:
    rows, targets = _triangulation(cameras, sightings)
    misses = (targets - rows @ np.linalg.lstsq(rows, targets)[0]).reshape(-1, 3)
    return 1 / np.sqrt(1 + (misses**2).sum(1) / OUTLYING**2)


def _equations(
    cameras: Sequence[Placement], instances: Sequence[Sequence[Sighting]], weights: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """For the cameras' turns and shifts, in usual errors. What a moved instance would explain is taken out."""
    jacobians, misses = [], []
    for sightings, weight in zip(instances, weights):
        scale = weight.repeat(3)
        rows, targets = _triangulation(cameras, sightings)
        by_camera = np.zeros((len(rows), len(cameras), 6))
        for number, one in enumerate(sightings):
            motion = np.hstack([TURN_ERROR * np.cross(np.eye(3), one.centre).T, SHIFT_ERROR * np.eye(3)])
            by_camera[3 * number : 3 * number + 3, one.view] = _whitening(one) @ motion
        unexplained = np.linalg.svd(rows * scale[:, None])[0][:, 3:].T * scale
        jacobians.append(unexplained @ by_camera.reshape(len(rows), -1))
        misses.append(unexplained @ targets)
    return np.vstack(jacobians), np.concatenate(misses)


def _steps(jacobian: np.ndarray, misses: np.ndarray, quality: float) -> np.ndarray:
    """(cameras, 6) in usual errors."""
    normal = quality**2 * jacobian.T @ jacobian + np.eye(jacobian.shape[1])
    return np.linalg.solve(normal, quality**2 * jacobian.T @ misses).reshape(-1, 6)


def _moved(cameras: Sequence[Placement], steps: np.ndarray) -> list[Placement]:
    turns = Rotation.from_rotvec(TURN_ERROR * steps[:, :3]).as_matrix()
    return [
        Placement(turn @ camera.R, turn @ camera.t + SHIFT_ERROR * shift)
        for camera, turn, shift in zip(cameras, turns, steps[:, 3:])
    ]
