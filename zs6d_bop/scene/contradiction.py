"""Finding a view whose camera is not where it is said to be, from the objects that each view shows by itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ..errors import InputError
from ..objects.model import Models, ObjectModel
from ..placement import Placement
from ..records import Counts, Photo, Pose
from .equivalence import distances
from .rig import in_frame

SLIDE = 0.1  # of its distance, by which one view may misplace an object along the line of sight
SAME_PLACE = 0.3  # diameters
SAME_TURN = 0.35  # diameters by which any point moves
_OPENGL = np.diag([1.0, -1, -1])

type Repair = Callable[[Placement], Placement]

# The usual slips, each with what undoes it.
_SLIPS: dict[str, Repair] = {
    "t seems to be in metres, and must be in mm": lambda camera: Placement(camera.R, 1000 * camera.t),
    "R and t seem to take the camera to the world, and must take the world to the camera: give R.T and -R.T @ t": (
        lambda camera: camera.inverse
    ),
    "R and t seem to take the camera to the world, in metres: give R.T and -1000 * R.T @ t": (
        lambda camera: Placement(camera.R, 1000 * camera.t).inverse
    ),
    "R seems to be transposed, and must be given by rows": lambda camera: Placement(camera.R.T, camera.t),
    "t seems to be the camera's position in the world: give -R @ t": (
        lambda camera: Placement(camera.R, -camera.R @ camera.t)
    ),
    "the camera's axes seem to be OpenGL's, and must be x right, y down and z forward": (
        lambda camera: Placement(_OPENGL @ camera.R, _OPENGL @ camera.t)
    ),
    "t seems to be in cm, and must be in mm": lambda camera: Placement(camera.R, 10 * camera.t),
}


@dataclass(frozen=True)
class Testimony:
    """What each view shows by itself. Views that merely show different things do not contradict each other."""

    names: Sequence[str]
    photos: Sequence[Photo]
    cameras: Sequence[Placement]
    found: Sequence[Sequence[Pose]]  # each view's sure poses, in its own frame
    confirmed: Sequence[int]  # how many instances each clearly shows where another view has them
    counts: Counts
    models: Models

    def refuse_contradiction(self) -> None:
        views = range(len(self.cameras))
        suspects = [view for view in views if 4 * self.confirmed[view] < len(self.found[view])]
        if slip := self._slip(suspects):
            raise InputError(slip)
        guilty = [view for view in suspects if any(self._apart(view, other) for other in views if other != view)]
        if guilty:
            fault = "contradicts the others: it shows" if len(guilty) == 1 else "contradict each other: they show"
            raise InputError(
                f"{', '.join(self.names[view] for view in guilty)} {fault} the same objects in other places. "
                "R and t (mm) must take the world to the camera, and nothing may move between the photos"
            )

    def _slip(self, suspects: list[int]) -> str | None:
        """The usual slip whose repair, in one view or in all, makes most of the objects agree."""
        everyone = list(range(len(self.cameras)))
        groups = [[view] for view in suspects] + [everyone] * (len(suspects) > 1)
        best, message = 0, None
        for group, (slip, repair) in product(groups, _SLIPS.items()):
            pairs = [pair for pair in combinations(everyone, 2) if set(pair) & set(group)]
            repaired = [repair(camera) if view in group else camera for view, camera in enumerate(self.cameras)]
            before, after = (sum(self._shared(*pair, placed) for pair in pairs) for placed in (self.cameras, repaired))
            if after > max(best, 2 * before) and 2 * after > sum(self._common(*pair) for pair in pairs):
                best, message = after, f"{self.names[group[0]]} contradicts the others: its {slip.removeprefix('the ')}"
                if len(group) > 1:
                    message = f"{', '.join(self.names)} contradict each other: in all of them, {slip}"
        return message

    def _apart(self, view: int, other: int) -> bool:
        """Whether a suspect and another view show the same instances. One among several may be a false pose."""
        common = self._common(view, other, overlapping=True)
        if common == len(self.found[view]) == len(self.found[other]) == 1:
            return not self._shared(view, other, self.cameras)
        return common >= max(2, 2 * self.confirmed[view] + 1)

    def _common(self, view: int, other: int, overlapping: bool = False) -> int:
        """How many instances the two views both show, as far as the counts tell.

        With no count, `overlapping` leaves out what lies beyond the other's photo, as on another part of a conveyor.
        """
        common = 0
        for name, count in self.counts.items():
            numbers, mesh = [], self.models[name].low_poly
            for one, another in ((view, other), (other, view)):
                onto = self.cameras[another].relative_to(self.cameras[one])
                poses = [onto.to_camera(pose) for pose in self.found[one] if pose.object == name]
                if overlapping and count is None:
                    poses = [pose for pose in poses if in_frame(self.photos[another], pose, mesh)]
                numbers.append(len(poses))
            common += min(numbers) if count is None else max(sum(numbers) - count, 0)
        return common

    def _shared(self, view: int, other: int, cameras: Sequence[Placement]) -> int:
        """How many of one view's poses the other has in the same place, with these cameras."""
        onto, shared = cameras[view].relative_to(cameras[other]), 0
        for pose in self.found[view]:
            theirs = [onto.to_camera(one) for one in self.found[other] if one.object == pose.object]
            shared += any(_same(pose, one, onto.t, self.models[pose.object]) for one in theirs)
        return shared


def _same(pose: Pose, other: Pose, eye: np.ndarray, model: ObjectModel) -> bool:
    """Both are in the first one's frame, where the other's camera is at `eye`."""
    mesh = model.low_poly
    centre, theirs = pose.R @ mesh.centre + pose.t, other.R @ mesh.centre + other.t
    sights = np.column_stack([centre, eye - theirs])
    slides = np.linalg.lstsq(sights, theirs - centre, rcond=0.02)[0].clip(-SLIDE, SLIDE)
    if np.linalg.norm(theirs - centre - sights @ slides) > SAME_PLACE * mesh.diameter:
        return False
    here = Pose(other.object, other.R, centre - other.R @ mesh.centre, 0.0)
    return bool(distances(pose, [here], model)[0][0] < SAME_TURN)
