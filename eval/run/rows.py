"""Poses as rows of a BOP result file."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.records import Pose, best_first
from zs6d_bop.render.overlay import at_or_behind_camera
from zs6d_bop.render.zbuffer import depth_patch

from ..datasets.targets import VISIBLE_ENOUGH, ImageId
from ..scoring.results import Estimate

HIDING = 0.5  # the least confidence of a pose that may hide another


def estimates_of(image: ImageId, poses: Iterable[Pose], seconds: float = -1.0) -> list[Estimate]:
    return [Estimate(*image, int(pose.object), float(pose.confidence), pose.R, pose.t, seconds) for pose in poses]


def shown_in_image(
    poses: Sequence[Pose],
    K: np.ndarray,
    size: tuple[int, int],
    counts: Mapping[int, int | None],
    mesh_of: Callable[[int], Mesh],
) -> list[Pose]:
    """Of a scene's poses, in one camera's frame, those that its image is to get as rows.

    What lies outside the image is left out. BOP counts only as many rows as an image shows instances, so of an object
    that has more poses than that, the hidden ones are left out too.
    """
    nearest, patches = np.full(size[::-1], np.inf, np.float32), {}
    for pose in best_first(poses):
        mesh = mesh_of(int(pose.object))
        if at_or_behind_camera(mesh, pose.R, pose.t):
            continue
        depth, top, left = depth_patch(mesh.vertices, mesh.faces, pose.R, pose.t, K, size[1], size[0])
        if np.isfinite(depth).any():
            window = nearest[top : top + depth.shape[0], left : left + depth.shape[1]]
            patches[pose] = depth.astype(np.float32), window
            if pose.confidence >= HIDING:
                np.minimum(window, patches[pose][0], out=window)
    shares = {pose: (depth <= window)[np.isfinite(depth)].mean() for pose, (depth, window) in patches.items()}
    left_over = Counter(pose.object for pose in shares)
    for pose in sorted(shares, key=shares.__getitem__):
        count = counts.get(int(pose.object))
        if count is not None and left_over[pose.object] > count and shares[pose] < VISIBLE_ENOUGH:
            left_over[pose.object] -= 1
            del patches[pose]
    return list(patches)
