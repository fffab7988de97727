"""What the search has not tried yet: masks, and coarse poses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ..detect.from_poses import silhouette, unclaimed
from ..detect.leftovers import leftover_masks
from ..geometry.regions import overlap
from ..networks.segmenter import Sam2Segmenter
from ..objects.model import Models
from ..records import RIGHT_WITHIN, Detection, ObjectId, Photo, Pose, best_first
from ..scene.equivalence import SAME_MASK, merged, repeats, same_mask
from ..scene.layout import MOSTLY_TAKEN
from ..scene.limits import COARSE_SLACK, in_limits

FIRST_VIEWS = 4  # tried on a new mask; the rest wait until the mask looks promising
UNBROKEN = 0.08  # the most of an outline that may lie off its mask and lack an edge, if all of it shows
CONTEST = 0.6  # of a leader's detection score, from which another object may try its mask
PILE = 0.4  # of a found instance's detection score, from which a mask may hold more instances
ROUGHLY = 0.75  # share of each of two masks that lies in the other


class Frontier:
    def __init__(self, photo: Photo, detections: Sequence[Detection], models: Models, merge: bool) -> None:
        self._photo, self._models, self._merge = photo, models, merge
        self._detections = sorted(detections, key=lambda detection: -detection.score)
        self._offered: list[Detection] = []
        self._spent: set[Detection] = set()  # until more pixels are closed
        self._untried: list[Pose] = []
        self._tried: list[Pose] = []
        self._look_alikes: dict[ObjectId, dict[ObjectId, None]] = defaultdict(dict)  # in the order that they were met
        self._piles: dict[ObjectId, np.ndarray] = {}  # where an object's masks lie, less the spots that were prompted
        self.closed = dict.fromkeys((found.object for found in detections), np.zeros(photo.rgb.shape[:2], bool))
        self.upright: list[Pose] = []  # every coarse pose from a crop that was taken to be upright

    def close_pixels_of(self, settled: Sequence[Pose]) -> None:
        """A gap in the mask of a pose whose outline is whole may be a smaller part on top, but no second instance."""
        outlined = {pose: silhouette(self._photo, pose, self._models[pose.object].low_poly) for pose in settled}
        explained = np.zeros(self._photo.rgb.shape[:2], bool)
        for pose in settled:
            explained |= outlined[pose] & pose.region
        changed = {}
        for name, before in self.closed.items():
            whole = [outlined[pose] for pose in settled if pose.object == name and pose.cues["bare"] < UNBROKEN]
            self.closed[name] = reduce(np.logical_or, whole, explained)
            changed[name] = before ^ self.closed[name]
        self._spent = {found for found in self._spent if not (found.mask & changed[found.object]).any()}

    def next_masks(self, name: ObjectId, count: int, least_score: float) -> list[Detection]:
        """The object's best new ones. What settled poses leave of a mask is new, such as the next part in a row."""
        masks: list[Detection] = []
        for detection in self._detections:
            if len(masks) == count or detection.score < least_score:
                break
            if detection.object == name and detection not in self._spent:
                self._spent.add(detection)
                masks += self._offer(detection)
        return masks

    def masks_in_pile(
        self, leaders: Sequence[Pose], name: ObjectId, count: int, segmenter: Sam2Segmenter
    ) -> list[Detection]:
        """Once an instance is found, so many prompts go where the object's masks lie and no likely pose does."""
        if not (found := [pose for pose in leaders if pose.object == name]):
            return []
        score = min(pose.cues["detection"] for pose in found)
        if name not in self._piles:
            masks = [one.mask for one in self._detections if one.object == name and one.score > PILE * score]
            self._piles[name] = reduce(np.logical_or, masks, np.zeros_like(self.closed[name]))
        explained = reduce(np.logical_or, (pose.region for pose in leaders), self.closed[name])
        area = max(int(np.count_nonzero(pose.region)) for pose in found)
        masks = leftover_masks(self._photo, self._piles[name], explained, area, count, segmenter)
        return [new for mask in masks for new in self._offer(Detection(name, mask, score))]

    def contested(self, poses: Sequence[Pose]) -> list[Detection]:
        """The poses' masks, for each other object that may be there instead and has not been tried there.

        Those are the objects that the detector finds about as likely there, or found so on an earlier instance. It may
        not have seen this one, as when a pile or the rest of a mask gave it.
        """
        masks: list[Detection] = []
        for pose in poses:
            score, rivals = pose.cues["detection"], dict[ObjectId, Detection]()
            for found in self._detections:
                likely = found.score >= CONTEST * score and found.object != pose.object and found.object not in rivals
                if likely and same_mask(found.mask, pose.region, ROUGHLY):
                    rivals[found.object] = found
            new = {name: found for name, found in rivals.items() if not self._was_tried(found, ROUGHLY)}
            for name in self._look_alikes[pose.object]:
                own = replace(detection_of(pose), object=name)
                if name not in new and not self._was_tried(own, SAME_MASK):
                    new[name] = own
            self._look_alikes[pose.object] |= dict.fromkeys(rivals)
            masks += new.values()
        return masks

    def poses_on(self, found: Detection, count: int) -> list[Pose]:
        """The best coarse poses on one mask, whoever explains its pixels."""
        poses = [pose for pose in self._untried if pose.object == found.object and pose.mask is found.mask]
        poses = best_first(poses)[:count]
        self._untried = [pose for pose in self._untried if pose not in poses]
        self._tried += poses
        return poses

    def best_masks(self, name: ObjectId, count: int) -> list[Detection]:
        """The object's free masks that have matched best so far."""
        masks: dict[int, Detection] = {}
        for pose in best_first(pose for pose in self.upright if pose.object == name):
            if len(masks) < count and id(pose.mask) not in masks and self._free(pose):
                masks[id(pose.mask)] = detection_of(pose)
        return list(masks.values())

    def add(self, coarse: Sequence[Pose]) -> None:
        groups = defaultdict(list)
        for pose in coarse:
            # With depth, a coarse pose's own distance counts for nothing.
            if self._photo.depth is not None or in_limits(
                self._photo, pose, self._models[pose.object].low_poly, COARSE_SLACK
            ):
                groups[pose.object, id(pose.mask)].append(pose)
        for (name, _), group in groups.items():
            self._untried += merged(group, self._models[name]) if self._merge else group

    def next_poses(self, name: ObjectId, count: int) -> list[Pose]:
        """The object's best coarse poses that are on free pixels and unlike any that was refined before."""
        starts: list[Pose] = []
        for pose in best_first(pose for pose in self._untried if pose.object == name):
            if len(starts) == count:
                break
            self._untried.remove(pose)
            if self._free(pose) and not (self._merge and repeats(pose, self._tried, self._models, RIGHT_WITHIN)):
                starts.append(pose)
                self._tried.append(pose)
        return starts

    def _offer(self, detection: Detection) -> list[Detection]:
        """What is not closed of it, unless that was offered before."""
        name = detection.object
        rest = unclaimed(detection, self.closed[name])
        if not rest or any(other.object == name and same_mask(rest.mask, other.mask) for other in self._offered):
            return []
        self._offered.append(rest)
        return [rest]

    def _was_tried(self, found: Detection, share: float) -> bool:
        refined = (pose.region for pose in self._tried if pose.object == found.object)
        return any(same_mask(mask, found.mask, share) for mask in refined)

    def _free(self, pose: Pose) -> bool:
        return overlap(pose.region, self.closed[pose.object])[0] < MOSTLY_TAKEN


def detection_of(pose: Pose) -> Detection:
    return Detection(pose.object, pose.region, pose.cues["detection"], pose.exact_mask)
