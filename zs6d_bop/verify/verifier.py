"""Masks and poses chosen together: propose, refine and judge in waves, spending later waves on what is in doubt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar

import numpy as np

from ..coarse.search import CoarseSearch, best_distinct, best_first
from ..detect.effort import UNKNOWN_COUNT, effort
from ..errors import InputError
from ..fingerprint import fingerprint
from ..networks.segmenter import Sam2Segmenter
from ..onboard.catalogue import Catalogue
from ..records import Counts, Detection, Findings, Photo, Pose
from ..refine.refiner import Refiner
from .choice import choose, consensus, odds, rivalry
from .confidence import probability, weights
from .features import feature_cues
from .inquiry import Inquiry
from .support import on_shared_plane

QUARTER_TURNS = ((2,), (1, 3))  # in even and odd waves
MOST_WAVES = 10  # when the count is unknown and each wave still finds more
LIKELY = 0.2  # the least presence at which a pose has a say in the shared plane
SLIVER = 0.4  # of a silhouette: a mask that shows less than this fits almost any object


@dataclass(frozen=True)
class Verifier:
    VERSION: ClassVar[int] = 7

    segmenter: Sam2Segmenter = field(default_factory=Sam2Segmenter)
    waves: int = 3  # the first covers every instance, and the others only those in doubt
    masks: int = 3  # new ones per instance and wave; later waves take more when there are few objects
    hypotheses: int = 3  # refined per instance in the first wave, and twice as many in the others
    clear: float = 0.75  # a hypothesis this likely ends the search for its instance
    turn_crops: bool = True  # in later waves, match the likeliest masks again with their crops turned
    remask: bool = True  # prompt the segmenter again from each leading pose
    compete: bool = True  # pixels that one object explains are closed to the others
    merge: bool = True  # equivalent poses count as one, pool their matches and are averaged
    support: float = 0.9  # how far objects on one table may slide to meet its plane, from 0 (off) to 1
    threshold: float = 0.8  # with no count, the least probability that an instance is there for it to be reported

    def __post_init__(self) -> None:
        for key in ("waves", "masks", "hypotheses"):
            if getattr(self, key) < 1:
                raise InputError(f"verifier.{key} must be at least 1, not {getattr(self, key)}")
        for key in ("clear", "support", "threshold"):
            if not 0 <= getattr(self, key) <= 1:
                raise InputError(f"verifier.{key} must be from 0 to 1, not {getattr(self, key)}")

    @property
    def identity(self) -> str:
        return fingerprint(self.VERSION, weights(), [getattr(self, setting.name) for setting in fields(self)])

    def prepare(self) -> None:
        if self.remask:
            self.segmenter.prepare()

    def __call__(
        self,
        photo: Photo,
        counts: Counts,
        detections: Sequence[Detection],
        search: CoarseSearch,
        refiner: Refiner | None,
        catalogue: Catalogue,
    ) -> Findings:
        inquiry = Inquiry(self, photo, counts, detections, search, refiner, catalogue)
        doubts = {name: count or UNKNOWN_COUNT for name, count in counts.items()}
        coarse = best_distinct(inquiry.wave(doubts, self.masks, self.hypotheses), counts)
        settled: Counter = Counter()
        for wave in range(1, MOST_WAVES + self.waves):
            before, settled = settled, Counter(pose.object for pose in inquiry.settled())
            doubts = {
                name: UNKNOWN_COUNT if count is None else count - settled[name]
                for name, count in counts.items()
                if settled[name] != count and (wave < self.waves or (count is None and settled[name] > before[name]))
            }
            if not doubts:
                break
            turns = QUARTER_TURNS[wave % 2] if self.turn_crops else ()
            inquiry.wave(doubts, round(self.masks * effort(counts)), 2 * self.hypotheses, turns)
        with catalogue.store.stopwatch.stage("confidence"):
            judged = consensus(inquiry.judged, catalogue) if self.merge else inquiry.judged
            chosen = choose(judged, counts, catalogue, self.compete)
            cued = [_cued(*one, judged, catalogue) for one in zip(chosen, feature_cues(photo, chosen, catalogue))]
            rated = self._rated(cued, catalogue)
        # A tie between two poses of a part that is plainly there lowers the confidence, but does not hide the part.
        poses = [pose for pose in rated if counts[pose.object] or probability("presence", pose.cues) >= self.threshold]
        return Findings(poses, coarse, inquiry.judged)

    def _rated(self, poses: list[Pose], catalogue: Catalogue) -> list[Pose]:
        likely = [pose for pose in poses if self.support and probability("presence", pose.cues) > LIKELY]
        placed = on_shared_plane(likely, catalogue, self.support) + [pose for pose in poses if pose not in likely]
        return best_first(replace(pose, confidence=probability("confidence", pose.cues)) for pose in placed)


def _cued(pose: Pose, measured: dict[str, float], judged: list[Pose], catalogue: Catalogue) -> Pose:
    cues = {**pose.cues, **measured, "ranking": float(np.log(odds(pose))), "rivalry": rivalry(pose, judged, catalogue)}
    return replace(pose, cues=cues | {"sliver": max(SLIVER - cues["visible"], 0), "resting": 0.0})
