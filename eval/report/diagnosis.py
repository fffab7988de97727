"""A verdict on each target: right, or else how it is wrong and at which stage that began."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from zs6d_bop.geometry.camera import turn_towards
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.records import RIGHT_WITHIN
from zs6d_bop.render.overlay import at_or_behind_camera

from ..datasets.bop import BopDataset
from ..datasets.targets import ImageId, Targets
from ..datasets.truth import Instance
from ..scoring.errors import SYMMETRY_STEPS, Errors, angle_from_trace
from ..scoring.matching import pose_matrices
from ..scoring.results import Estimate

ELSEWHERE = 0.5  # diameters, across the line of sight or along it
TURNED_DEGREES = 30
GOOD_MASK_IOU = 0.5
GOOD_TEMPLATE_DEGREES = 45

CAUSES = {
    "right": f"MSSD is below {RIGHT_WITHIN} diameters.",
    "missed": "The result has no pose for it.",
    "behind": "The pose is at or behind the camera, so it is not drawn.",
    "place": f"The pose is on something else: over {ELSEWHERE} diameters off to the side.",
    "distance": "The pose is too far from the camera, or too near.",
    "rotation": f"The pose is turned by over {TURNED_DEGREES}°, beyond the object's symmetries.",
    "imprecise": "The pose is near in place, distance and rotation, but not near enough.",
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
    cause: str  # one of CAUSES; "false" for a detection that matches nothing, and "unjudged" without ground truth
    row: int | None  # of its estimate
    instance: Instance | None = None
    errors: dict[str, float] = field(default_factory=dict)
    fault: str | None = None  # of a false pose


def unjudged(estimates: Sequence[Estimate], targets: Targets, dataset: BopDataset) -> list[Case]:
    """A case for each pose, on a set without ground truth."""
    obj_ids, mesh = set(dataset.object_ids), cache(partial(dataset.mesh, for_errors=True))
    cases = []
    for row, (estimate, pose) in enumerate(zip(estimates, pose_matrices(estimates))):
        if estimate.image in targets and estimate.obj_id in obj_ids:
            cause = "behind" if is_behind(mesh(estimate.obj_id), pose) else "unjudged"
            cases.append(Case(estimate.image, estimate.obj_id, cause, row))
    return cases


def diagnose(errors: Errors) -> list[Case]:
    """A case for each target instance."""
    pairs = errors.pairs
    meshes = [errors.models[obj_id].mesh for obj_id in pairs.paired["obj_id"].tolist()]
    behind = np.array([is_behind(mesh, pose) for mesh, pose in zip(meshes, pairs.estimated)], bool)
    sideways_mm, further_mm, slid = _split_translation(errors, meshes)
    causes = _causes_if_wrong(errors, behind, sideways_mm, further_mm, slid)
    measured = shown_errors(errors) | {"further": further_mm}
    right = pairs.match(errors.mssd, np.array([RIGHT_WITHIN]))[:, 0]
    matched = _match_the_rest(errors, right, behind)
    cases = []
    for (scene_id, im_id, obj_id, gt_id, _), hit, pair in zip(pairs.instances.tolist(), right, matched):
        image = ImageId(scene_id, im_id)
        case = Case(image, obj_id, "missed", None, errors.truth.instances(image)[gt_id])
        if pair >= 0:
            cause = "right" if hit >= 0 else str(causes[pair])
            own = {} if cause == "behind" else {name: float(values[pair]) for name, values in measured.items()}
            case = replace(case, cause=cause, row=int(pairs.row[pair]), errors=own)
        cases.append(case)
    return cases


def shown_errors(errors: Errors) -> dict[str, np.ndarray]:
    """Each (P,), under the names that the page knows."""
    return {
        "mssd": errors.surface_mm / errors.diameters,
        "mspd": errors.mspd,
        "degrees": errors.rotation_sym_deg,
        "millimetres": errors.translation_sym_mm,
    }


def is_behind(mesh: Mesh, pose: np.ndarray) -> bool:
    """t = 0 is how solvers say that they failed, wherever the mesh has its origin."""
    return not pose[:, 3].any() or at_or_behind_camera(mesh, pose[:, :3], pose[:, 3])


def _match_the_rest(errors: Errors, right: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """(G,) each instance's pair, or -1. Nearest first, so that a wild pose takes no instance from one nearly right."""
    pairs, matched = errors.pairs, right.copy()
    taken_rows = set(pairs.row[right[right >= 0]].tolist())
    for pair in np.lexsort((errors.surface_mm, behind)):
        if matched[pairs.instance[pair]] < 0 and pairs.row[pair] not in taken_rows:
            matched[pairs.instance[pair]] = pair
            taken_rows.add(pairs.row[pair])
    return matched


def _split_translation(errors: Errors, meshes: Sequence[Mesh]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slides each estimate along its line of sight to the true distance.

    Returns how far to the side its centre then is (P,), how much too far it was (P,), both in mm, and the slid poses.
    """
    pairs = errors.pairs
    centres = np.array([[*mesh.centre, 1] for mesh in meshes]).reshape(-1, 4, 1)
    estimated, true = (pairs.estimated @ centres)[..., 0], (pairs.true @ centres)[..., 0]
    distance, true_distance = np.linalg.norm(estimated, axis=1), np.linalg.norm(true, axis=1)
    slid_centres = estimated * (true_distance / np.maximum(distance, 1e-9))[:, None]
    slid = pairs.estimated.copy()
    slid[..., 3] += slid_centres - estimated
    return np.linalg.norm(slid_centres - true, axis=1), distance - true_distance, slid


def _causes_if_wrong(
    errors: Errors, behind: np.ndarray, sideways_mm: np.ndarray, further_mm: np.ndarray, slid: np.ndarray
) -> np.ndarray:
    """(P,). The first rule that applies names the cause, so gross errors come before slight ones."""
    across, along = sideways_mm / errors.diameters, np.abs(further_mm) / errors.diameters
    right_if_slid = errors.max_distances(slid, errors.pairs.true, False) < RIGHT_WITHIN * errors.diameters
    rules = [
        ("behind", behind),
        ("place", across > ELSEWHERE),
        ("distance", along > ELSEWHERE),
        ("rotation", errors.rotation_sym_deg > TURNED_DEGREES),
        ("distance", (along > np.maximum(across, RIGHT_WITHIN)) | right_if_slid),
    ]
    return np.select([applies for _, applies in rules], [cause for cause, _ in rules], "imprecise")


def template_degrees(template_R: np.ndarray, instance: Instance, symmetries: Symmetries) -> float:
    """From a template's view to the one that a camera aimed at the true instance has."""
    turn = np.linalg.inv(turn_towards(instance.t) @ instance.R) @ template_R
    traces = np.einsum("ij,sij->s", turn, symmetries.transforms(SYMMETRY_STEPS)[:, :3, :3])
    return float(angle_from_trace(traces.max()))


def failed_stage(mask_iou: float, degrees: float | None) -> str:
    if mask_iou < GOOD_MASK_IOU:
        return "mask"
    return "template" if degrees is not None and degrees > GOOD_TEMPLATE_DEGREES else "pose"
