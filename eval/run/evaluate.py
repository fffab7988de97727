"""One run, in one process: poses for every image, then the CSV, its scores and the report."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from zs6d_bop.cache import Costs
from zs6d_bop.io.masks import BopDetection, write_detections
from zs6d_bop.results import UNKNOWN_TIME, ImageResult

from ..datasets.bop import BopDataset
from ..datasets.targets import ImageId, Targets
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

    def add(self, image: ImageId, result: ImageResult) -> None:
        self.final += estimates_of(image, result.findings.poses, result.seconds)
        self.coarse += estimates_of(image, result.findings.coarse)  # their share of the time is not measured
        self.detections += [BopDetection.of(*image, one, result.detection_seconds) for one in result.detections]
        self.detection_seconds.append(result.detection_seconds)
        self.pose_seconds.append(result.pose_seconds)
        self.stages.update(result.stages)
        self.onboarding |= result.onboarding


def evaluate(experiment: Experiment) -> Outcome:
    folder, csvs = RunFolder(run_folder(experiment)), {"final": csv_name(experiment)}
    refines = not experiment.plugin and (experiment.method.refiner or experiment.method.verifier)
    if refines and not experiment.settings.multiview:  # coarse poses belong to one view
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
            _report(experiment, outcome, folder.draft, csvs)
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
    for image in (image for group in experiment.groups for image in group.images):
        names += [image_name(image), image_name(image, "evidence", ".json")]
    return names


def _outcome(experiment: Experiment, gathered: _Gathered, csv: Path, scores: dict[str, Scores | None]) -> Outcome:
    return Outcome(
        csv,
        experiment.dataset,
        experiment.targets,
        labels(experiment),
        list(caveats(experiment).values()),
        fmean(gathered.detection_seconds) if min(gathered.detection_seconds) >= 0 else UNKNOWN_TIME,
        fmean(gathered.pose_seconds),
        {name: seconds / len(gathered.pose_seconds) for name, seconds in gathered.stages.items()},
        Onboarding.of(gathered.onboarding, len(experiment.objects_in(experiment.groups))),
        scores["final"],
        scores.get("coarse"),
    )


def _report(experiment: Experiment, outcome: Outcome, folder: Path, csvs: dict[str, str]) -> None:
    extras = {"notes": "; ".join(outcome.notes), "onboarding": str(outcome.onboarding)}
    described = outcome.labels | {name: text for name, text in extras.items() if text}
    final, coarse = folder / csvs["final"], folder / csvs["coarse"] if "coarse" in csvs else None
    dataset, task = experiment.dataset, experiment.settings.task
    write_run_record(folder, dataset, experiment.targets, described, outcome.stages, final, coarse, task)
    if experiment.settings.report:
        from ..report.page import write_report

        write_report([folder], folder / REPORT)


def _estimate(experiment: Experiment, folder: RunFolder) -> _Gathered:
    """Whole results go to the folder and do not stay in memory, where their masks would take gigabytes."""
    waiting = set(experiment.waiting(experiment.groups))
    experiment.onboard(experiment.objects_in(waiting))
    gathered, done = _Gathered(), 0
    with progress("Groups" if experiment.settings.multiview else "Images", len(waiting)) as update:
        for group, result in experiment.each_result(experiment.groups):
            for image in group.images:
                own = replace(result, findings=experiment.answer(image, result.findings))
                folder.save(image, own)
                if not experiment.settings.multiview:  # a scene's poses rest on no one mask
                    write_evidence(folder.draft, image, own.findings.poses, own.detections, experiment.template_pose)
                gathered.add(image, own)
            done += group in waiting
            update(done)
    return gathered


def _score(experiment: Experiment, csv: Path) -> Scores | None:
    if not experiment.truth.covers(experiment.targets):
        return None
    scorer = experiment.settings.scorer
    score = scorer.detection if experiment.settings.task == "detection" else scorer
    evaluation = score(experiment.dataset, csv, experiment.targets)
    write_json(csv.with_name("scores.json"), evaluation.scores())
    return evaluation
