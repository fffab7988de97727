"""A run that stops at the masks."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from zs6d_bop.errors import InputError
from zs6d_bop.io.masks import BopDetection, write_detections
from zs6d_bop.records import Detection
from zs6d_bop.runner import Job

from ..datasets.targets import ImageId
from ..progress import progress
from ..scoring.tables import format_table
from .experiment import Experiment
from .folder import DETECTIONS, RunFolder, files_named_in
from .labels import caveats, labels, run_folder
from .summary import format_labels

LEAST_OVERLAP = 0.5  # intersection over union with the visible mask
_UNLISTED = ("scorer", "device")  # nothing is scored, and the command names the device when it starts


def detect(experiment: Experiment) -> str:
    """Writes detections.json, and returns what to print."""
    if experiment.settings.multiview:
        raise InputError("masks are found in each view alone; leave out multiview=true")
    folder, images = RunFolder(run_folder(experiment, "masks_")), list(experiment.targets)
    entries, times, tallies = [], [], []
    inputs = files_named_in(experiment.config.tree, experiment.dataset.root)
    with folder.claimed(experiment.key, experiment.config.yaml(), experiment.settings.overwrite, [DETECTIONS], inputs):
        with progress("Images", len(images)) as update:
            for image, job in zip(images, experiment.jobs.values(), strict=True):
                assert isinstance(job, Job)
                result = experiment.runner.detections(job)
                entries += [BopDetection.of(*image, found, result.detection_seconds) for found in result.detections]
                times.append(result.detection_seconds)
                tallies.append(_tally(experiment, image, result.detections))
                update(len(times))
        write_detections(folder.draft / DETECTIONS, entries)
        folder.publish()
    row = {"images": str(len(images)), "masks": str(len(entries))}
    lines = [format_labels({part: label for part, label in labels(experiment).items() if part not in _UNLISTED})]
    if None not in tallies:
        targets, by_any, by_best = np.sum([tally for tally in tallies if tally], axis=0)
        row |= {
            "targets": str(targets),
            "recall": f"{by_any / targets:.3f}",
            "top-n recall": f"{by_best / targets:.3f}",
        }
    lines.append(format_table([row | {"s per image": f"{np.mean(times):.2f}" if min(times) >= 0 else "unknown"}]))
    if "recall" in row:
        lines.append(
            f"Found: a mask of the object has IoU > {LEAST_OVERLAP}. Top-n: among the n best, for n instances."
        )
    lines += [f"Note: {note}" for note in caveats(experiment).values()]
    return "\n".join([*lines, f"Masks: {folder.path / DETECTIONS}"])


def _tally(experiment: Experiment, image: ImageId, detections: Sequence[Detection]) -> tuple[int, int, int] | None:
    """The image's targets, those found by any mask, and those found by the best-scored; None without true masks."""
    truth, targets, by_any, by_best = experiment.truth, 0, 0, 0
    for obj_id, count in experiment.targets[image].items():
        try:
            true = [truth.visible_mask(image, instance.gt_id) for instance in truth.valid(image, obj_id, count)]
        except InputError:
            return None
        own = [found.mask for found in sorted(detections, key=lambda found: -found.score) if found.object == obj_id]
        hits = np.array([[(a & b).sum() > LEAST_OVERLAP * (a | b).sum() for b in true] for a in own], bool)
        hits = hits.reshape(len(own), len(true))
        targets, by_any, by_best = targets + len(true), by_any + _paired(hits), by_best + _paired(hits[: len(true)])
    return targets, by_any, by_best


def _paired(hits: np.ndarray) -> int:
    return int(hits[linear_sum_assignment(hits, maximize=True)].sum())
