"""A video: following every instance, having the networks search when that is due, and taking in what they find."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial

import numpy as np

from ..objects.model import Models
from ..records import Counts, Pose
from ..refine.refiner import Refiner
from ..track.frame import Frame
from ..track.instance import Instance
from ..track.roster import Roster, apart
from ..track.schedule import Request, Schedule
from ..track.symmetry import unflipped
from .background import BackgroundSearch
from .follow import Follow, begun

FAINT_PRESENCE, CLEAR_OUTLINE = 0.2, 0.55  # of a provisional instance, at least
SAME_PLACE, MERGED = 0.35, 0.08  # diameters between two centres: of one instance, and of two tracks that ran together


class Tracking:
    def __init__(
        self,
        search: Callable[[Request, Frame], list[Pose]],
        models: Models,
        refiner: Refiner,
        counts: Counts,
        starts: Sequence[Pose],
        live: bool,
    ) -> None:
        self.search, self.models, self.refiner, self.live = search, models, refiner, live
        self.roster = Roster(counts)
        self.searches = 0
        self._starts = [replace(pose, confidence=1.0, presence=1.0) for pose in starts if pose.object in counts]
        self._schedule = Schedule(self.roster, self._starts)
        self._running: tuple[Request, BackgroundSearch] | None = None

    def __call__(self, frame: Frame) -> list[Pose]:
        self._follow_all(frame)
        while self._starts:  # they hold at once, and the networks then try to better them
            if instance := self._begun(self._starts.pop(0), [frame]):
                self.roster.admit(instance)
        self._schedule.watch(frame)
        if self._running:
            self._attend(*self._running, frame)
        while not self._running and (request := self._schedule.next(frame)):
            self.searches += 1
            if self.live:
                self._running = request, BackgroundSearch(partial(self.search, request), frame)
            else:
                self._adopt(request, self.search(request, frame), [frame])
        return [instance.pose(id) for id, instance in self.roster.items() if instance.held]

    def close(self) -> None:
        if self._running:
            wait([self._running[1].poses])

    def _follow_all(self, frame: Frame) -> None:
        """The nearest first, as it may hide the others; and the lost last, so that none takes a held one's place."""
        held: list[Instance] = []
        for instance in sorted(self.roster.values(), key=lambda one: (not one.held, one.shown.centre[2])):
            fit = Follow(instance, frame, [(other.mesh, other.shown) for other in held])()
            least = MERGED if instance.held else SAME_PLACE
            rivals = (other for other in held if other.name == instance.name or not instance.held)
            if fit and any(apart(fit.placement.centre, other) < least for other in rivals):
                fit = None
            instance.take(fit, frame.time)
            if fit:
                held.append(instance)

    def _attend(self, request: Request, search: BackgroundSearch, frame: Frame) -> None:
        if search.poses.done():
            self._running = None
            self._adopt(request, search.poses.result(), [*search.frames, frame])
        else:
            search.passes(frame)

    def _adopt(self, request: Request, poses: list[Pose], frames: list[Frame]) -> None:
        """`poses` are in the first of the frames, and the last is the present one."""
        roster, found = self.roster, []
        for pose in poses:
            instance = self._begun(pose, frames)
            if instance and (request.starts or self._is_there(instance)):
                found.append(instance)

        held = [id for id, instance in roster.items() if instance.held]
        for id, new in roster.pairs(found, held, math.inf if request.starts else SAME_PLACE):
            found.remove(new)
            if new.beats(roster[id]):
                self._succeed(id, new, frames[-1])
            else:
                roster[id].confirm()
        astray = [
            id for id, instance in roster.items() if not instance.held or instance.suspect or instance.provisional
        ]
        for id, new in roster.pairs(found, astray, math.inf):
            if not roster[id].held or (not new.provisional and new.beats(roster[id])):
                found.remove(new)
                self._succeed(id, new, frames[-1])
        for new in found:
            roster.admit(new)

    def _is_there(self, new: Instance) -> bool:
        """Blur, occlusion, or a print that the mesh lacks make a search unsure. Then the frame itself must convince."""
        if self.roster.has_look_alike_at(new):
            return False
        if not new.provisional:
            return True
        if lost := [old for old in self.roster.values() if old.name == new.name and not old.held]:
            return any(old.recognises(new) for old in lost)
        return new.presence >= FAINT_PRESENCE and new.last.evidence.edge >= CLEAR_OUTLINE

    def _begun(self, pose: Pose, frames: list[Frame]) -> Instance | None:
        if (instance := begun(pose, self.models[pose.object], self.refiner, frames[0])) is None:
            return None
        for frame in frames[1:]:
            instance.take(Follow(instance, frame)(), frame.time)
        return instance if instance.held else None

    def _succeed(self, id: int, new: Instance, frame: Frame) -> None:
        """A search gives any of a symmetric object's equal poses, so the track goes on with the one that it had."""
        R, centre = unflipped(new.shown, self.roster[id].shown.R, new.model)
        if not np.allclose(R, new.shown.R):
            new = self._begun(replace(new.found, R=R, t=centre - R @ new.mesh.centre), [frame]) or new
        new.presence = max(new.presence, self.roster[id].presence)
        self.roster[id] = new
