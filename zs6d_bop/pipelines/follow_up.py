"""What a search does with each new leader, before it trusts it."""

from dataclasses import dataclass, field, replace

from ..clock import stage
from ..coarse.variants import as_twins, look_alikes
from ..detect.from_poses import masks_from_poses, unclaimed
from ..objects.model import Models
from ..records import Photo, Pose
from ..scene.equivalence import UNLIKELY, repeats
from ..scene.occlusion import occlusions
from .coarse import CoarsePoses
from .frontier import FIRST_VIEWS, Frontier, detection_of
from .hypotheses import Hypotheses
from .settings import SearchSettings

CONTENDERS = 2  # hypotheses of a look-alike on a settled mask
SAME_START = 0.03  # diameters


@dataclass(eq=False)
class FollowUp:
    photo: Photo
    models: Models
    coarse_poses: CoarsePoses
    frontier: Frontier
    hypotheses: Hypotheses
    settings: SearchSettings
    done: set[int] = field(default_factory=set)  # the hypotheses that need none
    ceded: list[Pose] = field(default_factory=list)  # those that were refined again without the others' pixels

    def __call__(self) -> None:
        settings, hypotheses = self.settings, self.hypotheses
        if settings.compete:
            hypotheses.add(self._contenders() + self._stacked())
        done = set(hypotheses.leaders)
        if settings.variants:
            with stage("verify"):
                variants = look_alikes(self.photo, self._new_leaders(), self.models)
            hypotheses.add(variants)
        done.update(hypotheses.leaders)
        if settings.remask:
            done.update(self._remask())
        if settings.compete:
            done.update(hypotheses.add(self._shared_out([*hypotheses.leaders.values()])))
        self.done |= done

    def _new_leaders(self) -> list[Pose]:
        return [pose for number, pose in self.hypotheses.leaders.items() if number not in self.done]

    def _contenders(self) -> list[Pose]:
        """Coarse poses of other objects on pixels that have just been settled, before those are closed to them."""
        with stage("verify"):
            settled = [pose for pose in self._new_leaders() if pose in self.hypotheses.settled]
            contested = self.frontier.contested(settled)
        coarse = self.coarse_poses(contested, FIRST_VIEWS)
        with stage("verify"):
            self.frontier.add(coarse)
            contenders = [pose for found in contested for pose in self.frontier.poses_on(found, CONTENDERS)]
            return contenders + as_twins(settled, list(self.frontier.closed), self.models)

    def _remask(self) -> list[int]:
        """Each proposes its own mask. A better mask is no reason to win, so its runners-up get that too."""
        hypotheses = self.hypotheses
        with stage("remask"):
            inexact = [pose for pose in self._new_leaders() if not pose.exact_mask]
            remasked = masks_from_poses(self.photo, inexact, self.models, self.settings.segmenter)
        numbers, rivals = hypotheses.add(remasked), []
        for number, pose in hypotheses.leaders.items():
            if number in numbers:
                rivals += [replace(rival, mask=pose.mask) for rival in hypotheses.runners_up(number)]
        return [*numbers, *hypotheses.add(rivals)]

    def _stacked(self) -> list[Pose]:
        """Copies on one mask look poor until they have shared it out, so they do that whether they lead or not."""
        with stage("verify"):
            settled = self.hypotheses.settled
            if not any(pose.cues["copied"] and pose.confidence >= UNLIKELY for pose in self.hypotheses):
                return []
            scene = self.hypotheses.scene_of(lambda pose: pose in settled[:1] or bool(pose.cues["copied"]))
        return [pose for pose in self._shared_out(scene) if pose.cues["copied"]]

    def _shared_out(self, scene: list[Pose]) -> list[Pose]:
        """The poses whose masks hold pixels of the others, now without those."""
        leaders, ceding = [pose for pose in scene if pose.confidence >= UNLIKELY], []
        with stage("verify"):
            for pose, (_, theirs) in zip(leaders, occlusions(self.photo, leaders, self.models)):
                rest = None if pose.exact_mask else unclaimed(detection_of(pose), theirs)
                if rest and rest.mask is not pose.mask:
                    ceding.append(replace(pose, mask=rest.mask))
            # A repeat would count as a second vote for the pose.
            ceding = [pose for pose in ceding if not repeats(pose, self.ceded, self.models, SAME_START)]
        self.ceded += ceding
        return ceding
