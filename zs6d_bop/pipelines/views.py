"""Several calibrated views: each is searched for what is still in doubt, and what it finds is judged by them all."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..clock import stage
from ..detect.effort import UNKNOWN_COUNT
from ..detect.from_poses import unclaimed
from ..fingerprint import fingerprint
from ..objects.catalogue import ObjectCatalogue
from ..placement import Placement
from ..records import RIGHT_WITHIN, Counts, Detection, Findings, Photo, Pose, best_first
from ..refine.refiner import Refiner
from ..scene.contradiction import Testimony
from ..scene.equivalence import UNLIKELY, distances
from .settings import SearchSettings
from .viewpoint import Viewpoint
from .world import World

RUNNERS_UP = 2  # for each instance that a view finds, which the others may prefer
LEAST_RUNNER_UP = 0.01  # its probability
SURE = 0.8  # the presence in one view from which a pose may contradict another view
COARSER = 0.75  # the networks' scale on all but the first of three views or more, which nearly halves their time
THOROUGH = (1, 2)  # those of them whose search has a second wave


@dataclass(eq=False)
class ViewsSearch:
    viewpoints: Sequence[Viewpoint]
    counts: Counts
    catalogue: ObjectCatalogue
    search: Callable[[Photo, Counts, Sequence[Detection], SearchSettings], Findings]  # in one view
    refiner: Refiner
    settings: SearchSettings
    found: dict[int, list[Pose]] = field(default_factory=dict)  # the sure poses of each view's own search

    def __call__(self) -> Findings:
        """In the world, with no masks, since those belong to a view."""
        if len(self.viewpoints) == 1:
            (only,) = self.viewpoints
            poses = self.search(only.own, self.counts, only.detect(self.counts), self.settings).poses
            return _findings(poses, [], Placement(only.photo.R, only.photo.t))

        # The views' contents decide their order, and the first one's camera is the frame of the work.
        viewpoints = sorted(self.viewpoints, key=_merit)
        if len(viewpoints) > 2:
            viewpoints[1:] = [replace(one, photo=replace(one.photo, extent=COARSER)) for one in viewpoints[1:]]
        given = [Placement(viewpoint.photo.R, viewpoint.photo.t) for viewpoint in viewpoints]
        cameras = [camera.relative_to(given[0]) for camera in given]
        photos = [viewpoint.own for viewpoint in viewpoints]
        world = World(photos, cameras, self.counts, self.catalogue, self.refiner, self.settings)
        for view, viewpoint in enumerate(viewpoints):
            if hypotheses := self._search_in(view, viewpoint, world):
                world.add(view, hypotheses)

        found = [self.found.get(view, []) for view in range(len(viewpoints))]
        confirmed = [world.confirmed(view) for view in range(len(viewpoints))]
        names = [viewpoint.name for viewpoint in viewpoints]
        Testimony(names, photos, given, found, confirmed, self.counts, self.catalogue).refuse_contradiction()

        threshold = self.settings.threshold
        poses = [pose for pose in world.concluded() if self.counts[pose.object] or (pose.presence or 0) >= threshold]
        return _findings(poses, world.hypotheses(), given[0])

    def _search_in(self, view: int, viewpoint: Viewpoint, world: World) -> list[Pose]:
        """Hypotheses in its frame. A view that has confirmed nothing is asked about everything: it may be misplaced."""
        settled, explained = world.explained(view)
        have = Counter(pose.object for pose in settled if world.confirmed(view))
        missing = {name: count and count - have[name] for name, count in self.counts.items() if count != have[name]}
        if not missing:
            return []
        detections = viewpoint.detect({name: self.counts[name] for name in missing})
        with stage("views"):
            detections = [rest for found in detections if (rest := unclaimed(found, explained))]
        # Another view is a better second opinion than another wave, but what is missing may show in this one alone.
        thorough = len(self.viewpoints) == 2 or (view in THOROUGH and None not in missing.values())
        settings = replace(self.settings, waves=min(self.settings.waves, 2 if thorough else 1), threshold=0)
        findings = self.search(viewpoint.own, missing, detections, settings)
        self.found[view] = [pose for pose in findings.poses if (pose.presence or 0) > SURE]
        with stage("views"):
            return self._shortlist(findings, missing)

    def _shortlist(self, findings: Findings, counts: Counts) -> list[Pose]:
        """The view's own answer, and its likeliest different poses."""
        shortlist = []
        for name, count in counts.items():
            poses = [pose for pose in findings.poses if pose.object == name]
            poses = [pose for pose in poses if count or (pose.presence or 0) >= UNLIKELY]
            most = len(poses) + RUNNERS_UP * (count or min(len(poses), UNKNOWN_COUNT) or 1)
            for pose in best_first(one for one in findings.hypotheses if one.object == name):
                if len(poses) >= most or pose.confidence < LEAST_RUNNER_UP:
                    break
                if (distances(pose, poses, self.catalogue[name])[0] > RIGHT_WITHIN).all():
                    poses.append(pose)
            shortlist += poses
        return shortlist


def _merit(viewpoint: Viewpoint) -> tuple[bool, bool, int, str]:
    """Depth first, then colour, then size."""
    photo = viewpoint.photo
    grey = np.array_equal(photo.rgb[::8, ::8, 0], photo.rgb[::8, ::8, 1])
    return photo.depth is None, grey, -photo.rgb.size, fingerprint(photo.rgb, photo.K)


def _findings(poses: Sequence[Pose], hypotheses: Sequence[Pose], camera: Placement) -> Findings:
    def in_world(some: Sequence[Pose]) -> list[Pose]:
        return [replace(camera.to_world(pose), mask=None, matches=None) for pose in best_first(some)]

    return Findings(in_world(poses), [], in_world(hypotheses))
