"""Scores as text for a terminal."""

from collections.abc import Mapping, Sequence

from ..datasets.bop import BopDataset
from .evaluation import Evaluation
from .precision import Precision, Scores

HEADINGS = {
    "ar": "AR",
    "vsd": "VSD",
    "mssd": "MSSD",
    "mspd": "MSPD",
    "add_recall": "ADD",
    "adds_recall": "ADD-S",
    "add(-s)_recall": "ADD(-S)",
    "add_auc": "AUC ADD",
    "adds_auc": "AUC ADD-S",
    "add(-s)_auc": "AUC ADD(-S)",
    "5deg_5cm_recall": "5deg 5cm",
}
PRECISION_PARTS = {"mssd": "MSSD", "mspd": "MSPD", "mssd_mm": "MSSD mm"}
MEDIAN_HEADINGS = {"rotation_deg": "median deg", "translation_mm": "median mm"}


def format_table(rows: Sequence[Mapping[str, str]]) -> str:
    """Columns in the order in which they first appear; the first is set left, and the others right."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([row.get(column, "-") for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)


def recall_cells(recalls: Mapping[str, float], digits: int = 3) -> dict[str, str]:
    return {heading: f"{recalls[name]:.{digits}f}" for name, heading in HEADINGS.items() if name in recalls}


def _cells(evaluation: Evaluation, digits: int = 3) -> dict[str, str]:
    medians = {MEDIAN_HEADINGS[name]: f"{x:.1f}" for name, x in evaluation.medians().items() if x is not None}
    return {"targets": str(len(evaluation)), **recall_cells(evaluation.recalls(), digits), **medians}


def score_cells(scores: Scores) -> dict[str, str]:
    if isinstance(scores, Evaluation):
        return recall_cells(scores.recalls())
    parts = {PRECISION_PARTS[metric]: f"{value:.3f}" for metric, value in scores.parts().items()}
    return {scores.MEASURE: f"{scores.overall():.3f}", **parts}


def _coverage(scored: Scores, dataset: BopDataset) -> str:
    seconds = scored.seconds_per_image
    time = f"{seconds:.3g} s per image" if seconds >= 0 else "time unknown"
    return f"{dataset.title}: {scored.images_with_rows} of {scored.target_images} target images have rows; {time}"


def format_precision(precision: Precision, dataset: BopDataset, title: str, notes: Sequence[str] = ()) -> str:
    rows = [
        {"object": label, "targets": str(len(part)), "rows": str(len(part.rows)), **score_cells(part)}
        for label, part in {**precision.by_object(), "all": precision}.items()
    ]
    name, (low, high) = "BOP25" if dataset.spec.industrial else "BOP24", precision.interval()
    headline = f"{name} mAP {precision.overall():.4f}  (95% interval over images: {low:.3f} to {high:.3f})"
    return "\n".join(
        [title, _coverage(precision, dataset), "", format_table(rows), "", headline, *notes, *precision.notes]
    )


def format_evaluation(
    evaluation: Evaluation,
    dataset: BopDataset,
    title: str,
    notes: Sequence[str] = (),
    breakdowns: Sequence[str] = ("object",),
) -> str:
    lines = [title, _coverage(evaluation, dataset)]
    for breakdown in breakdowns:
        parts = {**evaluation.by(breakdown), "all": evaluation}
        lines += ["", format_table([{breakdown: label, **_cells(part)} for label, part in parts.items()])]
    lines.append("")
    recalls = evaluation.recalls()
    for metric in evaluation.headline_metrics():
        low, high = evaluation.interval(metric)
        lines.append(f"{HEADINGS[metric]} {recalls[metric]:.4f}  (95% interval over images: {low:.3f} to {high:.3f})")
    if "ar" in recalls and (published := dataset.published_for(evaluation.target_images, len(evaluation))):
        figures = "; ".join(f"{method} {ar:.3f}" for method, ar in published.items())
        lines.append(f"Published in the ZS6D paper, on all of {dataset.title}: {figures}")
    return "\n".join([*lines, *notes, *evaluation.notes])


def print_evaluation(evaluation: Evaluation, dataset: BopDataset, title: str, notes: Sequence[str] = ()) -> None:
    print(format_evaluation(evaluation, dataset, title, notes))
