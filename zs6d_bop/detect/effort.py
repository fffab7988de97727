"""How hard to look for each instance."""

from ..records import Counts

UNKNOWN_COUNT = 2  # instances that are looked for at a time when their number is not given
USUAL_INSTANCES = 7
FEW_MESHES = 4  # of more than these with no count, each is mostly there once or not at all


def likely_count(counts: Counts) -> int:
    """Of each object whose count is not given, until its instances show otherwise."""
    return 1 if list(counts.values()).count(None) > FEW_MESHES else UNKNOWN_COUNT


def effort(counts: Counts) -> float:
    """1 or more. With few objects there are few rivals to rule out the clutter, but there is time to look harder."""
    return max(1.0, USUAL_INSTANCES / sum(count or UNKNOWN_COUNT for count in counts.values())) ** 0.7
