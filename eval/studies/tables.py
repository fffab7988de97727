"""A tidy frame as tables for people to read, with the few findings that follow from the numbers alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..run.evaluate import Outcome
from ..scoring.evaluation import Evaluation
from .measure import ALL, is_curve
from .plan import Variant
from .study import Table

SATURATED = 0.01  # AR short of a curve's best
TRUE_MASKS = "GT masks"
OTHER_IMAGES = " (other images: the whole benchmark)"


@dataclass(frozen=True)
class Printed:
    title: str
    rows: list[dict[str, str]]


def printed(table: Table, frame: pd.DataFrame, runs: Sequence[tuple[Variant, Outcome]]) -> list[Printed]:
    tables = _beside_published(runs) if "published" in table.show else []
    tables.append(Printed(table.title, _overall(table, frame)))
    if table.split:
        tables.append(Printed(f"{table.title}, by {table.split}", _split(table, frame)))
    return tables


def caption(table: Table, frame: pd.DataFrame) -> str:
    """What was measured, on what."""
    parts = {"Data": "data"} | {
        name.removesuffix("_used").capitalize(): name for name in frame.columns if name.endswith("_used")
    }
    sentences = [f"{name}: {' / '.join(frame[column].unique())}." for name, column in parts.items()]
    if notes := dict.fromkeys(note for notes in frame.notes for note in notes.split("; ") if note):
        sentences.append(f"Notes: {'; '.join(notes)}.")
    if frame.vsd[frame.measure == "AR"].isna().any():
        sentences.append("Where there is no depth, AR is the mean of MSSD and MSPD.")
    if frame.gain.notna().any():
        sentences.append(f"Gains are over the {'point before' if is_curve(table) else 'first'} on the same targets.")
    return " ".join([*sentences, "Intervals are 95%, by resampling images."])


def findings(table: Table, frame: pd.DataFrame) -> list[str]:
    """For each curve, its largest step and where it levels off."""
    if not is_curve(table):
        return []
    lines, along = [], list(table.axes)[-1]
    for name, curve in series(table, frame).items():
        if curve.gain.notna().any():
            step = int(curve.gain.argmax())
            ends = " to ".join(curve[along].iloc[step - 1 : step + 1])
            level = curve[along][curve.score >= curve.score.max() - SATURATED].iloc[0]
            lines.append(
                f"{name}: the largest step is from {ends} ({curve.gain.iloc[step]:+.3f}), "
                f"and {measures(curve)} first comes within {SATURATED} of its best at {level}."
            )
    return lines


def measures(frame: pd.DataFrame) -> str:
    """What its scores are."""
    return " or ".join(frame.measure.unique())


def series(table: Table, frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows for all objects, in groups that differ only along the last axis."""
    overall = frame[frame.objects == ALL]
    names = overall[[*list(table.axes)[:-1], "poses"]].agg(", ".join, axis=1)
    return {str(name): rows for name, rows in overall.groupby(names, sort=False)}


def _overall(table: Table, frame: pd.DataFrame) -> list[dict[str, str]]:
    extras: dict[str, dict[str, str]] = {
        "time": {"detection_seconds": "detect s", "pose_seconds": "pose s"},
        "stages": {name: f"{name.removeprefix('stage_')} s" for name in frame.columns if name.startswith("stage_")},
        "onboarding": {"onboarding_seconds": "onboard s", "onboarding_mb": "MB an object"},
        "calibration": {"calibration_error": "calibration error"},
    }
    rows = []
    for row in pd.concat(series(table, frame).values()).to_dict("records"):
        cells = {name: str(row[name]) for name in (*table.axes, "poses", "targets")}
        cells |= {
            measure: f"{row['score']:.3f}" if measure == row["measure"] else "-" for measure in frame.measure.unique()
        }
        cells["interval"] = f"{row['score_low']:.3f} to {row['score_high']:.3f}"
        if pd.notna(row["gain"]):
            cells["gain"] = f"{row['gain']:+.3f} ({row['gain_low']:+.3f} to {row['gain_high']:+.3f})"
        for column, heading in (item for extra in table.show for item in extras.get(extra, {}).items()):
            cells[heading] = "-" if pd.isna(row[column]) else f"{row[column]:.{3 if row[column] < 1 else 1}f}"
        rows.append(cells)
    return rows


def _split(table: Table, frame: pd.DataFrame) -> list[dict[str, str]]:
    *others, along = table.axes
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for row in frame.to_dict("records"):
        names = {name: str(row[name]) for name in (*others, "poses", "objects", "targets")}
        gains = [
            f"{row[name]:{form}}" for name, form in (("gain", "+.3f"), ("relative_gain", "+.0%")) if pd.notna(row[name])
        ]
        cell = f"{row['score']:.3f}" + (f" ({', '.join(gains)})" if gains else "")
        rows.setdefault(tuple(names.values()), names)[row[along]] = cell
    return list(rows.values())


def _beside_published(runs: Sequence[tuple[Variant, Outcome]]) -> list[Printed]:
    """The paper's two tables: with detected masks, and with true ones."""
    tables = []
    for true_masks, title in ((False, "AR with detected masks"), (True, "AR with ground-truth masks")):
        ours: dict[str, dict[str, str]] = {}
        theirs: dict[str, dict[str, str]] = {}
        marks: dict[str, str] = {}  # by data set
        for variant, outcome in runs:
            if isinstance(outcome.final, Evaluation) and (TRUE_MASKS in outcome.notes) == true_masks:
                name = f"this run: {variant.labels['backbone']}, masks from {variant.labels['detector']}"
                cell = f"{outcome.final.overall():.3f} ({len(outcome.targets)} images)"
                ours.setdefault(name, {})[outcome.dataset.title] = cell
                if not outcome.dataset.published_for(outcome.final.target_images, len(outcome.final)):
                    marks[outcome.dataset.title] = OTHER_IMAGES
                for method, ar in outcome.dataset.spec.published.items():
                    if (TRUE_MASKS in method) == true_masks:
                        cell = f"{ar:.3f}{marks.get(outcome.dataset.title, '')}"
                        theirs.setdefault(f"published: {method}", {})[outcome.dataset.title] = cell
        if ours:
            tables.append(Printed(title, [{"method": name, **cells} for name, cells in (ours | theirs).items()]))
    return tables
