"""One view's matches as a scored pose."""

from collections.abc import Callable

import numpy as np

from ..geometry.mesh import Mesh
from ..records import Detection, Matches, Pose

WEIGHTS = {"similarity": 0.25, "inliers": 0.55, "detection": 0.2}  # of a coarse pose's score
# The cues that a pose gets from where it came from, as one without matches has them.
UNMATCHED = dict.fromkeys(("similarity", "inliers", "detection", "votes", "derived", "copied", "from_shape"), 0.0)
NEAREST = 0.1  # diameters between the camera and the object, at least


def hypothesis(
    detection: Detection,
    mesh: Mesh,
    matches: Matches,
    solve: Callable[[Matches], tuple[np.ndarray, np.ndarray, float] | None],
) -> Pose | None:
    solution = solve(matches)
    if solution is None:
        return None
    R, t, inliers = solution
    if (mesh.extremes @ R[2] + t[2]).min() < NEAREST * mesh.diameter:
        return None
    cues = UNMATCHED | {"similarity": matches.similarity, "inliers": inliers, "detection": detection.score}
    score = sum(weight * cues[name] for name, weight in WEIGHTS.items())
    return Pose(detection.object, R, t, score, detection.mask, matches, detection.exact, cues)
