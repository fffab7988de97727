"""What `zs6d score` prints for one result file or several."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from .files import Scored
from .tables import HEADINGS, format_evaluation, format_precision, format_table, recall_cells

PRECISION_HEADINGS = {
    "bop24_mAP": "BOP24 mAP",
    "bop24_mAP_mssd": "mAP MSSD",
    "bop24_mAP_mspd": "mAP MSPD",
    "bop24_mAP_mssd_mm": "mAP MSSD mm",
    **{f"segm_{name}": f"mask {name}" for name in ("AP", "AP50", "AP75", "AR100")},
    **{f"bbox_{name}": f"box {name}" for name in ("AP", "AP50", "AP75", "AR100")},
}


def as_text(results: Sequence[Scored], breakdowns: Sequence[str] | None) -> str:
    """One result is broken down by object unless other breakdowns are named; several only on request."""
    sections = []
    if breakdowns or len(results) == 1:
        sections += [
            format_evaluation(result.evaluation, result.dataset, result.path.name, (), breakdowns or ("object",))
            for result in results
            if result.evaluation is not None
        ]
    if len(results) == 1 and (detection := results[0].detection) is not None:
        sections.append(format_precision(detection, results[0].dataset, f"{results[0].path.name}, as 6D detection"))
    elif len(results) > 1 or results[0].precisions:
        sections.append(_comparison(results))
    if len(results) > 1 and not breakdowns:
        notes = [f"{name}: {note}" for name, result in zip(_names(results), results) for note in result.notes[1:]]
        sections.append("\n".join(notes))
    for metric, (gain, low, high) in _differences(results).items():
        first, second = _names(results)
        interval = f"95% paired interval over images: {low:+.3f} to {high:+.3f}"
        sections.append(f"{HEADINGS.get(metric, metric)} of {first} less that of {second}: {gain:+.4f}  ({interval})")
    return "\n\n".join(filter(None, sections))


def as_json(results: Sequence[Scored], breakdowns: Sequence[str]) -> dict[str, Any]:
    """One result gives its scores alone, as in a run's scores.json. Several are keyed by name."""
    entries = {name: _json_entry(result, breakdowns) for name, result in zip(_names(results), results)}
    if len(results) == 1:
        return next(iter(entries.values()))
    differences = {
        metric: {"difference": gain, "interval": interval}
        for metric, (gain, *interval) in _differences(results).items()
    }
    mean = _mean([result.scores() for result in results])
    return {**entries, "mean": mean, **({"paired": differences} if differences else {})}


def _json_entry(result: Scored, breakdowns: Sequence[str]) -> dict[str, Any]:
    entry: dict[str, Any] = result.scores()
    if result.evaluation is not None:
        for breakdown in breakdowns:
            parts = result.evaluation.by(breakdown).items()
            entry[f"by_{breakdown}"] = {label: {"targets": len(part), **part.scores()} for label, part in parts}
    return entry


def _names(results: Sequence[Scored]) -> list[str]:
    names = [result.path.name for result in results]
    return names if len(set(names)) == len(names) else [str(result.path) for result in results]


def _mean(scores: Sequence[Mapping[str, float | None]]) -> dict[str, float]:
    """Of the scores that every result has. An unknown value, which BOP writes as -1, stays unknown."""
    means = {}
    for key in scores[0]:
        values = [value for each in scores if (value := each.get(key)) is not None]
        if len(values) == len(scores):
            means[key] = fmean(values) if min(values) >= 0 else -1.0
    return means


def _comparison(results: Sequence[Scored]) -> str:
    def cells(values: Mapping[str, float]) -> dict[str, str]:
        precisions = {heading: f"{values[key]:.4f}" for key, heading in PRECISION_HEADINGS.items() if key in values}
        return recall_cells(values, 4) | precisions

    rows, all_values = [], []
    for name, result in zip(_names(results), results):
        evaluation = result.evaluation if len(results) > 1 else None  # a lone one has been shown in full
        all_values.append({**(evaluation.recalls() if evaluation is not None else {}), **result.precisions})
        row = {"result": name, "images with rows": f"{result.images_with_rows} of {result.target_images}"}
        rows.append(row | cells(all_values[-1]))
        if evaluation is not None and evaluation.ar is not None:
            rows[-1]["AR, 95% interval"] = "{:.3f} to {:.3f}".format(*evaluation.interval())
    return format_table(rows + [{"result": "mean", **cells(_mean(all_values))}] * (len(results) > 1))


def _differences(results: Sequence[Scored]) -> dict[str, tuple[float, float, float]]:
    """For exactly two pose results on the same targets."""
    if len(results) != 2 or results[0].dataset.root != results[1].dataset.root:
        return {}
    differences: dict[str, tuple[float, float, float]] = {}
    first, second = (result.evaluation for result in results)
    if first is not None and second is not None and first.shares_targets(second):
        differences |= {metric: first.difference(second, metric) for metric in first.headline_metrics()}
    ours, theirs = (result.detection for result in results)
    if ours is not None and theirs is not None and ours.shares_targets(theirs):
        differences[ours.MEASURE] = ours.difference(theirs)
    return differences
