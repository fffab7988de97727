"""BOP19's localisation score for a list of estimates, and on request ADD and the rotation and translation errors."""

from collections.abc import Collection, Sequence

import numpy as np

from zs6d_bop.errors import InputError

from ..datasets.bop import BopDataset
from ..datasets.targets import Targets
from ..datasets.truth import GroundTruth
from .errors import Errors
from .evaluation import Evaluation
from .matching import pair_up
from .plausibility import summarise_doubts
from .results import Estimate, image_times
from .thresholds import ADD_DIAMETERS, AUC_MILLIMETRES, THRESHOLDS


def evaluate(
    dataset: BopDataset, estimates: Sequence[Estimate], targets: Targets | None = None, metrics: Collection[str] = ()
) -> Evaluation:
    """`metrics` may hold "add" and "pose"."""
    targets = dataset.targets() if targets is None else targets
    truth = ground_truth(dataset, targets)
    errors = Errors(truth, pair_up(truth, estimates, targets))
    return summarise(errors, estimates, targets, metrics)


def ground_truth(dataset: BopDataset, targets: Targets) -> GroundTruth:
    truth = GroundTruth(dataset)
    if not truth.covers(targets):
        raise InputError(
            f"{dataset.root / dataset.split} has no scene_gt.json for some target scenes, so it cannot be scored here"
        )
    return truth


def why_no_vsd(dataset: BopDataset, targets: Targets) -> str | None:
    if dataset.spec.industrial:
        return f"BOP does not measure it on {dataset.title}"
    if missing := dataset.without_depth(targets):
        return (
            f"VSD needs depth images, and {len(missing)} of the {len(targets)} target images "
            f"have none in {dataset.in_scene(missing[0].scene_id, 'depth')}"
        )
    return None


def general_notes(dataset: BopDataset, estimates: Sequence[Estimate], targets: Targets) -> list[str]:
    notes = summarise_doubts(dataset, estimates, targets)
    if (models := dataset.evaluation_models.name) != "models_eval":
        notes.append(f"The set has no models_eval, so errors were measured on the meshes in {models}.")
    return notes


def summarise(errors: Errors, estimates: Sequence[Estimate], targets: Targets, metrics: Collection[str]) -> Evaluation:
    pairs = errors.pairs

    def below(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return pairs.match(values, thresholds) >= 0

    found, residuals, notes = {}, {}, general_notes(errors.dataset, estimates, targets)
    if reason := why_no_vsd(errors.dataset, targets):
        notes.append(f"No VSD, and so no AR: {reason}.")
    else:
        found["vsd"] = np.mean([below(at_tau, THRESHOLDS["vsd"]) for at_tau in errors.vsd.T], axis=0)
    found["mssd"], found["mspd"] = below(errors.mssd, THRESHOLDS["mssd"]), below(errors.mspd, THRESHOLDS["mspd"])
    if "add" in metrics:
        for name, values in {"add": errors.add_mm, "adds": errors.adds_mm, "add(-s)": errors.add_or_adds_mm}.items():
            found[f"{name}_recall"] = below(values / errors.diameters, np.array([ADD_DIAMETERS]))
            found[f"{name}_auc"] = below(values, AUC_MILLIMETRES).mean(1, keepdims=True)
    if "pose" in metrics:
        degrees, millimetres = errors.rotation_sym_deg, errors.translation_sym_mm
        found["5deg_5cm_recall"] = below(np.maximum(degrees / 5, millimetres / 50), np.ones(1))
        nearest = pairs.match(errors.surface_mm, np.array([np.inf]))[:, 0]
        for name, values in {"rotation_deg": degrees, "translation_mm": millimetres}.items():
            residuals[name] = np.append(values, np.nan)[nearest]  # -1 picks the NaN
    seconds, _ = image_times((estimate.image, estimate.time, estimate.line) for estimate in estimates)
    with_rows = len({estimate.image for estimate in estimates} & targets.keys())
    return Evaluation(pairs.instances, found, seconds, len(targets), with_rows, residuals, tuple(notes))
