"""When the networks search, for what, and where. A search costs seconds, so after a miss the next one waits longer."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.lens import Box
from ..records import Counts, ObjectId, Pose
from .frame import Frame
from .instance import Instance
from .news import News
from .roster import Roster, apart

# Seconds of video from one search to the next: at first, and at most.
MISSING_WAITS = (0.09, 3.0)  # for what is known to exist
FURTHER_WAITS = (3.0, 3.0)  # for more instances, where there is no count
SUSPECT_WAITS = (0.3, 6.0)  # for an instance that may be in a wrong pose
AROUND = 0.75  # of an object's size, to each side of its last box
SMALLEST_BOX = 8  # pixels
UNSURE, SECOND_LOOKS = 0.5, 2  # an instance that was found with less confidence is searched for so many times more


@dataclass(frozen=True)
class Request:
    counts: Counts
    box: Box | None = None  # in the frame's view
    starts: Sequence[Pose] = ()  # to refine, in place of a search


@dataclass
class _Retries:
    waits: tuple[float, float]
    tries: int = 0
    due: float = -math.inf

    def tried(self, time: float) -> None:
        self.due = time + min(self.waits[0] * 2 ** min(self.tries, 16), self.waits[1])
        self.tries += 1


class Schedule:
    def __init__(self, roster: Roster, starts: Sequence[Pose]) -> None:
        self._roster, self._starts, self._news = roster, list(starts), News()
        self._missing, self._further = _Retries(MISSING_WAITS), _Retries(FURTHER_WAITS)
        self._suspects: dict[int, _Retries] = defaultdict(lambda: _Retries(SUSPECT_WAITS))
        self._just_lost: list[int] = []

    def watch(self, frame: Frame) -> None:
        """Once for each frame, after the instances were followed into it."""
        just_lost = [id for id, instance in self._roster.items() if instance.missed == 1 or id in self._just_lost]
        self._just_lost = [id for id in just_lost if not self._roster[id].held]
        shortfall = self._roster.shortfall()
        if self._just_lost or not shortfall:
            self._missing = _Retries(MISSING_WAITS)
        if shortfall and self._news(frame, [instance for instance in self._roster.values() if not instance.held]):
            self._missing.due = -math.inf

    def next(self, frame: Frame) -> Request | None:
        """The search that is due, which then counts as done."""
        if self._starts:
            starts, self._starts = self._starts, []
            if {pose.object for pose in starts} >= {name for name, count in self._roster.counts.items() if not count}:
                self._further.tried(frame.time)
            return Request({}, starts=starts)
        while self._just_lost:
            if not (instance := self._roster[self._just_lost.pop()]).held:
                return self._around(instance, frame)
        return self._for_missing(frame) or self._for_suspects(frame)

    def _for_missing(self, frame: Frame) -> Request | None:
        counts: dict[ObjectId, int | None] = {}
        if frame.time >= self._missing.due and (counts := self._roster.shortfall()):
            self._missing.tried(frame.time)
        if frame.time >= self._further.due:
            self._further.tried(frame.time)
            counts |= {name: None for name, count in self._roster.counts.items() if count is None}
            counts |= {one.name: self._roster.counts[one.name] for one in self._roster.values() if one.provisional}
        return Request(counts) if counts else None

    def _for_suspects(self, frame: Frame) -> Request | None:
        """Near the instance and everywhere, in turns."""
        for id, instance in self._roster.items():
            retries = self._suspects[id]
            if not instance.held or frame.time < retries.due:
                continue
            unsure = instance.found.confidence < UNSURE and not instance.provisional and retries.tries <= SECOND_LOOKS
            if unsure and not retries.tries:
                retries.tried(frame.time)  # by the search that has just found it
            elif unsure or instance.suspect:
                retries.tried(frame.time)
                if retries.tries % 2 or not instance.suspect:
                    return self._around(instance, frame)
                return Request({instance.name: sum(other.name == instance.name for other in self._roster.values())})
        return None

    def _around(self, instance: Instance, frame: Frame) -> Request:
        box = np.array(frame.box(instance.mesh, *instance.last.placement))
        box += AROUND * max(box[2:] - box[:2]) * np.array([-1, -1, 1, 1])
        x0, y0, x1, y1 = box.clip(0, frame.view.size * 2).round().astype(int).tolist()
        kin = [other for other in self._roster.values() if other.held and other.name == instance.name]
        near = sum(other is not instance and apart(instance.shown.centre, other) < 0.5 + AROUND for other in kin)
        return Request({instance.name: 1 + near}, (x0, y0, x1, y1) if min(x1 - x0, y1 - y0) > SMALLEST_BOX else None)
