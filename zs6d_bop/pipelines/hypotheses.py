"""A search's refined hypotheses, and the scene that they make so far."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..clock import stage
from ..objects.model import Models
from ..records import Counts, Photo, Pose, best_first
from ..refine.refiner import Refiner
from ..scene.choice import choose
from ..scene.equivalence import UNLIKELY, consensus, distinct_from, odds, rivalry
from ..scene.layout import Layout
from ..scene.limits import in_limits
from ..scene.support import Contact, plane_under, shared_plane, support_cues
from ..verify.confidence import ranked
from ..verify.cues import picture_cues
from .settings import SearchSettings

DOUBTFUL = 0.003  # the least probability of a pose that is worth a place at the end of a ranked list
LIKELY = 0.2  # the least probability at which a pose has a say in the scene: in its plane, and in what is hidden


class Hypotheses:
    """Each keeps its number. Its confidence is its score under `ranking`, which changes as the others explain more."""

    def __init__(
        self, photo: Photo, counts: Counts, models: Models, refiner: Refiner | None, settings: SearchSettings
    ) -> None:
        self._photo, self._counts, self._models = photo, counts, models
        self._refiner, self._settings = refiner, settings
        self.layout = Layout(photo, models)
        self._poses: list[Pose] = []
        self._planes: dict[tuple[int, ...], Contact | None] = {}  # that the poses of these numbers share
        self.leaders: dict[int, Pose] = {}  # by number, best first: the likeliest that can be true together

    def __iter__(self) -> Iterator[Pose]:
        return iter(self._poses)

    @property
    def settled(self) -> list[Pose]:
        return [pose for pose in self.leaders.values() if pose.confidence >= self._settings.clear]

    @property
    def plane(self) -> Contact | None:
        """That the likely leaders share."""
        likely = tuple(n for n, pose in self.leaders.items() if self._settings.support and pose.confidence > LIKELY)
        if likely not in self._planes:
            self._planes[likely] = shared_plane([self._poses[number] for number in likely], self._models)
        return self._planes[likely]

    def add(self, poses: Sequence[Pose]) -> range:
        """Refines and ranks them, and returns the numbers of those that end up within the photo's limits."""
        if poses and self._refiner:
            with stage("refine"):
                poses = self._refiner(self._photo, poses, self._models)
        poses = [pose for pose in poses if in_limits(self._photo, pose, self._models[pose.object].low_poly)]
        numbers = range(len(self._poses), len(self._poses) + len(poses))
        if not poses:
            return numbers
        with stage("verify"):
            for pose, measured in zip(poses, picture_cues(self._photo, poses, self._models)):
                self._poses.append(replace(pose, cues={**pose.cues, **measured}))
            self.layout.add(poses)
            for _ in range(1 if self.leaders else 2):  # the first leaders may explain what hides the others
                self._rank()
        return numbers

    def scene_of(self, wanted: Callable[[Pose], bool]) -> list[Pose]:
        """The likeliest scene that the `wanted` ones alone would make."""
        poses = [pose if wanted(pose) else replace(pose, confidence=0.0) for pose in self._poses]
        return [pose for pose in self._chosen(poses).values() if pose.confidence]

    def runners_up(self, number: int) -> list[Pose]:
        """On a hypothesis's pixels: the best different pose of its object, and the best of another object."""
        pose = self._poses[number]
        same, others = ([self._poses[rival] for rival in some] for some in self.layout.rivals(number))
        groups = distinct_from(pose, same, self._models[pose.object]), others
        return [rival for group in groups for rival in best_first(group)[:1] if rival.confidence >= UNLIKELY]

    def finalists(self, doubtful: bool = False) -> list[Pose]:
        """The likeliest scene, with the cues that a pose takes from its rivals. Those that agree are joined."""
        poses = list(self._poses)
        for number, pose in enumerate(self._poses):
            if self._settings.merge and pose.confidence >= UNLIKELY:
                same = [self._poses[other] for other in self.layout.rivals(number)[0]]
                poses[number] = consensus(pose, same, self._models[pose.object])
        finalists = []
        for number, pose in self._chosen(poses, DOUBTFUL if doubtful else UNLIKELY).items():
            same, others = ([poses[rival] for rival in some] for some in self.layout.rivals(number))
            different = distinct_from(pose, same, self._models[pose.object])
            ties = {"rivalry": rivalry(pose, different), "contest": rivalry(pose, others)}
            finalists.append(replace(pose, cues={**pose.cues, **ties, "ranking": math.log(odds(pose))}))
        return finalists

    def _rank(self) -> None:
        """Each in the light of the leaders so far."""
        certainties = np.zeros(len(self._poses))
        certainties[list(self.leaders)] = [pose.confidence for pose in self.leaders.values()]
        hidden, (together, aloof) = self.layout.hidden(certainties), self.layout.company(certainties)
        for number, (pose, support) in enumerate(zip(self._poses, self._support())):
            context = {"hidden": hidden[number], "together": together[number], "aloof": aloof[number]}
            self._poses[number] = ranked(pose, context | support)
        self.leaders = self._chosen(self._poses)

    def _support(self) -> list[dict[str, float]]:
        """How each meets the leaders' plane. Where they share none, the plane under the best flat one stands in."""
        planes = [self.plane] * len(self._poses)
        if planes[0] is None and self._settings.support:
            for number, pose in self.leaders.items():
                if pose in self.settled and (plane := plane_under(pose, self._models[pose.object])):
                    planes = [None if rival else plane for rival in self.layout.conflicts[number]]
                    break
        return [support_cues(pose, plane, self._models[pose.object]) for pose, plane in zip(self._poses, planes)]

    def _chosen(self, poses: Sequence[Pose], least: float = UNLIKELY) -> dict[int, Pose]:
        chosen = choose(poses, self.layout, self._counts, self._settings.compete, least)
        return {number: poses[number] for number in chosen}
