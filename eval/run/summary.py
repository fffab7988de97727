"""What a finished run prints."""

from collections.abc import Mapping

from ..scoring.precision import Precision
from ..scoring.tables import format_evaluation, format_precision, format_table, score_cells
from .evaluate import Outcome
from .folder import REPORT
from .recognition import is_report


def format_labels(labels: Mapping[str, str]) -> str:
    return "\n".join(f"{part:<10}{label}" for part, label in labels.items()) + "\n"


def format_outcome(outcome: Outcome) -> str:
    title, notes = format_labels(outcome.labels), [f"Note: {note}" for note in outcome.notes]
    if outcome.final is None:
        lines = [title, *notes, f"{outcome.dataset.title} has no ground truth, so this run cannot be scored."]
    elif isinstance(outcome.final, Precision):
        lines = [format_precision(outcome.final, outcome.dataset, title, notes)]
    else:
        lines = [format_evaluation(outcome.final, outcome.dataset, title, notes)]
    if outcome.final is not None and outcome.coarse is not None:
        both = {"coarse": outcome.coarse, "refined": outcome.final}
        lines += ["", format_table([{"poses": name, **score_cells(one)} for name, one in both.items()])]
    lines += ["", "Seconds per image: " + ", ".join(f"{name} {time:.2f}" for name, time in outcome.stages.items())]
    if onboarding := str(outcome.onboarding):
        lines.append(f"Onboarding: {onboarding}")
    lines.append(f"Results: {outcome.csv}")
    if is_report(report := outcome.csv.with_name(REPORT)):
        lines.append(f"Report: {report}")
    return "\n".join(lines)
