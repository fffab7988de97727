"""How well a frame bears out a pose, and whether that is enough to hold the object."""

from typing import NamedTuple

ENOUGH_EDGE = 0.55  # of the instance's own best
LEAST_EDGE = 0.25
ENOUGH_PAINT, ENOUGH_LOOK, ENOUGH_DEPTH = 0.12, 0.2, 0.5
MOST_SEEN_THROUGH = 0.35


class Evidence(NamedTuple):
    """Each is a share of the whole object, so whatever is hidden lowers it."""

    edge: float  # of the outline that lies on an edge
    paint: float = 0.0  # of the patches of the mesh's own colours that are found
    look: float = 0.0  # of the patches of an earlier frame that are found
    depth: float = 0.0  # of the surface that the sensor measures
    seen_through: float = 0.0  # of the surface that the sensor measures something behind
    shading: float = 0.0  # the correlation with the lit surface, where that was compared

    @property
    def score(self) -> float:
        """For comparing poses of one instance."""
        return self.edge + self.paint + 0.5 * self.look + 0.5 * self.depth - self.seen_through

    def anchoring(self, best_edge: float) -> float:
        """From 1, the mesh itself is seen there. An earlier look is left out: it follows whatever it was taken from."""
        edge = self.edge / max(ENOUGH_EDGE * best_edge, LEAST_EDGE)
        return _jointly(edge, self.paint / ENOUGH_PAINT, self.depth / ENOUGH_DEPTH)

    def support(self, best_edge: float) -> float:
        """From 1, the object is held."""
        solid = max(1 - (self.seen_through / (2 * MOST_SEEN_THROUGH)) ** 2, 0) ** 2
        return solid * _jointly(self.anchoring(best_edge), self.look / ENOUGH_LOOK)


def _jointly(*parts: float) -> float:
    """A little more than the largest."""
    return sum(part**3 for part in parts) ** (1 / 3)
