"""From anyone's rough poses to better ones, each with its confidence. Nothing is detected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..clock import stage
from ..coarse.hypotheses import UNMATCHED
from ..coarse.variants import look_alikes
from ..detect.from_poses import masks_from_poses, silhouette
from ..geometry.camera import rays
from ..geometry.regions import overlap
from ..objects.catalogue import ObjectCatalogue
from ..records import Detection, Photo, Pose, best_first
from ..refine.refiner import Refiner
from ..scene.equivalence import DISTINCT, UNLIKELY, distances, merged, odds, same_mask
from ..scene.selection import select
from .coarse import CoarsePoses
from .conclusion import concluded
from .frontier import FIRST_VIEWS
from .hypotheses import LIKELY, Hypotheses
from .settings import SearchSettings
from .sightings import with_masks

FEWEST_PIXELS = 30  # of a start in the photo, for it to be refined
LEAST_OVERLAP = 0.25  # share of a mask and of the start that the two have in common
# How rough a start may be: its turn, diameters across the line of sight, and times its distance.
MOST_TURN, MOST_SHIFT, MOST_SLIDE = np.radians(45), 0.6, 1.4
START_ODDS = 10.0  # how much likelier than the start's a different pose must be, to take its place
REMASKS = 3  # at most
RIVALS = 3  # coarse poses
MOST_RESIZE = 1.25  # of a start, to match its mask's area, which an occluder may have cut


@dataclass(eq=False)
class FromStarts:
    """On one photo."""

    photo: Photo
    catalogue: ObjectCatalogue
    coarse_poses: CoarsePoses
    refiner: Refiner
    settings: SearchSettings

    def __call__(self, starts: Sequence[Pose]) -> list[Pose]:
        """One for each start, in order. Where nothing fits, the start stays as it is, with next to no confidence."""
        poses = [replace(start, confidence=0.0, presence=0.0) for start in starts]
        finalists = {number: pose for number, start in enumerate(starts) if (pose := self._finalist(start))}
        counts = dict.fromkeys((start.object for start in starts), len(starts))
        # Two starts on one instance are no scene in which one hides the other.
        while finalists:
            scene = select(finalists.values(), counts)
            numbers = [number for number, pose in finalists.items() if pose in scene]
            chosen = [finalists.pop(number) for number in numbers]
            rated = concluded(self.photo, chosen, counts, self.catalogue, self.refiner, self.settings)
            for number, pose in zip(numbers, rated):
                placed = pose if (pose.presence or 0) > LIKELY else starts[number]
                poses[number] = replace(pose, R=placed.R, t=placed.t, id=starts[number].id)
        return poses

    def _finalist(self, start: Pose) -> Pose | None:
        photo, models, model = self.photo, self.catalogue, self.catalogue[start.object]
        drawn = silhouette(photo, start, model.low_poly)
        if np.count_nonzero(drawn) < FEWEST_PIXELS:
            return None
        # A segmenter may miss a thin or a shiny part, whose edges are there all the same.
        start = replace(start, mask=drawn)
        outlined = next(iter(self._refined([start], start)), start)
        hypotheses, rivals = Hypotheses(photo, {start.object: 1}, models, None, self.settings), []
        for mask in self._masks(start, outlined):
            near, far, cues = self._coarse(start, mask)
            given, fitted = (replace(pose, mask=mask, cues=cues) for pose in (start, outlined))
            hypotheses.add([fitted, *self._refined([given, self._centred(given), fitted, *near], start)])
            rivals += far
        for _ in range(REMASKS * self.settings.remask):
            leaders, segmenter = [*hypotheses.leaders.values()], self.settings.segmenter
            with stage("remask"):
                remasked = masks_from_poses(photo, leaders, models, segmenter)
            if not hypotheses.settled:  # the mask so far may be what misleads it
                remasked += filter(None, with_masks(photo, leaders, models, segmenter))
            numbers = hypotheses.add(self._refined(remasked, start))
            if hypotheses.settled or hypotheses.leaders.keys().isdisjoint(numbers):
                break
        if not hypotheses.leaders:
            return None

        # Only its rivals can tell how sure a pose is.
        (own,) = hypotheses.finalists()
        with stage("verify"):
            rivals = [replace(rival, mask=own.mask) for rival in best_first(rivals)[:RIVALS]]
            rivals += look_alikes(photo, [own], models) if self.settings.variants else []
        hypotheses.add(self._refined(rivals, start, any_turn=True))
        (best,) = hypotheses.finalists()
        if distances(own, [best], model)[0][0] > DISTINCT and odds(best) < START_ODDS * max(odds(own), UNLIKELY):
            best = replace(own, cues={**own.cues, "rivalry": 1.0})
        # Of the poses that look the same, the one that the start meant.
        back = np.linalg.inv(distances(start, [best], model)[1][0])
        return replace(best, R=best.R @ back[:3, :3], t=best.R @ back[:3, 3] + best.t, matches=None)

    def _masks(self, start: Pose, outlined: Pose) -> list[np.ndarray]:
        """What fills each one's box and, since a box may be well off, the thing at the start's middle."""
        photo, segmenter, drawn = self.photo, self.settings.segmenter, start.region
        offered = [pose.region for pose in with_masks(photo, [outlined, start], self.catalogue, segmenter) if pose]
        with stage("remask"):
            pixels = np.argwhere(drawn)[:, ::-1]
            middle = pixels[np.linalg.norm(pixels - pixels.mean(0), axis=1).argmin()]
            [around] = segmenter.around_points(photo, middle[None].astype(float))
            around = [mask for mask in around if min(overlap(mask, drawn)) > LEAST_OVERLAP]
            masks: list[np.ndarray] = []
            for mask in offered + sorted(around, key=lambda mask: -np.prod(overlap(mask, drawn)))[:1]:
                if not any(same_mask(mask, other) for other in masks):
                    masks.append(mask)
            return masks

    def _coarse(self, start: Pose, mask: np.ndarray) -> tuple[list[Pose], list[Pose], Mapping[str, float]]:
        """The poses from templates that are turned about as the start is, the others, and the cues for the start.

        How well the mask matches the templates says whether it shows the object at all.
        """
        coarse = self.coarse_poses([Detection(start.object, mask, 1.0)], FIRST_VIEWS)
        with stage("verify"):
            coarse = merged(coarse, self.catalogue[start.object])
            near = [pose for pose in coarse if self._turned_alike(pose, start)]
            cues = {**(near or coarse)[0].cues, "derived": 1.0} if coarse else UNMATCHED
            return near, [pose for pose in coarse if pose not in near], cues

    def _refined(self, poses: Sequence[Pose], start: Pose, any_turn: bool = False) -> list[Pose]:
        """Without those that end up further from the start than a rough pose is from the truth."""
        with stage("refine"):
            poses = self.refiner(self.photo, poses, self.catalogue)
        mesh, kept = self.catalogue[start.object].low_poly, []
        given = start.R @ mesh.centre + start.t
        for pose in poses:
            centre = pose.R @ mesh.centre + pose.t
            further = centre[2] / given[2]
            stayed = 1 / MOST_SLIDE < further < MOST_SLIDE
            stayed = stayed and np.linalg.norm(centre / further - given) < MOST_SHIFT * mesh.diameter
            if stayed and (any_turn or self._turned_alike(pose, start)):
                kept.append(pose)
        return kept

    def _turned_alike(self, pose: Pose, start: Pose) -> bool:
        equals = start.R @ self.catalogue[start.object].symmetry_transforms[:, :3, :3]
        return bool((equals * pose.R).sum((1, 2)).max() > 1 + 2 * np.cos(MOST_TURN))

    def _centred(self, pose: Pose) -> Pose:
        """Moved so that its silhouette has the middle and about the area of its mask."""
        mesh = self.catalogue[pose.object].low_poly
        drawn, masked = (np.argwhere(mask)[:, ::-1] for mask in (silhouette(self.photo, pose, mesh), pose.region))
        here, there = rays(np.array([drawn.mean(0), masked.mean(0)]), self.photo.K)
        further = np.clip(np.sqrt(len(drawn) / len(masked)), 1 / MOST_RESIZE, MOST_RESIZE)
        centre = pose.R @ mesh.centre + pose.t
        return replace(pose, t=(centre + (there - here) * centre[2]) * further - pose.R @ mesh.centre)
