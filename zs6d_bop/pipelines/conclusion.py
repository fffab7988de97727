"""The last steps: the backbone's opinion, a polish, the sensor's word, the shared plane, and the confidence."""

from collections.abc import Sequence
from dataclasses import replace

from ..clock import stage
from ..objects.catalogue import ObjectCatalogue
from ..records import Counts, Photo, Pose
from ..refine.refiner import Refiner
from ..scene.occlusion import occlusions
from ..scene.support import on_shared_plane
from ..verify.confidence import probability, rated
from ..verify.features import feature_cues
from .from_depth import second_opinion
from .hypotheses import LIKELY
from .settings import SearchSettings

UNPOLISHED = -4.0  # the cue `slack` of a pose that the solver has not measured it for: about a poor fit's


def concluded(
    photo: Photo,
    finalists: Sequence[Pose],
    counts: Counts,
    catalogue: ObjectCatalogue,
    refiner: Refiner | None,
    settings: SearchSettings,
) -> list[Pose]:
    """In the order given."""
    with stage("confidence"):
        poses = []
        for pose, cues in zip(finalists, feature_cues(photo, finalists, catalogue, catalogue.backbone)):
            cues = {**pose.cues, **cues, "told": float(bool(counts[pose.object])), "slack": UNPOLISHED}
            poses.append(replace(pose, cues=cues))
        numbers = [number for number, pose in enumerate(poses) if probability("presence", pose.cues) > LIKELY]
        likely = [poses[number] for number in numbers]
    if refiner:
        with stage("refine"):
            hidden = [in_front for in_front, _ in occlusions(photo, likely, catalogue)]
            likely = refiner.polished(photo, likely, hidden, catalogue)
            if photo.depth is not None:
                likely = second_opinion(photo, likely, hidden, catalogue, refiner)
    with stage("confidence"):
        placed = on_shared_plane(likely, catalogue, settings.support) if settings.support else likely
    for number, pose in zip(numbers, placed):
        poses[number] = pose
    return [rated(pose, catalogue[pose.object].low_poly) for pose in poses]
