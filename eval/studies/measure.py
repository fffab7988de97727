"""A table's runs as one tidy frame: a row for each run, kind of pose and group of objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from zs6d_bop.records import RIGHT_WITHIN

from ..run.evaluate import Outcome
from ..scoring.frame import error_frame
from ..scoring.precision import Precision, Scores
from ..scoring.results import read_results
from .plan import Variant
from .study import Table

ALL = "all"

CONFIDENCE_BINS = 10


def is_curve(table: Table) -> bool:
    """Whether the last axis is a scale, along which each point is compared with the one before."""
    names = list(list(table.points().values())[-1])
    return len(names) > 1 and bool(pd.to_numeric(pd.Series(names), errors="coerce").notna().all())


def measure(table: Table, runs: Sequence[tuple[Variant, Outcome]]) -> pd.DataFrame:
    rows, curve = [], is_curve(table)
    references: dict[tuple[str, ...], Scores] = {}
    for variant, outcome in runs:
        about = _costs(outcome) | {f"{part}_used": label for part, label in variant.labels.items()}
        about |= {"data": outcome.dataset.title, "notes": "; ".join(outcome.notes)}
        for poses, evaluation in _poses(outcome).items():
            if "calibration" in table.show:  # of the final poses: a coarse pose's score only ranks it
                final = evaluation is outcome.final
                about["calibration_error"] = calibration_error(reliability(outcome)) if final else np.nan
            for objects, part in _groups(evaluation, outcome, table.split).items():
                series = (*list(variant.point.values())[:-1], poses, objects)
                scores = _scores(part) | _gain(part, references.get(series))
                rows.append(variant.point | {"poses": poses, "objects": objects} | scores | about)
                if curve or series not in references:
                    references[series] = part
    return pd.DataFrame(rows)


def reliability(outcome: Outcome) -> pd.DataFrame:
    return reliability_bins(error_frame(outcome.dataset, read_results(outcome.csv), outcome.targets))


def reliability_bins(errors: pd.DataFrame) -> pd.DataFrame:
    """For each bin of confidence that has poses: their number, mean confidence and share of right ones."""
    judged = pd.DataFrame({"confidence": errors.score.clip(0, 1), "right": errors.mssd < RIGHT_WITHIN})
    bins = judged.groupby((judged.confidence * CONFIDENCE_BINS).astype(int).clip(upper=CONFIDENCE_BINS - 1).to_numpy())
    return bins.mean().assign(poses=bins.size())


def calibration_error(bins: pd.DataFrame) -> float:
    return float(np.average((bins.confidence - bins.right).abs(), weights=bins.poses)) if len(bins) else np.nan


def _poses(outcome: Outcome) -> dict[str, Scores]:
    assert outcome.final is not None
    if outcome.coarse is not None:
        return {"coarse": outcome.coarse, "refined": outcome.final}
    return {"coarse" if "views" in outcome.labels else "plug-in": outcome.final}


def _groups(evaluation: Scores, outcome: Outcome, split: str | None) -> dict[str, Scores]:
    obj_ids, groups = sorted(set(evaluation.instances["obj_id"].tolist())), {}
    if split == "object":
        groups = {str(obj_id): {obj_id} for obj_id in obj_ids}
    elif split == "symmetry":
        symmetric = set(filter(outcome.dataset.is_symmetric, obj_ids))
        groups = {"symmetric": symmetric, "other": set(obj_ids) - symmetric}
    return {ALL: evaluation} | {name: evaluation.of_objects(group) for name, group in groups.items() if group}


def _scores(evaluation: Scores) -> dict[str, Any]:
    """`score` is the AR or the mAP, as `measure` says."""
    known = evaluation.parts() if isinstance(evaluation, Precision) else evaluation.recalls()
    parts = {name: known.get(name, np.nan) for name in ("vsd", "mssd", "mspd")}
    low, high = evaluation.interval()
    scores = {"measure": evaluation.MEASURE, "score": evaluation.overall(), "score_low": low, "score_high": high}
    return {"targets": len(evaluation), **scores, **parts}


def by_measure(frame: pd.DataFrame) -> pd.DataFrame:
    """With the scores in columns named `ar` or `map`, so that no sum or plot mixes the two."""
    named = frame.copy()
    for measure in frame.measure.unique():
        for column in ("score", "score_low", "score_high"):
            values = frame[column].where(frame.measure == measure)
            named.insert(list(named).index("measure"), column.replace("score", measure.lower()), values)
    return named.drop(columns=["measure", "score", "score_low", "score_high"])


def _gain(evaluation: Any, reference: Scores | None) -> dict[str, float]:
    gain = low = high = relative = np.nan
    if reference is not None and evaluation.shares_targets(reference):
        gain, low, high = evaluation.difference(reference)
        relative = gain / (reference.overall() or np.nan)
    return {"gain": gain, "gain_low": low, "gain_high": high, "relative_gain": relative}


def _costs(outcome: Outcome) -> dict[str, float]:
    return {
        "detection_seconds": outcome.detection_seconds if outcome.detection_seconds >= 0 else np.nan,
        "pose_seconds": outcome.pose_seconds,
        **{f"stage_{name}": seconds for name, seconds in outcome.stages.items()},
        "onboarding_seconds": outcome.onboarding.seconds,
        "onboarding_mb": outcome.onboarding.megabytes,
    }
