"""How far the depth on each object can be believed, from where the photo alone puts it.

A gap is the logarithm of an object's distance by the sensor over that by the photo.
"""

import numpy as np
from scipy.special import expit

from .confidence import SCALE_ERROR

LEAST_SPREAD, SPREAD_PER_SLACK = 0.005, 1.5  # of the photo's distance, after the error that all objects share
FURTHER, NEARER = 0.07, 0.01  # how often a sensor is wrong each way; light that enters or bounces takes longer
USUAL_LIE = 0.08  # of the distance
SUNKEN, SUNKEN_SPREAD = 0.012, 0.002  # of the distance: how far below its support a right pose never reaches
SUNKEN_ODDS = 30.0


def lying(gaps: np.ndarray, slacks: np.ndarray, sunken: np.ndarray) -> np.ndarray:
    """(n,) the probability that the sensor is wrong about each object of one photo.

    `slacks` are the cues of the poses without depth. `sunken` is how far below the support the sensor puts each, less
    how far the photo does, as a share of the distance.
    """
    spreads = np.hypot(LEAST_SPREAD, SPREAD_PER_SLACK * np.exp(slacks))
    lies = np.where(gaps > 0, FURTHER, NEARER) / USUAL_LIE / (1 + abs(gaps) / USUAL_LIE) ** 2
    lies *= 1 + SUNKEN_ODDS * expit((sunken - SUNKEN) / SUNKEN_SPREAD)

    # A focal length or a depth scale that is a little off gives all objects one gap, so each is judged by the others.
    shared = np.linspace(-5, 5, 101)[:, None] * SCALE_ERROR
    honest = (1 - FURTHER - NEARER) * _student((gaps - shared) / spreads) / spreads  # (shared, n)
    log_posterior = np.log(_student(shared / SCALE_ERROR)) + np.log(honest + lies).sum(1, keepdims=True)
    posterior = np.exp(log_posterior - log_posterior.max())
    return (posterior * lies / (honest + lies)).sum(0) / posterior.sum()


def _student(x: np.ndarray) -> np.ndarray:
    """The density of Student's t with three degrees of freedom: a photo's fit is sometimes far off."""
    return 2 / (np.pi * np.sqrt(3)) / (1 + x**2 / 3) ** 2
