"""How well a frame bears out a pose, and what that means for an instance that has been seen better or worse."""

from typing import NamedTuple

ENOUGH_EDGE = 0.55  # of the instance's best
LEAST_EDGE = 0.25
ENOUGH_PAINT, ENOUGH_LOOK, ENOUGH_DEPTH, ENOUGH_SHADING = 0.12, 0.2, 0.5, 0.65
SEEN_THROUGH = 0.7  # the share of the surface at which nothing else counts any more
PAINTED = 0.2  # the share of the mesh's patches that are found at best, from which they can be relied on
RISING, FALLING = 0.3, 0.005  # the rates at which a best value follows each frame's
SETTLING = 0.8  # likewise, after a drop in the score
AS_USUAL = 0.85  # of the usual score, from which a fit needs no second opinion
AMPLE = 1.3  # support
DOUBTFUL_EDGE, DOUBTFUL_PAINT = 0.7, 0.25  # of the best
PATIENCE = 6  # how many times longer a doubt is borne while something else still fits


class Evidence(NamedTuple):
    """Shares are of the whole object, so whatever is hidden lowers them."""

    edge: float  # the share of the outline that lies on an edge
    paint: float = 0.0  # of the patches of the mesh's own colours that are found
    look: float = 0.0  # of the patches of an earlier frame that are found
    depth: float = 0.0  # of the surface that the sensor measures
    seen_through: float = 0.0  # of the surface that the sensor measures something behind
    shading: float = 0.0  # the correlation with the lit surface, where that was compared

    @property
    def score(self) -> float:
        """For comparing poses. An earlier look is left out, as it follows whatever it was taken from."""
        return self.edge + 1.5 * self.paint + 0.5 * self.depth - self.seen_through

    @property
    def inner(self) -> float:
        """From 1, the mesh's surface is seen there."""
        # Some light makes any mesh look like a blank wall.
        shading = max(self.shading, 0) * min(self.edge / LEAST_EDGE, 1)
        return _jointly(self.paint / ENOUGH_PAINT, self.depth / ENOUGH_DEPTH, shading / ENOUGH_SHADING)


class Expectation:
    """What an instance's evidence has been."""

    def __init__(self, first: Evidence) -> None:
        self.score, self.edge, self.paint = first.score, first.edge, first.paint  # near the best of late
        self.suspicion = 0.0  # the frames in a row that fell short of it

    @property
    def painted(self) -> bool:
        return self.paint >= PAINTED

    def update(self, evidence: Evidence) -> None:
        shortfall = self._shortfall(evidence)
        self.suspicion = self.suspicion + shortfall if shortfall else 0.0
        # After a drop the wider fits have been tried, and need not be again in every frame.
        rate = (
            RISING if evidence.score > self.score else SETTLING if evidence.score < AS_USUAL * self.score else FALLING
        )
        self.score += rate * (evidence.score - self.score)
        self.edge += (RISING if evidence.edge > self.edge else FALLING) * (evidence.edge - self.edge)
        self.paint += (RISING if evidence.paint > self.paint else FALLING) * (evidence.paint - self.paint)

    def anchoring(self, evidence: Evidence) -> float:
        """From 1, the mesh itself is seen there."""
        return _jointly(evidence.edge / max(ENOUGH_EDGE * self.edge, LEAST_EDGE), evidence.inner)

    def support(self, evidence: Evidence) -> float:
        """From 1, the instance is held."""
        solid = max(1 - (evidence.seen_through / SEEN_THROUGH) ** 2, 0) ** 2
        return solid * _jointly(self.anchoring(evidence), evidence.look / ENOUGH_LOOK)

    def is_met(self, evidence: Evidence) -> bool:
        return evidence.score >= AS_USUAL * self.score and self.support(evidence) >= AMPLE

    def recognises(self, evidence: Evidence) -> bool:
        """After it was lost. Some place in some frame will fit its outline by chance, so more must fit than that."""
        if self.painted:
            return evidence.paint >= 2 * DOUBTFUL_PAINT * self.paint and self.support(evidence) >= AMPLE
        inside = _jointly(evidence.inner, evidence.look / (2 * ENOUGH_LOOK))
        return evidence.edge >= DOUBTFUL_EDGE * self.edge and inside >= 0.8 and self.support(evidence) >= AMPLE

    def _shortfall(self, evidence: Evidence) -> float:
        no_edge = evidence.edge < DOUBTFUL_EDGE * self.edge and evidence.inner < 1
        if self.painted and evidence.paint < DOUBTFUL_PAINT * self.paint:
            return 1.0 if no_edge else 2 / PATIENCE  # blur hides paint too, but not for long
        if no_edge:
            return 1 / PATIENCE if evidence.look >= ENOUGH_LOOK else 1.0
        return 0.0


def _jointly(*parts: float) -> float:
    """A little more than the largest."""
    return sum(part**3 for part in parts) ** (1 / 3)
