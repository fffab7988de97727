"""The instances by id, and which of them a newly found one is."""

import math

import numpy as np

from ..records import Counts, ObjectId
from .instance import Instance

DEPTH_WEIGHT = 0.3  # a frame fixes distance less well than the other two axes
ALIKE = 0.15  # diameters between the sizes, and the centres, of two objects that cannot both be there


class Roster(dict[int, Instance]):
    """A lost instance stays, for the next of its kind that is found. So there are never more than were seen at once."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts

    def admit(self, instance: Instance) -> None:
        """Under a new id, unless its object's count is reached."""
        if sum(other.name == instance.name for other in self.values()) < (self.counts[instance.name] or math.inf):
            self[len(self) + 1] = instance

    def has_look_alike_at(self, new: Instance) -> bool:
        """A search for one object alone takes a held twin of it for that."""
        others = (other for other in self.values() if other.held and other.name != new.name)
        alike = (other for other in others if abs(math.log(other.mesh.diameter / new.mesh.diameter)) < ALIKE)
        return any(apart(new.shown.centre, other) < ALIKE for other in alike)

    def shortfall(self) -> dict[ObjectId, int | None]:
        """The counts of the objects of which fewer are held than are known to exist. With none known, of all."""
        if not self:
            return dict(self.counts)
        shortfall: dict[ObjectId, int | None] = {}
        for name, count in self.counts.items():
            held = [instance.held for instance in self.values() if instance.name == name]
            if sum(held) < (count or len(held)):
                shortfall[name] = count or len(held)
        return shortfall

    def pairs(self, found: list[Instance], ids: list[int], reach: float) -> list[tuple[int, Instance]]:
        """Some of the ids, each with the nearest found instance of its object within so many diameters."""
        gaps = []
        for id in ids:
            kin = [(i, new) for i, new in enumerate(found) if new.name == self[id].name]
            gaps += [(apart(new.shown.centre, self[id]), id, i) for i, new in kin]
        pairs: dict[int, Instance] = {}
        for gap, id, i in sorted(gaps):
            if gap < reach and id not in pairs and found[i] not in pairs.values():
                pairs[id] = found[i]
        return list(pairs.items())


def apart(centre: np.ndarray, instance: Instance) -> float:
    """In the instance's diameters, with the other centre slid most of the way to its depth."""
    (x, y, z), (own_x, own_y, own_z) = centre.tolist(), instance.shown.centre.tolist()
    scale = own_z / max(z, 1e-9)
    return math.hypot(x * scale - own_x, y * scale - own_y, DEPTH_WEIGHT * (z - own_z)) / instance.mesh.diameter
