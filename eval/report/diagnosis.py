"""A verdict on each target: right, or else how it is wrong and at which stage that began."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from zs6d_bop.geometry.camera import turn_towards
from zs6d_bop.geometry.symmetry import Symmetries

from ..datasets.bop import ImageId, Targets
from ..datasets.truth import Instance
from ..scoring.errors import SYMMETRY_STEPS, Errors, angle_from_trace
from ..scoring.results import Estimate

RIGHT_MSSD = 0.2  # diameters: bop_toolkit's own default for a single threshold
ELSEWHERE = 0.5  # diameters across the line of sight
TURNED_DEGREES = 30
GOOD_MASK_IOU = 0.5
GOOD_TEMPLATE_DEGREES = 45

CAUSES = {  # a target gets the first that applies
    "right": f"MSSD is below {RIGHT_MSSD} diameters.",
    "missed": "The result has no pose for it.",
    "place": f"The pose is on something else: over {ELSEWHERE} diameters off to the side.",
    "rotation": f"The pose is turned by over {TURNED_DEGREES}°, beyond the object's symmetries.",
    "depth": "The pose would be right at the true distance from the camera.",
    "imprecise": "The pose is near in place and rotation, but not near enough.",
}
STAGES = {
    "mask": f"The mask overlaps the visible object by an IoU below {GOOD_MASK_IOU}.",
    "template": f"The mask is good, but the template is over {GOOD_TEMPLATE_DEGREES}° from the true view.",
    "pose": "The mask and the template are good; matching, refinement or the final choice is not.",
}


@dataclass(frozen=True)
class Case:
    image: ImageId
    obj_id: int
    cause: str  # one of CAUSES, or "unjudged" without ground truth
    row: int | None  # of its estimate
    instance: Instance | None = None
    errors: dict[str, float] = field(default_factory=dict)


def unjudged(estimates: Sequence[Estimate], targets: Targets, obj_ids: Collection[int]) -> list[Case]:
    shown = [row for row, estimate in enumerate(estimates) if estimate.image in targets and estimate.obj_id in obj_ids]
    return [Case(estimates[row].image, estimates[row].obj_id, "unjudged", row) for row in shown]


def diagnose(errors: Errors) -> list[Case]:
    """A case for each target instance."""
    pairs = errors.pairs
    right = pairs.match(errors.mssd, np.array([RIGHT_MSSD]))[:, 0]
    taken = np.isin(pairs.row, pairs.row[right[right >= 0]]) | (right[pairs.instance] >= 0)
    wrong = pairs.match(np.where(taken, np.inf, errors.surface_mm), np.array([np.inf]))[:, 0]
    measured = {
        "mssd": errors.surface_mm / errors.diameters,
        "mspd": errors.mspd,
        "degrees": errors.rotation_sym_deg,
        "millimetres": errors.translation_sym_mm,
    }
    causes, cases = _causes_if_wrong(errors), []
    for (scene_id, im_id, obj_id, gt_id, _), hit, pair in zip(
        pairs.instances.tolist(), right, np.maximum(right, wrong)
    ):
        image = ImageId(scene_id, im_id)
        case = Case(image, obj_id, "missed", None, errors.truth.instances(image)[gt_id])
        if pair >= 0:
            own = {name: float(values[pair]) for name, values in measured.items()}
            case = replace(case, cause="right" if hit >= 0 else str(causes[pair]), row=int(pairs.row[pair]), errors=own)
        cases.append(case)
    return cases


def _causes_if_wrong(errors: Errors) -> np.ndarray:
    """(P,). Each estimate is slid along its line of sight to the true distance, to tell depth from the rest."""
    pairs = errors.pairs
    centres = np.array([[*errors.models[obj_id].mesh.centre, 1] for obj_id in pairs.paired["obj_id"]]).reshape(-1, 4, 1)
    estimated, true = (pairs.estimated @ centres)[..., 0], (pairs.true @ centres)[..., 0]
    with np.errstate(all="ignore"):
        slid = (
            estimated * np.linalg.norm(true, axis=1, keepdims=True) / np.linalg.norm(estimated, axis=1, keepdims=True)
        )
    moved = pairs.estimated.copy()
    moved[..., 3] += np.nan_to_num(slid - estimated)
    conditions = {
        "place": ~(np.linalg.norm(slid - true, axis=1) <= ELSEWHERE * errors.diameters),
        "rotation": errors.rotation_sym_deg > TURNED_DEGREES,
        "depth": errors.max_distances(moved, pairs.true, False) < RIGHT_MSSD * errors.diameters,
    }
    return np.select(list(conditions.values()), list(conditions), "imprecise")


def template_degrees(template_R: np.ndarray, instance: Instance, symmetries: Symmetries) -> float:
    """From a template's view to the one that a camera aimed at the true instance has."""
    turn = np.linalg.inv(turn_towards(instance.t) @ instance.R) @ template_R
    traces = np.einsum("ij,sij->s", turn, symmetries.transforms(SYMMETRY_STEPS)[:, :3, :3])
    return float(angle_from_trace(traces.max()))


def failed_stage(mask_iou: float, degrees: float | None) -> str:
    if mask_iou < GOOD_MASK_IOU:
        return "mask"
    return "template" if degrees is not None and degrees > GOOD_TEMPLATE_DEGREES else "pose"
