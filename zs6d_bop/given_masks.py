"""The masks that a user brings, and which object each one shows."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from .io.shots import Picture
from .records import Counts, Detection, ObjectId, Pose

type Masks = Picture | list[Picture] | tuple[Picture, ...]
type Owners = Sequence[ObjectId | None]  # the object on each mask, or None where it could be any


def with_owners(mask: Masks | Mapping[ObjectId, Masks] | None) -> list[tuple[ObjectId | None, Picture]]:
    if isinstance(mask, Mapping):
        return [(owner, one) for owner, some in mask.items() for _, one in with_owners(some)]
    if isinstance(mask, list | tuple):
        return [(None, one) for one in mask]
    return [] if mask is None else [(None, mask)]


def as_detections(masks: Sequence[np.ndarray], owners: Owners, counts: Counts) -> tuple[list[Detection], Counts]:
    """With the counts, where an object that had none has as many instances as masks."""
    detections, counts = [], dict(counts)
    for name in counts:
        if own := [mask for mask, owner in zip(masks, owners) if owner in (name, None)]:
            counts[name] = instances = counts[name] or len(own)
            detections += [Detection(name, mask, 1.0) for mask in _instances(own, instances) if mask.any()]
    return detections, counts


def best_on_each(poses: list[Pose], masks: Sequence[np.ndarray]) -> list[Pose]:
    """`poses` come most confident first."""
    best: dict[int, Pose] = {}
    for pose in poses:
        overlaps = [np.count_nonzero(mask & pose.region) for mask in masks]
        best.setdefault(int(np.argmax(overlaps)), pose)
    return list(best.values())


def _instances(masks: list[np.ndarray], count: int) -> list[np.ndarray]:
    """One mask for several instances is cut into its largest connected pieces."""
    if len(masks) > 1 or count == 1:
        return masks
    _, pieces = cv2.connectedComponents(masks[0].astype(np.uint8))
    return [pieces == piece + 1 for piece in np.argsort(-np.bincount(pieces.ravel().astype(int))[1:])[:count]]
