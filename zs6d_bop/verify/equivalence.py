"""Which poses of an object say the same thing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..onboard.catalogue import Catalogue
from ..records import Pose

SYMMETRY_STEPS = 36  # around a continuous axis
PROBES = 24
SAME_POSE = 0.2  # diameters
LENT_MATCHES = 24
DEPTH_WEIGHT = 0.15  # a photo fixes depth far less well than the other two axes


def distances(pose: Pose, others: Sequence[Pose], catalogue: Catalogue) -> tuple[np.ndarray, np.ndarray]:
    """To each other pose of the same object: how far any point moves, in diameters, and under which (4, 4) symmetry."""
    mesh = catalogue.sketch(pose.object)
    transforms = catalogue.kept(
        ("transforms", pose.object), lambda: catalogue.symmetries(pose.object).transforms(SYMMETRY_STEPS)
    )
    probes = mesh.extremes[:: max(len(mesh.extremes) // PROBES, 1)]
    own = (probes @ transforms[:, :3, :3].transpose(0, 2, 1) + transforms[:, None, :3, 3]) @ pose.R.T + pose.t
    centre = pose.R @ mesh.centre + pose.t
    theirs = np.array([probes @ other.R.T + other.t for other in others]).reshape(-1, 1, len(probes), 3)
    # Slide each along its own line of sight, most of the way to this pose's depth.
    centres = np.array([other.R @ mesh.centre + other.t for other in others]).reshape(-1, 1, 1, 3)
    theirs = theirs + centres * (centre[2] / centres[..., 2:] - 1) * (1 - DEPTH_WEIGHT)
    apart = np.sqrt(((theirs - own) ** 2).sum(3).max(2)) / mesh.diameter  # (others, symmetries)
    return apart.min(1), transforms[apart.argmin(1)]


def merged(poses: Sequence[Pose], catalogue: Catalogue) -> list[Pose]:
    """`poses` of one object and mask, best first, with each joined to the first that it is equivalent to.

    A joined pose counts as a vote, and lends its best matches, carried over by the symmetry that relates the two.
    """
    kept: list[Pose] = []
    for pose in poses:
        apart, symmetries = distances(pose, kept, catalogue)
        if not kept or apart.min() >= SAME_POSE:
            kept.append(replace(pose, cues={**pose.cues, "votes": 0.0}))
            continue
        nearest = int(apart.argmin())
        leader, back = kept[nearest], np.linalg.inv(symmetries[nearest])
        matches = leader.matches
        if matches and pose.matches:
            lent = pose.matches.points[:LENT_MATCHES] @ back[:3, :3].T + back[:3, 3]
            pixels = np.insert(
                matches.pixels, min(LENT_MATCHES, len(matches.pixels)), pose.matches.pixels[: len(lent)], 0
            )
            points = np.insert(matches.points, min(LENT_MATCHES, len(matches.points)), lent, 0)
            matches = replace(matches, pixels=pixels, points=points)
        votes = np.log1p(np.exp(leader.cues["votes"]))  # the logarithm of their number
        kept[nearest] = replace(leader, matches=matches, cues={**leader.cues, "votes": float(votes)})
    return kept
