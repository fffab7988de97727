"""A result file of either kind, scored on the data set that it belongs to."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from zs6d_bop.io.files import blamed_on

from ..datasets.bop import BopDataset
from ..datasets.scene_checks import check_truth
from ..datasets.selection import has_localisation_targets
from ..datasets.targets import ImageId, Targets, Task
from .evaluate import evaluate, ground_truth
from .evaluation import Evaluation
from .names import dataset_for, holds_detections, task_of
from .pose_detection import evaluate_detection
from .precision import Precision
from .results import read_results


@dataclass(frozen=True, eq=False)
class Scored:
    path: Path
    dataset: BopDataset
    target_images: int
    images_with_rows: int
    evaluation: Evaluation | None  # None for detections
    precisions: dict[str, float] = field(default_factory=dict)  # BOP24's or COCO's
    detection: Precision | None = None  # what BOP24's come from

    @property
    def notes(self) -> list[str]:
        coverage = f"{self.images_with_rows} of {self.target_images} target images have rows"
        scored = [one for one in (self.evaluation, self.detection) if one is not None]
        return [coverage, *dict.fromkeys(note for one in scored for note in one.notes)]

    def scores(self) -> dict[str, float | None]:
        return {**(self.evaluation.scores() if self.evaluation is not None else {}), **self.precisions}


def score_file(
    path: Path,
    data: Path | None = None,
    targets_file: str | None = None,
    split: str | None = None,
    metrics: Collection[str] = (),
    sensor: str | None = None,
    task: Task | None = None,
) -> Scored:
    """Poses always get the scores of localisation, and in the task of detection their mAP too."""
    if holds_detections(path):
        return _score_detections(path, data, targets_file, split, sensor)
    estimates = read_results(path)
    dataset = dataset_for(path, data, split, sensor)
    if "bop24" not in metrics and (task or task_of(path, dataset)) == "localisation":
        evaluation = evaluate(dataset, estimates, dataset.targets(targets_file), metrics)
        return Scored(path, dataset, evaluation.target_images, evaluation.images_with_rows, evaluation)
    detection = evaluate_detection(dataset, estimates, dataset.targets(targets_file, task="detection"))
    evaluation = evaluate(dataset, estimates, _any_targets(dataset, targets_file), metrics)
    images = detection.target_images, detection.images_with_rows
    return Scored(path, dataset, *images, evaluation, detection.scores(), detection)


def _any_targets(dataset: BopDataset, file: str | None) -> Targets:
    """Those of localisation, unless the set has only detection's."""
    only_detection = not file and not has_localisation_targets(dataset)
    return dataset.targets(file, task="detection" if only_detection else "localisation")


def _score_detections(
    path: Path, data: Path | None, targets_file: str | None, split: str | None, sensor: str | None
) -> Scored:
    from zs6d_bop.io.masks import read_detections

    from .coco import detection_scores

    detections = read_detections(path, need_masks=False)
    dataset = dataset_for(path, data, split, sensor)
    targets = dataset.targets(targets_file)
    check_truth(ground_truth(dataset, targets), targets)
    with_rows = len({ImageId(detection.scene_id, detection.image_id) for detection in detections} & targets.keys())
    with blamed_on(path):
        return Scored(path, dataset, len(targets), with_rows, None, detection_scores(dataset, detections, targets))
