"""One run, in one process: poses for every image, then the CSV, its scores and the report."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from zs6d_bop.io.masks import BopDetection, write_detections

from ..datasets.bop import write_targets
from ..scoring.evaluation import Evaluation
from ..scoring.results import Estimate, write_results
from . import meter
from .experiment import Experiment
from .files import replacing, write_json
from .folder import FORMAT, RunFolder
from .labels import caveats, csv_name, labels, run_folder
from .progress import progress
from .rows import estimates_of


@dataclass(frozen=True)
class Outcome:
    folder: RunFolder
    final: Evaluation | None  # None on a set without ground truth
    coarse: Evaluation | None  # None also where the final poses are the coarse ones


def evaluate(experiment: Experiment) -> Outcome:
    settings, folder = experiment.settings, RunFolder(run_folder(experiment))
    with folder.claimed(experiment.key, experiment.config.yaml(), settings.overwrite):
        final, coarse, record = _estimate(experiment, folder)
        refined = not experiment.plugin and (experiment.method.refiner or experiment.method.verifier)
        record["csv"] = csv_name(experiment)
        record["coarse_csv"] = f"coarse/{csv_name(experiment, '-coarse')}" if refined else None
        with replacing(folder.targets) as partial:
            write_targets(partial, experiment.targets)
        outcome = Outcome(
            folder,
            _write_and_score(experiment, final, folder.path / record["csv"]),
            _write_and_score(experiment, coarse, folder.path / record["coarse_csv"]) if refined else None,
        )
        write_json(folder.path / "run.json", record)
        if settings.report:
            from ..report.page import write_report

            write_report([folder.path], folder.path / "report.html")
    return outcome


def _estimate(experiment: Experiment, folder: RunFolder) -> tuple[list[Estimate], list[Estimate], dict[str, Any]]:
    """Images are kept in the folder and not in memory, since their masks would take gigabytes."""
    images = list(experiment.targets)
    waiting = {image for image in images if not experiment.cache_entry(image).is_file()}
    experiment.onboard(experiment.objects_in(waiting))
    final, coarse, detections = [], [], []
    stages: Counter[str] = Counter()
    onboarding: meter.Costs = {}
    with progress("Images", len(waiting)) as update:
        done = 0
        for image in images:
            result = experiment.result(image)
            folder.save(image, replace(result, templates=[experiment.template(p) for p in result.findings.poses]))
            final += estimates_of(image, result.findings.poses, result.seconds)
            coarse += estimates_of(image, result.findings.coarse)  # their share of the time is not measured
            detections += [BopDetection.of(*image, found, result.detection_seconds) for found in result.detections]
            stages.update(result.stages)
            onboarding |= result.onboarding
            update(done := done + (image in waiting))
    write_detections(folder.path / "detections.json", detections)
    dataset = experiment.dataset
    record = {
        "format": FORMAT,
        "labels": labels(experiment),
        "notes": list(caveats(experiment).values()),
        "views": None if experiment.plugin else str(experiment.method.views),
        "dataset": asdict(replace(dataset.spec, path=str(dataset.root), split=dataset.split)),
        "stages": {name: seconds / len(images) for name, seconds in stages.items()},
        "onboarding": meter.total(onboarding | experiment.store.onboarding)
        | {"objects": len(experiment.objects_in(images))},
    }
    return final, coarse, record


def _write_and_score(experiment: Experiment, estimates: list[Estimate], csv: Path) -> Evaluation | None:
    csv.parent.mkdir(exist_ok=True)
    write_results(csv, estimates)
    if not experiment.truth.covers(experiment.targets):
        return None
    evaluation = experiment.settings.scorer(experiment.dataset, csv, experiment.targets)
    write_json(csv.with_name("scores.json"), evaluation.scores())
    return evaluation
