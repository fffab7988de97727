"""Verdicts in 6D detection, where a wrong pose is a false one and leaves its target missed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from zs6d_bop.records import RIGHT_WITHIN

from ..datasets.targets import ImageId
from ..scoring.errors import Errors
from ..scoring.matching import pose_matrices
from ..scoring.results import Estimate
from .diagnosis import Case, is_behind, shown_errors

MOST_FALSE = 10  # of an image, in the gallery: a method may fill its list with guesses, and they would hide the photo
OUTCOMES = {
    "right": f"A pose has an MSSD below {RIGHT_WITHIN} diameters.",
    "missed": "The result has no right pose for it.",
    "false": "The pose matches no instance.",
}
FAULTS = {
    "behind": "It is at or behind the camera.",
    "absent": "Its object is not in this image, so BOP's mAP passes over it.",
    "duplicate": "A pose with a higher score has taken its instance.",
    "off": "Its errors are against the nearest instance of its object.",
}


def detection_cases(errors: Errors, estimates: Sequence[Estimate], counted: Sequence[int]) -> list[Case]:
    """A case for each target and for each image's surest false poses. `counted` are the rows, by falling score."""
    pairs, measured = errors.pairs, shown_errors(errors)

    def errors_of(pair: int) -> dict[str, float]:
        return {name: float(values[pair]) for name, values in measured.items()}

    matched = pairs.match(errors.mssd, np.array([RIGHT_WITHIN]))[:, 0]
    cases = []
    for (scene_id, im_id, obj_id, gt_id, _), pair in zip(pairs.instances[pairs.valid].tolist(), matched[pairs.valid]):
        image = ImageId(scene_id, im_id)
        instance = errors.truth.instances(image)[gt_id]
        if pair < 0:
            cases.append(Case(image, obj_id, "missed", None, instance))
        else:
            cases.append(Case(image, obj_id, "right", int(pairs.row[pair]), instance, errors_of(pair)))

    nearest = {int(pairs.row[pair]): int(pair) for pair in np.argsort(-errors.surface_mm)}  # the last one stays
    taken = set(pairs.row[matched[matched >= 0]].tolist())
    false: Counter[ImageId] = Counter()
    for row in counted:
        estimate = estimates[row]
        if row in taken or false[estimate.image] == MOST_FALSE:
            continue
        false[estimate.image] += 1
        own: dict[str, float] = {}
        if is_behind(errors.truth.mesh(estimate.obj_id), pose_matrices([estimate])[0]):
            fault = "behind"
        elif row not in nearest:
            fault = "absent"
        else:
            own = errors_of(nearest[row])
            fault = "duplicate" if own["mssd"] < RIGHT_WITHIN else "off"
        cases.append(Case(estimate.image, estimate.obj_id, "false", row, None, own, fault))
    return cases
