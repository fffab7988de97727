"""BOP24's and BOP25's 6D detection scores, for which a method is not told what is in the picture."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..datasets.bop import BopDataset
from ..datasets.targets import VISIBLE_ENOUGH, ImageId, Targets
from .errors import Errors
from .evaluate import general_notes, ground_truth
from .matching import pair_up
from .precision import AT_RIGHT_WITHIN, FALSE, IGNORED, RIGHT, ROW, Precision
from .results import Estimate, image_times
from .thresholds import DETECTION_THRESHOLDS

SURE = 0.9  # the score from which a note says how many rows are true


def evaluate_detection(dataset: BopDataset, estimates: Sequence[Estimate], targets: Targets) -> Precision:
    """Of `targets`, only the images count."""
    return summarise_detection(detection_errors(dataset, estimates, targets), estimates, targets)


def counted_rows(dataset: BopDataset, estimates: Sequence[Estimate], targets: Targets) -> list[int]:
    """The best of each target image, up to the set's limit. Ties keep the order of the images, and then the file's."""
    order, obj_ids = {image: number for number, image in enumerate(targets)}, set(dataset.object_ids)
    rows = [row for row, estimate in enumerate(estimates) if estimate.image in order]
    taken: Counter[ImageId] = Counter()
    counted = []
    for row in sorted(rows, key=lambda row: (-estimates[row].score, order[estimates[row].image])):
        taken[estimates[row].image] += 1
        if taken[estimates[row].image] <= dataset.spec.most_estimates and estimates[row].obj_id in obj_ids:
            counted.append(row)
    return counted


def detection_errors(dataset: BopDataset, estimates: Sequence[Estimate], targets: Targets) -> Errors:
    """Of every counted row against every instance of its object in its image, however little of that shows."""
    everything: Targets = {image: dict.fromkeys(dataset.object_ids) for image in targets}
    truth, counted = ground_truth(dataset, targets), counted_rows(dataset, estimates, targets)
    return Errors(truth, pair_up(truth, estimates, everything, rows="all", instances="all", among=counted))


def summarise_detection(errors: Errors, estimates: Sequence[Estimate], targets: Targets) -> Precision:
    pairs, matched = errors.pairs, {}
    for metric, thresholds in DETECTION_THRESHOLDS.items():
        matched[metric] = np.append(pairs.row, -1)[pairs.match(getattr(errors, metric), thresholds)]
    return precision_of(errors.dataset, estimates, targets, pairs.instances, matched)


def precision_of(
    dataset: BopDataset,
    estimates: Sequence[Estimate],
    targets: Targets,
    instances: np.ndarray,
    matched: Mapping[str, np.ndarray],
) -> Precision:
    """`instances` (G,) are all that the images have. `matched` gives, by error, (G, thresholds) their rows or -1."""
    counted = counted_rows(dataset, estimates, targets)
    present = set(instances[["scene_id", "im_id", "obj_id"]].tolist())
    rows = np.array([(*estimates[row][:4], estimates[row][:3] in present) for row in counted], ROW)
    shown = ~(instances["visibility"] < VISIBLE_ENOUGH)
    verdicts = {}
    for metric, own in matched.items():
        by_row = np.full((len(estimates) + 1, own.shape[1]), FALSE, np.int8)  # the last takes the -1
        np.put_along_axis(by_row, own, np.where(shown, RIGHT, IGNORED)[:, None], axis=0)
        verdicts[metric] = by_row[counted]
    seconds, _ = image_times((estimate.image, estimate.time, estimate.line) for estimate in estimates)
    notes = (*general_notes(dataset, estimates, targets), *_notes(rows, verdicts["mssd"][:, AT_RIGHT_WITHIN]))
    ranked_by = ("mssd",) if dataset.spec.industrial else ("mssd", "mspd")
    return Precision(list(targets), instances[shown], rows, verdicts, ranked_by, seconds, notes)


def _notes(rows: np.ndarray, verdicts: np.ndarray) -> list[str]:
    """What mAP does not show."""
    notes, sure = [], rows["score"] >= SURE
    if absent := np.count_nonzero(~rows["present"]):
        notes.append(
            f"{absent} of the {len(rows)} rows are of an object that is not in their image; mAP passes over those."
        )
    if sure.any():
        present, right = rows["present"][sure].sum(), np.count_nonzero(verdicts[sure] != FALSE)
        notes.append(
            f"Of the {sure.sum()} rows that score {SURE} or more, {present} are of an object that is in their image, "
            f"and {right} are right."
        )
    return notes
