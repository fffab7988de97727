"""Which poses of an object say the same thing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.regions import overlap
from ..objects.model import Models, ObjectModel
from ..records import RIGHT_WITHIN, Matches, Pose

PROBES = 24
LENT_MATCHES = 24
DEPTH_WEIGHT = 0.15  # a photo fixes depth far less well than the other two axes
SAME_MASK = 0.85  # share of each that lies in the other
AGREEING = 0.12  # diameters
DISTINCT = 1.5 * RIGHT_WITHIN
UNLIKELY = 0.05  # a hypothesis below this is not worth following up


def distances(pose: Pose, others: Sequence[Pose], model: ObjectModel) -> tuple[np.ndarray, np.ndarray]:
    """To each other pose of the same object: how far any point moves, in diameters, and under which (4, 4) symmetry."""
    mesh, transforms = model.low_poly, model.symmetry_transforms
    probes = mesh.extremes[:: max(len(mesh.extremes) // PROBES, 1)]
    own = (probes @ transforms[:, :3, :3].transpose(0, 2, 1) + transforms[:, None, :3, 3]) @ pose.R.T + pose.t
    centre = pose.R @ mesh.centre + pose.t
    theirs = np.array([probes @ other.R.T + other.t for other in others]).reshape(-1, 1, len(probes), 3)
    # Slide each along its own line of sight, most of the way to this pose's depth.
    centres = np.array([other.R @ mesh.centre + other.t for other in others]).reshape(-1, 1, 1, 3)
    theirs = theirs + centres * (centre[2] / centres[..., 2:] - 1) * (1 - DEPTH_WEIGHT)
    apart = np.sqrt(((theirs - own) ** 2).sum(3).max(2)) / mesh.diameter  # (others, symmetries)
    return apart.min(1), transforms[apart.argmin(1)]


def same_mask(first: np.ndarray, second: np.ndarray, share: float = SAME_MASK) -> bool:
    return first is second or min(overlap(first, second)) > share


def repeats(pose: Pose, earlier: Sequence[Pose], models: Models, within: float) -> bool:
    """Whether one of the earlier poses is of its object, on its mask, and within so many diameters of it."""
    same = [other for other in earlier if other.object == pose.object]
    for other, apart in zip(same, distances(pose, same, models[pose.object])[0]):
        if apart < within and same_mask(pose.region, other.region):
            return True
    return False


def merged(poses: Sequence[Pose], model: ObjectModel) -> list[Pose]:
    """`poses` of one object and mask, best first, with each joined to the first that it is equivalent to.

    A joined pose counts as a vote, and lends its best matches, carried over by the symmetry that relates the two.
    """
    kept: list[Pose] = []
    for pose in poses:
        apart, symmetries = distances(pose, kept, model)
        if not kept or apart.min() >= RIGHT_WITHIN:
            kept.append(pose)
            continue
        nearest = int(apart.argmin())
        leader, matches = kept[nearest], kept[nearest].matches
        if matches and pose.matches:
            matches = _pooled(matches, pose.matches, np.linalg.inv(symmetries[nearest]))
        votes = np.log1p(np.exp(leader.cues["votes"]))  # the logarithm of their number
        kept[nearest] = replace(leader, matches=matches, cues={**leader.cues, "votes": float(votes)})
    return kept


def _pooled(own: Matches, other: Matches, transform: np.ndarray) -> Matches:
    """The best of the other's matches, moved by `transform` (4, 4), rank just below the best of its own."""
    points = other.points[:LENT_MATCHES] @ transform[:3, :3].T + transform[:3, 3]
    place = min(LENT_MATCHES, len(own.pixels))
    pixels = np.insert(own.pixels, place, other.pixels[:LENT_MATCHES], 0)
    return replace(own, pixels=pixels, points=np.insert(own.points, place, points, 0))


def odds(pose: Pose) -> float:
    return (pose.confidence + 1e-6) / (1 - pose.confidence + 1e-6)


def consensus(pose: Pose, same: Sequence[Pose], model: ObjectModel) -> Pose:
    """The pose, averaged with those that came to nearly the same from other masks or views.

    `same` are its object's hypotheses on its pixels, itself among them. Their odds add to its own, though not in full.
    """
    apart, symmetries = distances(pose, same, model)
    near = np.flatnonzero(apart < AGREEING).tolist() or [same.index(pose)]
    weights, centre = np.array([odds(same[i]) for i in near]), model.low_poly.centre
    R = Rotation.from_matrix([same[i].R @ symmetries[i, :3, :3].T for i in near]).mean(weights).as_matrix()
    t = np.average([same[i].R @ centre + same[i].t for i in near], 0, weights) - R @ centre
    pooled = odds(pose) ** 0.3 * weights.sum() ** 0.7
    return replace(pose, R=R, t=t, confidence=float(pooled / (1 + pooled)))


def distinct_from(pose: Pose, others: Sequence[Pose], model: ObjectModel) -> list[Pose]:
    return [other for other, apart in zip(others, distances(pose, others, model)[0]) if apart > DISTINCT]


def rivalry(pose: Pose, rivals: Sequence[Pose]) -> float:
    """0..1: the best rival's odds, as a share of the pose's."""
    return min(max(map(odds, rivals), default=0.0) / odds(pose), 1.0)
