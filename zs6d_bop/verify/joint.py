"""What several views say of one pose together."""

import math

# A view that does not show an object may have something unknown in front of it, so it can object only so much.
HIDDEN = 0.2  # the probability of that
NEUTRAL = -3.3  # the log odds under `ranking` at which a view speaks neither for a pose nor against it
WEIGHT = 0.65  # of a further view's log odds, whose errors are partly the first one's


def log_odds(probability: float) -> float:
    return math.log((probability + 1e-6) / (1 - probability + 1e-6))


def evidence(ranking: float, covered: float) -> float:
    """What a further view adds to a pose's log odds, from its own. `covered` is the share known to be out of sight."""
    hidden = HIDDEN + (1 - HIDDEN) * min(covered, 1.0) ** 2
    return math.log(hidden + (1 - hidden) * math.exp(WEIGHT * (ranking - NEUTRAL)))
