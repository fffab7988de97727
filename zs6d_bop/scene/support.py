"""Distances from a shared support. Size tells an object's distance only roughly, but objects on one table meet it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.directions import unit
from ..objects.model import Models, ObjectModel
from ..records import Pose

TILT_NOISE, MOST_TILT = np.radians(3), np.radians(15)  # between a resting face and the plane
SLIDE_NOISE, MOST_SLIDE = 0.012, 0.08  # along the line of sight to the plane, as shares of the distance
FOOT_NOISE = 0.015  # diameters, of the height at which an object meets the plane
CONTACT_NOISES = 3.0  # so many of the two together, a pose may be off the plane and still seem to touch it
STACK_HEIGHT = 0.05  # diameters, by which one flat object may lie above the next
FLAT = 0.3  # an object's thickness to its width, at most
LEAST_AGREEMENT = 2.5  # in objects that fit perfectly. Fewer agree by chance, as in a pile
FROM_ABOVE = 0.3  # the sine of the angle between the normal and the line of sight, at most
MOST_OBJECTS = 16  # the first so many propose planes


@dataclass(frozen=True, eq=False)
class Contact:
    """How each of n objects meets the plane through `normal @ x == level`, whose normal points up."""

    ups: np.ndarray  # (n, 3) of the face that it would rest on
    feet: np.ndarray  # (n,) that face's level
    centres: np.ndarray  # (n, 3)
    normal: np.ndarray
    level: float

    @property
    def slides(self) -> np.ndarray:
        return (self.level - self.feet) / (self.centres @ self.normal).clip(max=-1e-6)

    @property
    def tilts(self) -> np.ndarray:
        return np.linalg.norm(self.ups - self.normal, axis=1)

    @property
    def resting(self) -> np.ndarray:
        return (self.tilts < MOST_TILT) & (abs(self.slides) < MOST_SLIDE)

    @property
    def agreement(self) -> float:
        return float(self.resting @ np.exp(-((self.tilts / MOST_TILT) ** 2) - (self.slides / MOST_SLIDE) ** 2))


def on_shared_plane(poses: Sequence[Pose], models: Models, pull: float) -> list[Pose]:
    """If most of `poses` rest on one plane, those slide to it, by `pull` at most."""
    if (plane := shared_plane(poses, models)) is None:
        return list(poses)
    # Seen at a grazing angle, a plane says little about distance.
    diameters = np.array([models[pose.object].low_poly.diameter for pose in poses])
    blur = FOOT_NOISE * diameters / (SLIDE_NOISE * plane.centres @ plane.normal)
    slides = pull * plane.slides / (1 + blur**2) * [_slides(pose) for pose in poses]
    return [
        replace(pose, t=pose.t + slide * centre) if rests else pose
        for pose, centre, slide, rests in zip(poses, plane.centres, slides, plane.resting)
    ]


def _slides(pose: Pose) -> bool:
    """An exact mask or a depth camera tells the distance better than a plane does."""
    return not (pose.exact_mask or pose.cues.get("sensed"))


def support_cues(pose: Pose, plane: Contact | None, model: ObjectModel) -> dict[str, float]:
    """0..1: whether the pose touches the plane, lies flat on it too, or goes through one that several objects share."""
    if plane is None:
        return dict.fromkeys(("touching", "resting", "sunken"), 0.0)
    mesh, up = model.low_poly, plane.normal @ pose.R  # in the mesh's frame
    offset = plane.normal @ pose.t - plane.level
    height = float((mesh.extremes @ up).min() + offset)
    noise = math.hypot(FOOT_NOISE * mesh.diameter, SLIDE_NOISE * (mesh.centre @ up + offset + plane.level))
    shared = len(plane.ups) > 1
    noise += 0 if shared else STACK_HEIGHT * mesh.diameter
    touching = math.exp(-((height / (CONTACT_NOISES * noise)) ** 2))
    flat = math.exp(-2 * (1 - (model.resting_faces[:, :3] @ up).max()) / MOST_TILT**2)
    return {"touching": touching, "resting": touching * flat, "sunken": (1 - touching) * (height < 0) * shared}


def turns_to_upright(plane: Contact) -> int | None:
    """Quarter turns of the photo by `np.rot90`, after which the plane's normal points up. None if seen from above."""
    sight = unit(plane.centres.mean(0))
    x, y, _ = plane.normal - sight * (plane.normal @ sight)
    return round(math.atan2(x, -y) / (math.pi / 2)) % 4 if math.hypot(x, y) > FROM_ABOVE else None


def plane_under(pose: Pose, model: ObjectModel) -> Contact | None:
    """A flat object lies flat on something, as do its neighbours in a row or a stack."""
    axes, sides, _ = model.low_poly.box
    if sides[0] > FLAT * sides[1]:
        return None
    centre = pose.R @ model.low_poly.centre + pose.t
    up = pose.R @ axes[0] * -np.sign(pose.R @ axes[0] @ centre)  # the camera is above it
    foot = ((model.low_poly.extremes @ pose.R.T + pose.t) @ up).min()
    return Contact(up[None], np.array([foot]), centre[None], up, float(foot))


def shared_plane(poses: Sequence[Pose], models: Models) -> Contact | None:
    """The one that most of `poses` rest on."""
    if len(poses) <= LEAST_AGREEMENT:
        return None
    meshes = [models[pose.object].low_poly for pose in poses]
    faces = [models[pose.object].resting_faces for pose in poses]
    ups = [own[:, :3] @ pose.R.T for own, pose in zip(faces, poses)]
    centres = np.array([pose.R @ mesh.centre + pose.t for pose, mesh in zip(poses, meshes)])

    def contact(normal: np.ndarray) -> Contact:
        nearest = [(own @ normal).argmax() for own in ups]
        chosen = np.array([own[i] for own, i in zip(ups, nearest)])
        upright = chosen @ normal > np.cos(MOST_TILT)
        normal = unit(chosen[upright].sum(0))
        feet = centres @ normal - [own[i, 3] for own, i in zip(faces, nearest)]
        return Contact(chosen, feet, centres, normal, float(np.median(feet[upright])))

    best = max(map(contact, np.vstack(ups[:MOST_OBJECTS])), key=lambda one: one.agreement)
    if best.agreement < LEAST_AGREEMENT or best.resting.mean() <= 0.5:
        return None
    return _fitted(best)


def _fitted(contact: Contact) -> Contact:
    """The plane that best explains both the tilts and the slides, by reweighted least squares."""
    resting, heights = contact.resting, contact.centres @ contact.normal - contact.feet
    ups, centres = contact.ups[resting], contact.centres[resting]
    for _ in range(5):
        across = np.linalg.svd(contact.normal[None])[2][1:]  # (2, 3): the ways in which the normal can turn
        reach = (centres @ contact.normal)[:, None] * SLIDE_NOISE
        by_slide = np.column_stack([centres @ across.T, -np.ones(len(ups)), contact.level - contact.feet[resting]])
        by_tilt = np.column_stack([np.tile(np.eye(2, 3), (len(ups), 1)), (ups @ across.T).ravel()])
        rows = np.vstack([by_slide / reach, by_tilt / TILT_NOISE])
        rows *= (1 + rows[:, 3:] ** 2) ** -0.25
        step = np.linalg.lstsq(rows[:, :3], rows[:, 3], rcond=None)[0]
        normal = unit(contact.normal + step[:2] @ across)
        contact = replace(
            contact, feet=contact.centres @ normal - heights, normal=normal, level=contact.level + step[2]
        )
    return contact
