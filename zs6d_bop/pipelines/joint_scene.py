"""Hypotheses in the world, scored in every view, and the likeliest scene that they make."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from ..objects.model import Models
from ..records import Counts, ObjectId, Photo, Pose
from ..scene.equivalence import DISTINCT, UNLIKELY, distances
from ..verify.joint import evidence, log_odds
from .hypotheses import Hypotheses
from .settings import SearchSettings

SEEN = -4.5  # the log odds in a view from which a hypothesis rests on that view

type Appearances = Mapping[int, Pose]  # of one hypothesis, by view: in that camera's frame, with a mask


class JointScene:
    """Hypotheses keep their numbers. Each view ranks them as it would alone, in the light of its own leaders."""

    def __init__(
        self,
        photos: Sequence[Photo],
        hypotheses: Sequence[Appearances],
        counts: Counts,
        models: Models,
        settings: SearchSettings,
    ) -> None:
        self._models = models
        self.ranked: list[dict[int, Pose]] = [{} for _ in hypotheses]
        self.log_odds = np.full((len(hypotheses), len(photos)), -np.inf)  # in each view alone
        self._in_views = []
        for view, photo in enumerate(photos):
            numbers = [number for number, appearances in enumerate(hypotheses) if view in appearances]
            alone = Hypotheses(photo, counts, models, None, settings)
            alone.add([hypotheses[number][view] for number in numbers])
            self._in_views.append((alone.layout, {number: row for row, number in enumerate(numbers)}))
            for number, pose in zip(numbers, alone, strict=True):
                self.ranked[number][view], self.log_odds[number, view] = pose, log_odds(pose.confidence)
        self.best_views: list[int] = self.log_odds.argmax(1).tolist()
        self.scores = np.array([self._score(number) for number in range(len(hypotheses))])  # log odds in all views
        self.leaders = self._chosen(counts)  # best first

    def best(self, number: int) -> Pose:
        """As the view with most to say for it has it."""
        return self.ranked[number][self.best_views[number]]

    def views_of(self, number: int) -> list[int]:
        """Those that it rests on."""
        views = self.ranked[number]
        return [view for view in views if self.log_odds[number, view] > SEEN or view == self.best_views[number]]

    def likelier_than(self, probability: float) -> list[int]:
        return [number for number in self.leaders if expit(self.scores[number]) >= probability]

    def ties(self, number: int) -> dict[str, float]:
        """0..1: the odds of the best different pose of its object on its pixels, and of the best other object."""
        view, pose = self.best_views[number], self.best(number)
        ties = {"rivalry": 0.0, "contest": 0.0}
        for other, appearances in enumerate(self.ranked):
            if other in self.leaders or view not in appearances or not self._exclusive(number, other):
                continue
            same = appearances[view].object == pose.object
            if not same or distances(pose, [appearances[view]], self._models[pose.object])[0][0] > DISTINCT:
                cue = "rivalry" if same else "contest"
                ties[cue] = max(ties[cue], float(np.exp(min(self.scores[other] - self.scores[number], 0))))
        return ties

    def _score(self, number: int) -> float:
        score = 0.0
        for view, pose in self.ranked[number].items():
            own, covered = self.log_odds[number, view], pose.cues["hidden"] + pose.cues["cut"]
            score += own if view == self.best_views[number] else evidence(own, covered)
        return score if self.ranked[number] else -np.inf

    def _chosen(self, counts: Counts) -> list[int]:
        chosen: list[int] = []
        found: Counter[ObjectId] = Counter()
        for number in np.argsort(-self.scores, kind="stable").tolist():
            if not self.ranked[number]:
                continue
            name = self.best(number).object
            wanted = found[name] < count if (count := counts[name]) else expit(self.scores[number]) >= UNLIKELY
            if wanted and not any(self._exclusive(number, better) for better in chosen):
                chosen.append(number)
                found[name] += 1
        return chosen

    def _exclusive(self, first: int, second: int) -> bool:
        """Whether they rest on the same pixels of a view, or share a volume."""
        for view in self.ranked[first].keys() & self.ranked[second].keys():
            layout, rows = self._in_views[view]
            both_rest = view in self.views_of(first) and view in self.views_of(second)
            if both_rest and layout.conflicts[rows[first], rows[second]]:
                return True
            if view == self.best_views[first] and layout.collide(rows[first], rows[second]):
                return True
        return False
