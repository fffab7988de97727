"""The search's steps that need depth: poses from shape alone, and a second opinion on the sensor."""

from collections.abc import Sequence
from itertools import chain

from ..clock import stage
from ..coarse.shape import pair_table, shape_poses
from ..objects.model import Models
from ..records import RIGHT_WITHIN, Detection, Photo, Pose
from ..refine.observation import pyramid_of
from ..scene.equivalence import distances
from ..threads import thread_map
from ..verify.shortlist import by_depth

SHORTLIST = 12


def from_shape(photo: Photo, masks: Sequence[Detection], models: Models, count: int) -> list[Pose]:
    """So many different coarse poses on each mask."""
    with stage("shape"):
        pyramid, sampled = pyramid_of(photo), {found.object: models[found.object].sampled() for found in masks}
        thread_map(pair_table, sampled.values())

        def best_on(found: Detection) -> list[Pose]:
            model, best = sampled[found.object], list[Pose]()
            for pose in by_depth(pyramid, shape_poses(photo, found, model), model)[:SHORTLIST]:
                if len(best) < count and (distances(pose, best, model)[0] > RIGHT_WITHIN).all():
                    best.append(pose)
            return best

        return list(chain.from_iterable(thread_map(best_on, masks)))
