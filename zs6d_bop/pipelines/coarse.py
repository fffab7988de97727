"""From detections to coarse poses, with any matcher and solver: features, retrieval, matching and PnP."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..clock import stage
from ..coarse.hypotheses import hypothesis
from ..coarse.rigid import lifted
from ..protocols import Catalogue, Matcher, Solver
from ..records import Detection, ObjectId, Photo, Pose, Ranking, best_first
from ..threads import thread_pool

type Crop = tuple[bytes, int]  # a packed mask, which objects may share, and quarter turns


class CoarsePoses:
    """On one photo. It remembers each mask's query and views, so asking for more views later costs only their PnP."""

    def __init__(self, photo: Photo, catalogue: Catalogue, matcher: Matcher, solver: Solver, seed: int) -> None:
        self._photo, self._catalogue, self._matcher = photo, catalogue, matcher
        self._solve = lambda matches: solver(matches, photo.K, seed)
        self._queries: dict[Crop, Any] = {}
        self._views_left: dict[tuple[ObjectId, Crop], Ranking] = {}

    def __call__(self, detections: Sequence[Detection], views: int | None = None, quarter_turns: int = 0) -> list[Pose]:
        """Best first, from each detection's next so many views, or all that are left. Confidences only rank them."""
        catalogue, matcher = self._catalogue, self._matcher
        with stage("features"):
            crops = [(np.packbits(detection.mask).tobytes(), quarter_turns) for detection in detections]
            new = {crop: detection.mask for crop, detection in zip(crops, detections) if crop not in self._queries}
            self._queries |= zip(new, matcher.queries(self._photo, list(new.values()), catalogue, quarter_turns))

        with stage("retrieve"):
            cases = [(detection.object, crop) for detection, crop in zip(detections, crops)]
            unranked = [case for case in dict.fromkeys(cases) if case not in self._views_left]
            rankings = matcher.retrieve([(self._queries[crop], name) for name, crop in unranked], catalogue)
            self._views_left |= zip(unranked, rankings)

        with stage("match"):
            owners, sought = [], []
            for detection, (name, crop) in zip(detections, cases):
                if taken := self._views_left[name, crop][:views]:
                    del self._views_left[name, crop][:views]
                    owners.append(detection)
                    sought.append((self._queries[crop], name, taken))
            solving = []
            for owner, matched in zip(owners, matcher.match(sought, catalogue)):  # PnP works beside a GPU
                mesh = catalogue.mesh(owner.object)
                solving += [thread_pool().submit(hypothesis, owner, mesh, matches, self._solve) for matches in matched]

        with stage("pnp"):
            poses = best_first(filter(None, (future.result() for future in solving)))
            return [lifted(self._photo, pose, catalogue.mesh(pose.object)) for pose in poses]
