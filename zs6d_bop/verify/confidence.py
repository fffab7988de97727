"""Logistic models from cues to the odds that a pose is right."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from scipy.special import expit, logit

from ..records import Pose

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by `make calibrate`
SLIVER = 0.4  # of a silhouette: a mask that shows less than this fits almost any object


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
    cues["stray"] = cues["bare"] * cues["unexplained"] / max(off_mask, 1e-3)
    return replace(pose, confidence=probability("ranking", cues), cues=cues)


def finalist_cues(pose: Pose, rivalry: float) -> dict[str, float]:
    """What `confidence` and `presence` take over from the ranking."""
    ranking = float(logit((pose.confidence + 1e-6) / (1 + 2e-6)))
    sliver = max(SLIVER - pose.cues["visible"], 0)
    return {**pose.cues, "ranking": ranking, "rivalry": rivalry, "sliver": sliver}
