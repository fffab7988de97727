"""How hard to look for each instance."""

from ..records import Counts

UNKNOWN_COUNT = 2  # instances that are looked for at a time when their number is not given
USUAL_INSTANCES = 7
FEW_MESHES = 8  # of more than these with no count, most are taken to be absent


def effort(counts: Counts) -> float:
    """1 or more. With few objects there are few rivals to rule out the clutter, but there is time to look harder."""
    return max(1.0, USUAL_INSTANCES / sum(count or UNKNOWN_COUNT for count in counts.values())) ** 0.7
