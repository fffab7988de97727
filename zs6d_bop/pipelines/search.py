"""The default pipeline: masks to hypotheses, refined and ranked in waves, and then one scene out of them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..clock import stage
from ..coarse.variants import copied_to
from ..detect.effort import UNKNOWN_COUNT, effort, likely_count, searched_area, share_of_masks
from ..objects.catalogue import ObjectCatalogue
from ..records import Counts, Detection, Findings, ObjectId, Photo, Pose, best_first
from ..refine.refiner import Refiner
from ..scene.selection import select
from ..scene.support import turns_to_upright
from .coarse import CoarsePoses
from .conclusion import concluded
from .follow_up import FollowUp
from .from_depth import from_shape
from .frontier import FIRST_VIEWS, Frontier, detection_of
from .hypotheses import Hypotheses
from .settings import SearchSettings
from .warm_up import warm_up

TURNED_MASKS = 2  # per instance and wave
PILE_PROMPTS = 2  # the same
FURTHER_INSTANCE = 0.45  # of the detection scores of those that were found, which a further one has at least
NEARLY_CLEAR = 3.0  # times lower odds than a settled pose's
MOST_WAVES = 10  # more, when the count is unknown and each wave still finds instances

type Missing = dict[ObjectId, int]  # how many instances of each object are still sought


class Finds(NamedTuple):
    """How many instances of each object there are after a wave."""

    found: Counter[ObjectId]
    settled: Counter[ObjectId]


@dataclass(eq=False)
class Search:
    """On one photo."""

    photo: Photo
    counts: Counts
    catalogue: ObjectCatalogue
    coarse_poses: CoarsePoses
    refiner: Refiner | None
    settings: SearchSettings

    def __post_init__(self) -> None:
        self.hypotheses = Hypotheses(self.photo, self.counts, self.catalogue, self.refiner, self.settings)

    def __call__(self, detections: Sequence[Detection]) -> Findings:
        settings, counts = self.settings, self.counts
        if self.photo.depth is not None:
            for name in dict.fromkeys(found.object for found in detections):
                warm_up(self.catalogue[name], self.refiner, with_depth=True)
        frontier = Frontier(self.photo, detections, self.catalogue, settings.merge)
        follow_up = FollowUp(self.photo, self.catalogue, self.coarse_poses, frontier, self.hypotheses, settings)

        missing = {name: count or UNKNOWN_COUNT for name, count in counts.items()}
        hypotheses = settings.hypotheses * effort(counts)
        coarse = self._wave(frontier, missing, settings.masks, round(hypotheses), turns=())
        follow_up()

        masks = max(round(settings.masks * effort(counts, searched_area(self.photo)) * share_of_masks(self.photo)), 1)
        finds = Finds(Counter(), Counter())
        for wave in range(1, settings.waves + MOST_WAVES):
            before, finds = finds, Finds(_tally(self._found()), _tally(self.hypotheses.settled))
            if not (missing := self._missing(finds, before, wave)):
                break
            plane = self.hypotheses.plane if settings.turn_crops else None
            up = turns_to_upright(plane) if plane else None
            turns = _other_turns(up, wave) if settings.turn_crops else ()
            self._wave(frontier, missing, masks, round(2 * hypotheses), turns, up or 0)
            follow_up()

        return Findings(self._conclude(), select(coarse, counts), list(self.hypotheses))

    def _wave(
        self, frontier: Frontier, missing: Missing, masks: int, hypotheses: int, turns: Sequence[int], up: int = 0
    ) -> list[Pose]:
        """Tries so many new masks and refines so many hypotheses an instance. Returns the upright coarse poses.

        Crops are upright after `up` quarter turns, and the likeliest masks are also tried at each of `turns`.
        """
        settled = self.hypotheses.settled
        with stage("verify"):
            if self.settings.compete:
                frontier.close_pixels_of(settled)
            fresh = []
            for name, count in missing.items():
                # With no count, the search would else go through all the clutter after every instance.
                scores = [pose.cues["detection"] for pose in settled if pose.object == name and not self.counts[name]]
                fresh += frontier.next_masks(name, masks * count, FURTHER_INSTANCE * min(scores, default=-math.inf))
        if self.settings.remask and self.settings.compete:
            with stage("remask"):
                for name, count in missing.items():
                    fresh += frontier.masks_in_pile(self._found(), name, PILE_PROMPTS * count, self.settings.segmenter)
        doubted = [pose for pose in self.hypotheses.leaders.values() if pose.object in missing and pose not in settled]
        upright = self.coarse_poses(fresh, FIRST_VIEWS, up)
        upright += self.coarse_poses([detection_of(pose) for pose in doubted], 2 * FIRST_VIEWS, up)
        frontier.upright += upright

        turned = []
        for turn in turns:
            likeliest = [mask for name, n in missing.items() for mask in frontier.best_masks(name, TURNED_MASKS * n)]
            turned += self.coarse_poses(likeliest, FIRST_VIEWS, turn)
        with stage("verify"):
            frontier.add(upright + turned)
            starts = [pose for name, n in missing.items() for pose in frontier.next_poses(name, hypotheses * n)]
            # The others have no matches to be ranked by, so all of them are tried.
            if self.settings.variants:
                starts += copied_to(self.photo, settled, fresh, frontier.closed, self.catalogue)
        if self.photo.depth is not None and self.settings.shapes:
            starts += from_shape(self.photo, fresh, self.catalogue, self.settings.shapes)
        self.hypotheses.add(starts)
        return upright

    def _conclude(self) -> list[Pose]:
        settings = self.settings
        with stage("confidence"):
            finalists = self.hypotheses.finalists(doubtful=settings.doubtful)
        poses = concluded(self.photo, finalists, self.counts, self.catalogue, self.refiner, settings)
        # A tie between two poses of a part that is plainly there lowers the confidence, but does not hide the part.
        return best_first(one for one in poses if self.counts[one.object] or (one.presence or 0) >= settings.threshold)

    def _found(self) -> list[Pose]:
        """The instances that need no more waves. One that is likelier than not seldom gains by them."""
        least = self.settings.clear / (self.settings.clear + NEARLY_CLEAR * (1 - self.settings.clear))
        return [pose for pose in self.hypotheses.leaders.values() if pose.confidence >= least]

    def _missing(self, finds: Finds, before: Finds, wave: int) -> Missing:
        """An object of unknown count is sought until its first instance, and then while instances keep turning up.

        One that has just settled counts as new: only now does it give up its pixels, and lend its pose to a neighbour.
        """
        missing, found, likely = {}, finds.found, likely_count(self.counts)
        growing = (found - before.found) | (finds.settled - before.settled)
        for name, count in self.counts.items():
            if count is None and (name in growing or (wave < self.settings.waves and not found[name])):
                missing[name] = likely if found[name] < UNKNOWN_COUNT else UNKNOWN_COUNT
            elif count is not None and wave < self.settings.waves and found[name] < count:
                missing[name] = count - found[name]
        return missing


def _tally(poses: Sequence[Pose]) -> Counter[ObjectId]:
    return Counter(pose.object for pose in poses)


def _other_turns(up: int | None, wave: int) -> tuple[int, ...]:
    """The backbone knows upright things best. Even where the table tells which way is `up`, some lie on their sides."""
    if up is None:
        return (1, 3) if wave % 2 else (2,)
    if up == 0:
        return (1, 3) if wave % 2 else ()
    return (up,) if wave % 2 else ((up + 1) % 4, (up + 3) % 4)
