"""What a report is about: runs' folders and anyone's result files, each read and scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import blamed_on

from ..datasets.bop import BopDataset
from ..datasets.targets import Targets, Task
from ..datasets.truth import GroundTruth
from ..scoring.errors import Errors
from ..scoring.evaluate import evaluate, summarise
from ..scoring.matching import pair_up
from ..scoring.names import dataset_for, parse_name, task_of
from ..scoring.pose_detection import counted_rows, detection_errors, evaluate_detection, summarise_detection
from ..scoring.precision import Scores
from ..scoring.results import Estimate, read_results
from .detection_cases import detection_cases
from .diagnosis import Case, diagnose, unjudged
from .evidence import RunRecord, read_run_record


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    dataset: BopDataset
    task: Task
    targets: Targets
    estimates: list[Estimate]
    cases: list[Case]
    evaluation: Scores | None  # None on a set without ground truth
    folder: Path | None = None  # of a run; the rest is known only for runs
    labels: dict[str, str] = field(default_factory=dict)
    stage_seconds: dict[str, float] = field(default_factory=dict)
    settings: str = ""
    coarse: Scores | None = None


@dataclass(frozen=True)
class Choices:
    """What the user says of the results, where their names and folders would otherwise."""

    data: Path | None = None
    targets: str | None = None
    split: str | None = None
    sensor: str | None = None
    task: Task | None = None


def read_subjects(inputs: Sequence[Path], choices: Choices) -> list[Subject]:
    inputs = list(dict.fromkeys(inputs))  # the page's address tells results apart by name
    subjects = [_read_run(path, choices) if path.is_dir() else _read_csv(path, choices) for path in inputs]
    names = [subject.name for subject in subjects]
    return [
        replace(subject, name=str(path)) if names.count(subject.name) > 1 else subject
        for path, subject in zip(inputs, subjects)
    ]


def _read_csv(path: Path, choices: Choices) -> Subject:
    estimates = read_results(path)
    dataset = dataset_for(path, choices.data, choices.split, choices.sensor)
    task = choices.task or task_of(path, dataset)
    subject = _scored(path.stem, dataset, task, dataset.targets(choices.targets, task=task), estimates)
    return replace(subject, labels={"targets": Path(choices.targets).name} if choices.targets else {})


def _read_run(folder: Path, choices: Choices) -> Subject:
    record = read_run_record(folder)
    if record is None:
        raise InputError(f"{folder} is not a finished run's folder, which holds run.json; name a CSV instead")
    results, coarse = _result_files(folder, record)
    spec = replace(record.dataset, path=str(choices.data)) if choices.data else record.dataset
    if spec.root() is None and spec.name and not choices.data:  # the run was made on another machine
        spec = replace(spec, path=None)
    dataset = BopDataset(spec)
    task = choices.task or record.task
    targets = dataset.targets(choices.targets or folder.absolute() / "targets.json", task=task)
    subject = _scored(results.stem, dataset, task, targets, read_results(results))
    score = evaluate_detection if task == "detection" else evaluate
    with blamed_on(folder / "config.yaml"):
        settings = (folder / "config.yaml").read_text(encoding="utf-8")
    return replace(
        subject,
        folder=folder,
        labels=record.labels | {"scorer": "native"},  # whichever scored the run, the page's figures are made here
        stage_seconds=record.stage_seconds,
        settings=settings,
        coarse=score(dataset, read_results(coarse), targets) if coarse and subject.evaluation is not None else None,
    )


def _result_files(folder: Path, record: RunRecord) -> tuple[Path, Path | None]:
    """The run's CSV, and that of its coarse poses. The folder may hold a user's own CSVs as well."""
    if record.results:
        return folder / record.results, folder / record.coarse if record.coarse else None
    results = list(folder.glob("*.csv"))
    if len(results) > 1:
        results = [path for path in results if parse_name(path) and len(path.suffixes) == 1]
    if len(results) != 1:
        raise InputError(f"{folder} must hold one CSV of results, and has {len(results)}; name a CSV instead")
    return results[0], next(folder.glob("coarse/*-coarse_*.csv"), None)


def _scored(name: str, dataset: BopDataset, task: Task, targets: Targets, estimates: list[Estimate]) -> Subject:
    truth = GroundTruth(dataset)
    scores: Scores | None
    if not truth.covers(targets):
        cases, scores = unjudged(estimates, targets, dataset), None
    elif task == "detection":
        errors = detection_errors(dataset, estimates, targets)
        cases = detection_cases(errors, estimates, counted_rows(dataset, estimates, targets))
        scores = summarise_detection(errors, estimates, targets)
    else:
        errors = Errors(truth, pair_up(truth, estimates, targets))
        cases, scores = diagnose(errors), summarise(errors, estimates, targets, ())
    return Subject(name, dataset, task, targets, estimates, cases, scores)
