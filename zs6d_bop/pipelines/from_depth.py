"""The search's steps that need depth: poses from shape alone, and a second opinion on the sensor."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.special import expit

from ..clock import stage
from ..coarse.shape import shape_poses
from ..detect.relief import relief_of
from ..objects.model import Models
from ..records import RIGHT_WITHIN, Detection, Photo, Pose
from ..refine.observation import pyramid_of
from ..refine.refiner import Refiner
from ..scene.equivalence import distances
from ..threads import thread_map
from ..verify.shortlist import by_depth
from ..verify.trust import lying

SHORTLIST = 12
CONTRADICTED = 0.75  # the most trust in a pose that the sensor contradicts


def from_shape(photo: Photo, masks: Sequence[Detection], models: Models, count: int) -> list[Pose]:
    """So many different coarse poses on each mask."""
    with stage("shape"):
        pyramid, sampled = pyramid_of(photo), {found.object: models[found.object].sampled() for found in masks}

        def best_on(found: Detection) -> list[Pose]:
            model, best = sampled[found.object], list[Pose]()
            for pose in by_depth(pyramid, shape_poses(photo, found, model), model)[:SHORTLIST]:
                if len(best) < count and (distances(pose, best, model)[0] > RIGHT_WITHIN).all():
                    best.append(pose)
            return best

        return list(chain.from_iterable(thread_map(best_on, masks)))


def second_opinion(
    photo: Photo, poses: Sequence[Pose], hidden: Sequence[np.ndarray], models: Models, refiner: Refiner
) -> list[Pose]:
    """Polished poses, fitted once more without depth. Where the sensor is likelier wrong than not, that fit stands.

    The cue `trust` is the probability that the choice did not make the pose wrong.
    """
    numbers, checked = [number for number, pose in enumerate(poses) if pose.cues["sensed"]], list(poses)
    if not numbers or not refiner.depth or not (relief := relief_of(photo)):
        return checked
    by_sensor, blind = [poses[number] for number in numbers], replace(refiner, depth=0)
    by_photo = blind.polished(photo, blind(photo, by_sensor, models), [hidden[number] for number in numbers], models)

    measures = []
    for pair in zip(by_sensor, by_photo):
        mesh = models[pair[0].object].low_poly
        far, seen = (np.linalg.norm(pose.R @ mesh.centre + pose.t) for pose in pair)
        below = [relief.depth_below(mesh.extremes @ pose.R.T + pose.t, pose.region) for pose in pair]
        measures.append(
            (np.log(far / seen), pair[1].cues["slack"], (below[0] - below[1]) / far, abs(far - seen) / mesh.diameter)
        )
    gaps, slacks, sunken, apart = np.transpose(measures)

    for number, lie, diameters, pose in zip(numbers, lying(gaps, slacks, sunken), apart, by_photo):
        # A small gap leaves the pose right, whichever is chosen.
        trust = 1 - min(lie, 1 - lie) * expit((diameters / RIGHT_WITHIN - 0.7) / 0.1)
        pose, trust = (pose, min(trust, CONTRADICTED)) if lie > 0.5 else (poses[number], trust)
        checked[number] = replace(pose, cues={**pose.cues, "trust": float(trust), "contradicted": float(lie > 0.5)})
    return checked
