"""Finding a view whose camera is not where it is said to be, from the objects that each view shows by itself."""

from collections.abc import Callable, Sequence
from itertools import combinations, product

import numpy as np

from ..errors import InputError
from ..objects.model import Models, ObjectModel
from ..placement import Placement
from ..records import Counts, Pose
from .equivalence import distances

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


def refuse_contradiction(
    names: Sequence[str],
    cameras: Sequence[Placement],
    found: Sequence[Sequence[Pose]],
    suspects: Sequence[int],
    counts: Counts,
    models: Models,
) -> None:
    """`found` has each view's sure poses, in its own frame. `suspects` are the views that no other has confirmed.

    Views that merely show different things do not contradict each other.
    """
    everyone = range(len(cameras))

    def agreement(placed: Sequence[Placement], views: Sequence[int]) -> int:
        pairs = [pair for pair in combinations(everyone, 2) if set(pair) & set(views)]
        return sum(_shared(found[a], placed[a], found[b], placed[b], models) for a, b in pairs)

    suspects = [view for view in suspects if found[view] and not agreement(cameras, [view])]
    groups = [[view] for view in suspects] + [list(everyone)] * (len(suspects) > 1)
    best, refusal = 0, ""
    for views, (slip, repair) in product(groups, _SLIPS.items()):
        repaired = [repair(camera) if view in views else camera for view, camera in enumerate(cameras)]
        if (agreed := agreement(repaired, views)) > best + (len(views) > 1) * agreement(cameras, views):
            best = agreed
            refusal = f"{names[views[0]]} contradicts the others: its {slip.removeprefix('the ')}"
            if len(views) > 1:
                refusal = f"{', '.join(names)} contradict each other: in all of them, {slip}"
    if refusal:
        raise InputError(refusal)

    guilty = [names[view] for view in suspects if _too_many(view, cameras, found, counts, models)]
    if guilty:
        fault = "contradicts the others: it shows" if len(guilty) == 1 else "contradict each other: they show"
        raise InputError(
            f"{', '.join(guilty)} {fault} the same objects in other places. R and t (mm) must take the world to the "
            "camera, and nothing may move between the photos"
        )


def _too_many(
    view: int, cameras: Sequence[Placement], found: Sequence[Sequence[Pose]], counts: Counts, models: Models
) -> bool:
    """Whether the view and another show objects that must be the same instances. One may be a false pose."""
    for other in set(range(len(cameras))) - {view}:
        excess = 0
        for name, count in counts.items():
            own, theirs = ([pose for pose in found[one] if pose.object == name] for one in (view, other))
            excess += min(len(own), len(theirs)) if count is None else max(len(own) + len(theirs) - count, 0)
        if excess >= 2 or 0 < excess == len(found[view]) == len(found[other]):
            return True
    return False


def _shared(poses: Sequence[Pose], camera: Placement, others: Sequence[Pose], theirs: Placement, models: Models) -> int:
    """How many of one view's poses the other view has too."""
    onto = camera.relative_to(theirs)
    carried = [onto.to_camera(other) for other in others]
    return sum(
        any(other.object == pose.object and _same(pose, other, onto.t, models[pose.object]) for other in carried)
        for pose in poses
    )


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
