"""One run, in one process: poses for every image, then the CSV, its scores and the report."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from zs6d_bop.cache import Costs
from zs6d_bop.io.masks import BopDetection, write_detections
from zs6d_bop.results import UNKNOWN_TIME

from ..datasets.bop import BopDataset
from ..datasets.targets import Targets
from ..progress import progress
from ..report.evidence import write_evidence, write_run_record
from ..scoring.precision import Scores
from ..scoring.results import Estimate, write_results
from .experiment import Experiment
from .files import write_json
from .folder import DETECTIONS, REPORT, RunFolder, files_named_in, image_name
from .labels import caveats, csv_name, labels, run_folder
from .onboarding import Onboarding
from .rows import estimates_of


@dataclass(frozen=True)
class Outcome:
    csv: Path
    dataset: BopDataset
    targets: Targets
    labels: dict[str, str]  # the method, detector, renderer, backbone, scorer, views and device
    notes: list[str]
    detection_seconds: float  # the mean per image; -1 when unknown
    pose_seconds: float
    stages: dict[str, float]
    onboarding: Onboarding
    final: Scores | None  # None on a set without ground truth
    coarse: Scores | None  # None also where the final poses are the coarse ones


@dataclass
class _Gathered:
    final: list[Estimate] = field(default_factory=list)
    coarse: list[Estimate] = field(default_factory=list)
    detections: list[BopDetection] = field(default_factory=list)
    detection_seconds: list[float] = field(default_factory=list)
    pose_seconds: list[float] = field(default_factory=list)
    stages: Counter[str] = field(default_factory=Counter)
    onboarding: Costs = field(default_factory=dict)


def evaluate(experiment: Experiment) -> Outcome:
    folder, csvs = RunFolder(run_folder(experiment)), {"final": csv_name(experiment)}
    if not experiment.plugin and (experiment.method.refiner or experiment.method.verifier):
        csvs["coarse"] = f"coarse/{csv_name(experiment, '-coarse')}"
    outputs = _outputs(experiment, csvs.values())
    inputs = files_named_in(experiment.config.tree, experiment.dataset.root)
    with folder.claimed(experiment.key, experiment.config.yaml(), experiment.settings.overwrite, outputs, inputs):
        gathered = _estimate(experiment, folder)
        write_detections(folder.draft / DETECTIONS, gathered.detections)
        for poses, csv in csvs.items():
            write_results(folder.draft / csv, gathered.final if poses == "final" else gathered.coarse)
        try:
            scores = {poses: _score(experiment, folder.draft / csv) for poses, csv in csvs.items()}
            outcome = _outcome(experiment, gathered, folder.path / csvs["final"], scores)
            _report(experiment, outcome, folder.draft, csvs.values())
        finally:
            folder.publish()  # the poses are worth having even if they cannot be scored
    return outcome


def _outputs(experiment: Experiment, csvs: Collection[str]) -> list[str]:
    """Every file that the run will write, so that one in the way is found before the first image."""
    names = [*csvs, DETECTIONS, "run.json", "targets.json"]
    if experiment.truth.covers(experiment.targets):
        names += [Path(csv).with_name("scores.json").as_posix() for csv in csvs]
    if experiment.settings.report:
        names.append(REPORT)
    for image in experiment.targets:
        names += [image_name(image), image_name(image, "evidence", ".json")]
    return names


def _outcome(experiment: Experiment, gathered: _Gathered, csv: Path, scores: dict[str, Scores | None]) -> Outcome:
    targets = experiment.targets
    return Outcome(
        csv,
        experiment.dataset,
        targets,
        labels(experiment),
        list(caveats(experiment).values()),
        fmean(gathered.detection_seconds) if min(gathered.detection_seconds) >= 0 else UNKNOWN_TIME,
        fmean(gathered.pose_seconds),
        {name: seconds / len(targets) for name, seconds in gathered.stages.items()},
        Onboarding.of(gathered.onboarding, len(experiment.objects_in(targets))),
        scores["final"],
        scores.get("coarse"),
    )


def _report(experiment: Experiment, outcome: Outcome, folder: Path, csvs: Collection[str]) -> None:
    extras = {"notes": "; ".join(outcome.notes), "onboarding": str(outcome.onboarding)}
    described = outcome.labels | {name: text for name, text in extras.items() if text}
    final_and_coarse = [folder / csv for csv in csvs]
    write_run_record(
        folder,
        experiment.dataset,
        experiment.targets,
        described,
        outcome.stages,
        *final_and_coarse,
        task=experiment.settings.task,
    )
    if experiment.settings.report:
        from ..report.page import write_report

        write_report([folder], folder / REPORT)


def _estimate(experiment: Experiment, folder: RunFolder) -> _Gathered:
    """Whole results go to the folder and do not stay in memory, where their masks would take gigabytes."""
    waiting = set(experiment.waiting(experiment.targets))
    experiment.onboard(experiment.objects_in(waiting))
    gathered, done = _Gathered(), 0
    with progress("Images", len(waiting)) as update:
        for image, result in experiment.each_result(experiment.targets):
            folder.save(image, result)
            write_evidence(folder.draft, image, result.findings.poses, result.detections, experiment.template_pose)
            gathered.final += estimates_of(image, result.findings.poses, result.seconds)
            gathered.coarse += estimates_of(image, result.findings.coarse)  # their share of the time is not measured
            gathered.detections += [BopDetection.of(*image, one, result.detection_seconds) for one in result.detections]
            gathered.detection_seconds.append(result.detection_seconds)
            gathered.pose_seconds.append(result.pose_seconds)
            gathered.stages.update(result.stages)
            gathered.onboarding |= result.onboarding
            update(done := done + (image in waiting))
    return gathered


def _score(experiment: Experiment, csv: Path) -> Scores | None:
    if not experiment.truth.covers(experiment.targets):
        return None
    scorer = experiment.settings.scorer
    score = scorer.detection if experiment.settings.task == "detection" else scorer
    evaluation = score(experiment.dataset, csv, experiment.targets)
    write_json(csv.with_name("scores.json"), evaluation.scores())
    return evaluation
