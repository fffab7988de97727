"""From anyone's rough poses to better ones, each with its confidence. Nothing is detected."""

from collections.abc import Sequence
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
from ..scene.equivalence import DISTINCT, distances, merged, odds
from ..scene.selection import select
from .coarse import CoarsePoses
from .conclusion import concluded
from .frontier import FIRST_VIEWS, SAME_MASK
from .hypotheses import Hypotheses
from .settings import SearchSettings

FEWEST_PIXELS = 30  # of a start in the photo, for it to be refined
LEAST_OVERLAP = 0.25  # share of a mask and of the start that the two have in common
NEAR_TURN = np.radians(40)  # a coarse pose within this of the start is another try at the same pose
START_ODDS = 10.0  # how much likelier than the start's a different pose must be, to take its place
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
        """One for each start, in order. A start with nothing under it stays as it is, with no confidence."""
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
                poses[number] = replace(pose, id=starts[number].id)
        return poses

    def _finalist(self, start: Pose) -> Pose | None:
        photo, models, name = self.photo, self.catalogue, start.object
        hypotheses, rivals = Hypotheses(photo, {name: 1}, models, self.refiner, self.settings), []
        with stage("remask"):
            masks = self._masks(start)
        for mask in masks:
            near, far = self._on_mask(start, mask)
            hypotheses.add(near)
            rivals += far
        if self.settings.remask:
            with stage("remask"):
                remasked = masks_from_poses(photo, [*hypotheses.leaders.values()], models, self.settings.segmenter)
            hypotheses.add(remasked)
        if not hypotheses.leaders:
            return None

        # Only its rivals can tell how sure a pose is.
        (own,) = hypotheses.finalists()
        with stage("verify"):
            rivals = [replace(rival, mask=own.mask) for rival in best_first(rivals)[:RIVALS]]
            rivals += look_alikes(photo, [own], models) if self.settings.variants else []
        hypotheses.add(rivals)
        (best,) = hypotheses.finalists()
        if distances(own, [best], models[name])[0][0] > DISTINCT and odds(best) < START_ODDS * odds(own):
            best = replace(own, cues={**own.cues, "rivalry": 1.0})
        # Of the poses that look the same, the one that the start meant.
        back = np.linalg.inv(distances(start, [best], models[name])[1][0])
        return replace(best, R=best.R @ back[:3, :3], t=best.R @ back[:3, 3] + best.t, matches=None)

    def _masks(self, start: Pose) -> list[np.ndarray]:
        """What fills the start's box and, since that box may be well off, the thing at its middle."""
        photo, segmenter = self.photo, self.settings.segmenter
        drawn = silhouette(photo, start, self.catalogue[start.object].low_poly)
        if np.count_nonzero(drawn) < FEWEST_PIXELS:
            return []
        prompt = replace(start, mask=drawn, cues={"bare": 1.0, "visible": 1.0})
        masks = [pose.region for pose in masks_from_poses(photo, [prompt], self.catalogue, segmenter)]
        pixels = np.argwhere(drawn)[:, ::-1]
        middle = pixels[np.linalg.norm(pixels - pixels.mean(0), axis=1).argmin()]
        [around] = segmenter.around_points(photo, middle[None].astype(float))
        around = [mask for mask in around if min(overlap(mask, drawn)) > LEAST_OVERLAP]
        best = max(around, key=lambda mask: np.prod(overlap(mask, drawn)), default=None)
        if best is not None and not any(min(overlap(best, mask)) > SAME_MASK for mask in masks):
            masks.append(best)
        return masks

    def _on_mask(self, start: Pose, mask: np.ndarray) -> tuple[list[Pose], list[Pose]]:
        """Hypotheses that are turned about as the start is, and coarse poses that are not."""
        model = self.catalogue[start.object]
        coarse = self.coarse_poses([Detection(start.object, mask, 1.0)], FIRST_VIEWS)
        with stage("verify"):
            coarse = merged(coarse, model)
            alike = start.R @ model.symmetry_transforms[:, :3, :3]
            near = [pose for pose in coarse if (alike * pose.R).sum((1, 2)).max() > 1 + 2 * np.cos(NEAR_TURN)]
            # How well the mask matches the templates says whether it shows the object at all.
            cues = {**(near or coarse)[0].cues, "derived": 1.0} if coarse else UNMATCHED
            given = Pose(start.object, start.R, start.t, 0.0, mask, cues=cues)
            return [given, self._centred(given), *near], [pose for pose in coarse if pose not in near]

    def _centred(self, pose: Pose) -> Pose:
        """Moved so that its silhouette has the middle and about the area of its mask."""
        mesh = self.catalogue[pose.object].low_poly
        drawn, masked = (np.argwhere(mask)[:, ::-1] for mask in (silhouette(self.photo, pose, mesh), pose.region))
        here, there = rays(np.array([drawn.mean(0), masked.mean(0)]), self.photo.K)
        further = np.clip(np.sqrt(len(drawn) / len(masked)), 1 / MOST_RESIZE, MOST_RESIZE)
        centre = pose.R @ mesh.centre + pose.t
        return replace(pose, t=(centre + (there - here) * centre[2]) * further - pose.R @ mesh.centre)
