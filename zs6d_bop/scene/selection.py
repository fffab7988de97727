"""The best poses of each object, one to a mask."""

from collections import Counter
from collections.abc import Iterable

from ..geometry.regions import overlap
from ..records import Counts, ObjectId, Pose, best_first


def select(poses: Iterable[Pose], counts: Counts) -> list[Pose]:
    """Greedily, best first: each pose that is within its object's count, and not on the mask of a better instance."""
    chosen: list[Pose] = []
    found: Counter[ObjectId] = Counter()
    for pose in best_first(poses):
        if found[pose.object] != counts[pose.object] and not any(_on_one_mask(pose, better) for better in chosen):
            chosen.append(pose)
            found[pose.object] += 1
    return chosen


def _on_one_mask(pose: Pose, other: Pose) -> bool:
    return pose.object == other.object and max(overlap(pose.region, other.region)) > 0.5
