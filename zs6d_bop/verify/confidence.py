"""Logistic models from cues to the odds that a pose is right."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from ..geometry.mesh import Mesh
from ..records import RIGHT_WITHIN, Pose

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by `make calibrate`
WITH_DEPTH = "_with_depth"  # ends the name of each model's counterpart
SCALE_ERROR = 0.014  # the deviation of a real mesh's size and a real focal length together, which a simulation lacks
DEPTH_ERROR = 0.005  # and that of a depth camera's distances


@cache
def weights() -> dict[str, dict[str, float]]:
    """Per model, a `bias` and each cue's weight.

    `ranking` orders hypotheses. Of a chosen one, `confidence` says if it is right, and `presence` if it is real.
    """
    return json.loads(WEIGHTS_FILE.read_bytes())


def probability(model: str, cues: Mapping[str, float]) -> float:
    """As far as the object is `sensed`, a second model weighs the photo's log odds with the cues from depth."""
    log_odds = _log_odds(model, cues)
    if sensed := cues.get("sensed"):
        log_odds += sensed * (_log_odds(model + WITH_DEPTH, {**cues, "photo": log_odds}) - log_odds)
    return float(expit(log_odds))


def _log_odds(model: str, cues: Mapping[str, float]) -> float:
    terms = weights()[model]
    return sum(weight * cues[name] for name, weight in terms.items() if name != "bias") + terms["bias"]


def ranked(pose: Pose, context: Mapping[str, float]) -> Pose:
    """With its score under `ranking`. `context` has the cues that come from the other poses."""
    off_mask = 1 - pose.cues["visible"]
    hidden = min(context["hidden"], off_mask)
    cues = {**pose.cues, **context, "hidden": hidden, "unexplained": off_mask - hidden}
    # Outline that other poses hide need show nothing.
    exposed = cues["unexplained"] / max(off_mask, 1e-3)
    cues |= {"stray": exposed * cues["bare"], "through": exposed * cues["backdrop"]}
    return replace(pose, confidence=probability("ranking", cues), cues=cues)


def rated(pose: Pose, mesh: Mesh) -> Pose:
    """A chosen pose, with its presence and its final confidence. Only what is there can be right."""
    presence = probability("presence", pose.cues)
    # No photo shows an error in scale, and the further the object, the more of its diameters that moves it.
    sensed = pose.cues.get("sensed", 0.0) * (1 - pose.cues.get("contradicted", 0.0))
    error = SCALE_ERROR + sensed * (DEPTH_ERROR - SCALE_ERROR)
    spread = error * float(np.linalg.norm(pose.R @ mesh.centre + pose.t)) / mesh.diameter
    near_enough = math.erf(RIGHT_WITHIN / (math.sqrt(2) * spread + 1e-9)) * pose.cues.get("trust", 1.0)
    return replace(
        pose, confidence=min(probability("confidence", pose.cues) * near_enough, presence), presence=presence
    )
