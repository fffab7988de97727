"""How hard to look for each instance."""

import math
from collections.abc import Iterable

from ..geometry.mesh import Mesh
from ..records import Counts, Photo

UNKNOWN_COUNT = 2  # instances that are looked for at a time when their number is not given
USUAL_INSTANCES = 7
FEW_MESHES = 4  # of more than these with no count, each is mostly there once or not at all
SPARED_MASKS = 0.5  # share of them, were the distance known exactly
PLAIN_FACE = 0.08  # of the picture's longer side: an object whose smallest face is wider shows on coarser patches too
COARSEST = 0.5


def likely_count(counts: Counts) -> int:
    """Of each object whose count is not given, until its instances show otherwise."""
    return 1 if list(counts.values()).count(None) > FEW_MESHES else UNKNOWN_COUNT


def effort(counts: Counts, area: float = 1.0) -> float:
    """1 or more. With few objects there are few rivals to rule out the clutter, but there is time to look harder.

    `area` is the share of the picture, and so of its clutter, that is searched.
    """
    return max(1.0, USUAL_INSTANCES * area / sum(count or UNKNOWN_COUNT for count in counts.values())) ** 0.7


def searched_area(photo: Photo) -> float:
    return photo.extent**2 if photo.box else 1.0


def share_of_masks(photo: Photo) -> float:
    """Up to 1. A range ranks the masks of the wrong size last, so the narrower it is, the fewer need be tried."""
    if not photo.within:
        return 1.0
    near, far = photo.within
    return 1 - SPARED_MASKS * math.sqrt(near / far)


def share_of_patches(photo: Photo, meshes: Iterable[Mesh]) -> float:
    """Up to 1, along a side of the heat maps. The far end of a range tells how large the objects look at least."""
    if not photo.within:
        return 1.0
    face = min((math.sqrt(mesh.box[1][:2].prod()) for mesh in meshes), default=0.0)  # mm
    picture = max(photo.rgb.shape[:2]) / photo.extent  # pixels, before it was cut
    seen = face * photo.K[0, 0] / photo.within[1] / picture
    return max(PLAIN_FACE / max(seen, PLAIN_FACE), COARSEST)
