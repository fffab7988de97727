"""When a sensor's depth can be taken for an object's."""

FAR_OFF = 3.0  # times nearer or further than a pose; no sensor errs so much, but it may see through glass to a wall
FEWEST_POINTS = 8


def enough_depth(measured: int, total: int, least_share: float, fewest: int = FEWEST_POINTS) -> bool:
    """Whether `measured` of a mask's `total` points speak for it. A few are mostly the backdrop along its rim."""
    return measured >= max(fewest, least_share * total)
