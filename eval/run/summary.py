"""What a finished run prints."""

from collections.abc import Mapping

from ..datasets.bop import BopDataset
from ..datasets.spec import DatasetSpec
from ..scoring.tables import format_evaluation, format_table, recall_cells
from .evaluate import Outcome


def format_labels(labels: Mapping[str, str]) -> str:
    return "; ".join(f"{part} {label}" for part, label in labels.items())


def format_onboarding(seconds: float, bytes: float, objects: int) -> str:
    return f"Onboarding: {seconds / objects:.1f} s and {bytes / objects / 1e6:.1f} MB per object, for {objects}"


def format_outcome(outcome: Outcome) -> str:
    folder, record = outcome.folder, outcome.folder.record
    title = format_labels(record["labels"]) + (f"\nViews: {record['views']}" if record["views"] else "")
    notes = [f"Note: {note}" for note in record["notes"]]
    dataset = BopDataset(DatasetSpec(**record["dataset"]))
    if outcome.final is None:
        lines = [title, *notes, f"{dataset.title} has no ground truth, so this run cannot be scored."]
    else:
        lines = [format_evaluation(outcome.final, dataset, title, notes)]
    if outcome.final is not None and outcome.coarse is not None:
        both = {"coarse": outcome.coarse, "refined": outcome.final}
        lines += ["", format_table([{"poses": name, **recall_cells(one.recalls())} for name, one in both.items()])]
    lines += ["", "Seconds per image: " + ", ".join(f"{name} {time:.2f}" for name, time in record["stages"].items())]
    if record["onboarding"]["bytes"]:
        lines.append(format_onboarding(**record["onboarding"]))
    lines.append(f"Results: {folder.csv}")
    if (report := folder.path / "report.html").is_file():
        lines.append(f"Report:  {report}")
    return "\n".join(lines)
