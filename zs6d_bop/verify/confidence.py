"""Logistic models from cues to the odds that a pose is right."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from scipy.special import expit

from ..records import Pose

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by `make calibrate`


@cache
def weights() -> dict[str, dict[str, float]]:
    """Per model, a `bias` and each cue's weight.

    `ranking` orders hypotheses. Of a chosen one, `confidence` says if it is right, and `presence` if it is real.
    """
    return json.loads(WEIGHTS_FILE.read_bytes())


def probability(model: str, cues: Mapping[str, float]) -> float:
    terms = weights()[model]
    return float(expit(sum(weight * cues[name] for name, weight in terms.items() if name != "bias") + terms["bias"]))


def ranked(pose: Pose, context: Mapping[str, float]) -> Pose:
    """With its score under `ranking`. `context` has the cues that come from the other poses."""
    off_mask = 1 - pose.cues["visible"]
    hidden = min(context["hidden"], off_mask)
    cues = {**pose.cues, **context, "hidden": hidden, "unexplained": off_mask - hidden}
    # Outline that other poses hide need show nothing.
    exposed = cues["unexplained"] / max(off_mask, 1e-3)
    cues |= {"stray": exposed * cues["bare"], "through": exposed * cues["backdrop"]}
    return replace(pose, confidence=probability("ranking", cues), cues=cues)
