"""A video: following every instance, deciding when the networks must search, and giving what they find its id."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..geometry.lens import Box
from ..objects.model import Models
from ..records import Counts, ObjectId, Pose
from ..refine.refiner import Refiner
from ..track.frame import Frame
from ..track.instance import Instance, Others
from ..track.retries import LONGEST_WAIT, News, Retries
from ..track.symmetry import unflipped
from .background import BackgroundSearch
from .follow import Follow, begun

LEAST_PRESENCE = 0.5  # of an instance that is known to exist; the search has its own threshold for the others
SAME_PLACE, MERGED = 0.35, 0.08  # diameters between two centres: of one instance, and of two tracks that ran together
DEPTH_WEIGHT = 0.3  # a frame fixes distance less well
AROUND = 0.75  # of an object's size, to each side of its last box
DOUBT_WAIT = 0.5  # seconds before the second search for an instance in doubt


@dataclass(frozen=True)
class Request:
    counts: Counts
    box: Box | None = None  # in the frame's view
    starts: Sequence[Pose] = ()  # to refine, in place of a search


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
        self.search, self.models, self.refiner, self.counts, self.live = search, models, refiner, counts, live
        self.instances: dict[int, Instance] = {}  # by id. A lost one stays, for the next of its kind that is found
        self.searches = 0
        self._starts = [replace(pose, confidence=1.0, presence=1.0) for pose in starts if pose.object in counts]
        self._missing, self._news = Retries(), News()
        self._further = Retries(LONGEST_WAIT)
        self._doubts: dict[int, Retries] = {}
        self._sought_nearby: set[int] = set()  # of the lost
        self._running: BackgroundSearch | None = None

    def __call__(self, frame: Frame) -> list[Pose]:
        self._follow_all(frame)
        if self._starts:
            self._start(frame)
        if self._shortfall():
            if self._news(frame, [instance for instance in self.instances.values() if not instance.held]):
                self._missing.hurry()
        else:
            self._missing.reset()

        if self._running and self._running.poses.done():
            done, self._running = self._running, None
            self._adopt(done.poses.result(), [*done.frames, frame])
        elif self._running:
            self._running.passes(frame)
        while not self._running and (request := self._next_request(frame)):
            self._launch(request, frame)
        return [instance.pose(id) for id, instance in self.instances.items() if instance.held]

    def close(self) -> None:
        if self._running:
            wait([self._running.poses])

    def _follow_all(self, frame: Frame) -> None:
        """The nearest first, as it may hide the others; and the lost last, so that none takes a held one's place."""
        before: list[Instance] = []
        for id, instance in sorted(
            self.instances.items(), key=lambda item: (not item[1].held, item[1].shown.centre[2])
        ):
            fit = Follow(instance, frame, _placed(before))()
            least = MERGED if instance.held else SAME_PLACE
            rivals = [other for other in before if other.name == instance.name or not instance.held]
            if fit and all(_apart(fit.placement.centre, other) > least for other in rivals):
                instance.hold(fit, frame.time)
                before.append(instance)
                self._sought_nearby.discard(id)
            elif instance.held:
                instance.held = False
                self._missing.reset()

    def _start(self, frame: Frame) -> None:
        """The given poses hold as they are if they are good, and else as the networks refine them."""
        starts, self._starts = self._starts, []
        for pose in starts:
            if (instance := self._begun(pose, [frame])) and self._has_room(pose.object):
                self._enter(len(self.instances) + 1, instance)
        self._further.tried(frame.time)
        self._launch(Request({}, starts=starts), frame)

    def _launch(self, request: Request, frame: Frame) -> None:
        self.searches += 1
        if self.live:
            self._running = BackgroundSearch(partial(self.search, request), frame)
        else:
            self._adopt(self.search(request, frame), [frame])

    def _next_request(self, frame: Frame) -> Request | None:
        for id, instance in self.instances.items():
            if instance.held:
                if instance.in_doubt and self._doubts[id].due(frame.time):
                    self._doubts[id].tried(frame.time)
                    return self._around(instance, frame)
            elif id not in self._sought_nearby:
                self._sought_nearby.add(id)
                return self._around(instance, frame)

        counts: dict[ObjectId, int | None] = {}
        if self._missing.due(frame.time) and (counts := self._shortfall()):
            self._missing.tried(frame.time)
        if self._further.due(frame.time):
            self._further.tried(frame.time)
            counts |= {name: None for name, count in self.counts.items() if count is None}
        return Request(counts) if counts else None

    def _around(self, instance: Instance, frame: Frame) -> Request:
        box = np.array(frame.box(instance.mesh, *instance.last.placement))
        box += AROUND * max(box[2:] - box[:2]) * np.array([-1, -1, 1, 1])
        x0, y0, x1, y1 = box.clip(0, frame.view.size * 2).tolist()
        kin = [other for other in self.instances.values() if other.held and other.name == instance.name]
        near = sum(other is not instance and _apart(instance.shown.centre, other) < 1 + AROUND for other in kin)
        return Request({instance.name: 1 + near}, (x0, y0, x1, y1) if min(x1 - x0, y1 - y0) > 8 else None)

    def _shortfall(self) -> dict[ObjectId, int | None]:
        """The counts of the objects of which fewer are held than are known to exist. With none known, of all."""
        if not self.instances:
            return dict(self.counts)
        known, held = Counter[ObjectId](), Counter[ObjectId]()
        for instance in self.instances.values():
            known[instance.name] += 1
            held[instance.name] += instance.held
        wanted = {name: count or known[name] for name, count in self.counts.items()}
        return {name: count for name, count in wanted.items() if held[name] < count}

    def _adopt(self, poses: list[Pose], frames: list[Frame]) -> None:
        """`poses` are in the first of the frames, and the last is the present one."""
        there = [
            pose for pose in poses if (pose.confidence if pose.presence is None else pose.presence) >= LEAST_PRESENCE
        ]
        found = [instance for pose in there if (instance := self._begun(pose, frames))]
        for id, new in _pairs(found, {id: old for id, old in self.instances.items() if old.held}, SAME_PLACE):
            found.remove(new)
            if new.beats(self.instances[id]):
                self._replace(id, new, frames[-1])
            else:
                self.instances[id].confirmed_by(new)
        for id, new in _pairs(found, {id: old for id, old in self.instances.items() if not old.held}, np.inf):
            found.remove(new)
            self._replace(id, new, frames[-1])
        for new in found:
            if self._has_room(new.name):
                self._enter(len(self.instances) + 1, new)

    def _begun(self, pose: Pose, frames: list[Frame]) -> Instance | None:
        if (instance := begun(pose, self.models[pose.object], self.refiner, frames[0])) is None:
            return None
        for frame in frames[1:]:
            if fit := Follow(instance, frame, [])():
                instance.hold(fit, frame.time)
            else:
                instance.held = False
        return instance if instance.held else None

    def _replace(self, id: int, new: Instance, frame: Frame) -> None:
        R, centre = unflipped(new.shown, self.instances[id].shown.R, new.model)
        if not np.allclose(R, new.shown.R):
            new = self._begun(replace(new.found, R=R, t=centre - R @ new.mesh.centre), [frame]) or new
        self._enter(id, new)

    def _enter(self, id: int, instance: Instance) -> None:
        self.instances[id] = instance
        self._doubts.setdefault(id, Retries(DOUBT_WAIT, np.inf))
        self._sought_nearby.discard(id)

    def _has_room(self, name: ObjectId) -> bool:
        return sum(instance.name == name for instance in self.instances.values()) < (self.counts[name] or np.inf)


def _placed(instances: list[Instance]) -> Others:
    return [(instance.mesh, instance.shown) for instance in instances]


def _apart(centre: np.ndarray, instance: Instance) -> float:
    """In its diameters, with the other centre slid most of the way to its depth."""
    (x, y, z), (own_x, own_y, own_z) = centre.tolist(), instance.shown.centre.tolist()
    scale = own_z / max(z, 1e-9)
    return math.hypot(x * scale - own_x, y * scale - own_y, DEPTH_WEIGHT * (z - own_z)) / instance.mesh.diameter


def _pairs(found: list[Instance], known: dict[int, Instance], reach: float) -> list[tuple[int, Instance]]:
    """Ids with the found instances of the same object that are nearest to them, each used once."""
    gaps = []
    for id, old in known.items():
        gaps += [(_apart(new.shown.centre, old), id, i) for i, new in enumerate(found) if new.name == old.name]
    pairs: dict[int, Instance] = {}
    for gap, id, i in sorted(gaps):
        if gap < reach and id not in pairs and found[i] not in pairs.values():
            pairs[id] = found[i]
    return list(pairs.items())
