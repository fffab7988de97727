"""What the search has not tried yet: masks, and coarse poses."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..detect.from_poses import silhouette, unclaimed
from ..geometry.regions import overlap
from ..objects.model import Models
from ..records import RIGHT_WITHIN, Detection, ObjectId, Photo, Pose, best_first
from ..scene.equivalence import distances, merged
from ..scene.layout import MOSTLY_TAKEN
from ..scene.limits import COARSE_SLACK, in_limits

FIRST_VIEWS = 4  # tried on a new mask; the rest wait until the mask looks promising
UNBROKEN = 0.08  # the most of an outline that may lie off its mask and lack an edge, if all of it shows
CONTEST = 0.6  # of a leader's detection score, from which another object may try its mask
SAME_MASK, ROUGHLY = 0.85, 0.75  # share of each that lies in the other


class Frontier:
    def __init__(self, photo: Photo, detections: Sequence[Detection], models: Models, merge: bool) -> None:
        self._photo, self._models, self._merge = photo, models, merge
        self._detections = sorted(detections, key=lambda detection: -detection.score)
        self._offered: list[Detection] = []
        self._spent: set[Detection] = set()  # until more pixels are closed
        self._untried: list[Pose] = []
        self._tried: list[Pose] = []
        self.closed = dict.fromkeys((found.object for found in detections), np.zeros(photo.rgb.shape[:2], bool))
        self.upright: list[Pose] = []  # every coarse pose from a crop that was not turned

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
                rest = unclaimed(detection, self.closed[name])
                if rest and not any(other.object == name and _same(rest.mask, other.mask) for other in self._offered):
                    masks.append(rest)
                    self._offered.append(rest)
        return masks

    def contested(self, poses: Sequence[Pose]) -> list[Detection]:
        """The poses' masks, for each other object that the detector finds about as likely there, if it is new there."""
        masks = []
        for pose in poses:
            least, tried = CONTEST * pose.cues["detection"], {pose.object}
            for found in self._detections:
                if found.score >= least and found.object not in tried and _same(found.mask, pose.region, ROUGHLY):
                    tried.add(found.object)
                    refined = (other.region for other in self._tried if other.object == found.object)
                    if not any(_same(mask, found.mask, ROUGHLY) for mask in refined):
                        masks.append(found)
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
            if self._free(pose) and not (self._merge and self._repeats(pose)):
                starts.append(pose)
                self._tried.append(pose)
        return starts

    def _free(self, pose: Pose) -> bool:
        return overlap(pose.region, self.closed[pose.object])[0] < MOSTLY_TAKEN

    def _repeats(self, pose: Pose) -> bool:
        tried = [other for other in self._tried if other.object == pose.object]
        for other, apart in zip(tried, distances(pose, tried, self._models[pose.object])[0]):
            if apart < RIGHT_WITHIN and _same(pose.region, other.region):
                return True
        return False


def detection_of(pose: Pose) -> Detection:
    return Detection(pose.object, pose.region, pose.cues["detection"], pose.exact_mask)


def _same(first: np.ndarray, second: np.ndarray, share: float = SAME_MASK) -> bool:
    return first is second or min(overlap(first, second)) > share
