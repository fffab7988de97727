"""The hypotheses of all views in one frame, each refined against all the views that show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..clock import stage
from ..detect.from_poses import silhouette
from ..objects.catalogue import ObjectCatalogue
from ..placement import Placement
from ..records import Counts, Photo, Pose
from ..refine.observation import Pyramid, pyramid_of
from ..refine.refiner import Evidence, Refiner
from ..scene.occlusion import occlusions
from ..scene.rig import Sighting, adjusted, in_frame
from ..threads import thread_map
from ..verify.confidence import probability
from .conclusion import concluded
from .hypotheses import LIKELY
from .joint_scene import JointScene
from .settings import SearchSettings
from .sightings import SENSED_SLIDE_ERROR, SLIDE_ERROR, carried, slid, with_masks

STRAYED = 0.3  # diameters across the line of sight, by which a view alone may move a pose and still mean the same
CLEARLY = -1.5  # the log odds in a view from which that vouches for a pose
HOPELESS = -5.0  # the log odds in all views below which a hypothesis is dropped
CENTRE_ERROR, PIXEL_ERROR = 0.01, 0.5  # the deviation of one view's centre across its sight: diameters, and pixels


@dataclass(eq=False)
class _Hypothesis:
    origin: int  # the view that found it
    start: Pose  # in that view's frame
    alone: dict[int, Pose]  # as each view by itself refines it, in its frame and with its mask
    pose: Pose  # in the world


class World:
    def __init__(
        self,
        photos: Sequence[Photo],
        cameras: Sequence[Placement],
        counts: Counts,
        catalogue: ObjectCatalogue,
        refiner: Refiner,
        settings: SearchSettings,
    ) -> None:
        """Each photo is in its own camera's frame."""
        self._photos, self._given, self._cameras = photos, cameras, list(cameras)
        self._counts, self._catalogue, self._refiner, self._settings = counts, catalogue, refiner, settings
        self._hypotheses: list[_Hypothesis] = []
        self._scene = self._scored([])

    def add(self, origin: int, poses: Sequence[Pose]) -> None:
        """Hypotheses in that view's frame. All are then refined again, since the new ones may correct the cameras."""
        scene = self._scene
        kept = [n for n, score in enumerate(scene.scores) if score > HOPELESS or n in scene.leaders]
        self._hypotheses = [self._hypotheses[number] for number in kept] + self._sighted(origin, poses)
        apart = self._scored([hypothesis.alone for hypothesis in self._hypotheses])
        with stage("views"):
            self._cameras = adjusted(self._given, [self._sightings(apart, one) for one in apart.likelier_than(LIKELY)])
        pyramids = self._pyramids()

        def refined(number: int) -> Pose:
            hypothesis = self._hypotheses[number]
            views = {hypothesis.origin, *apart.views_of(number)}
            start = self._cameras[hypothesis.origin].to_world(hypothesis.start)
            evidence = [Evidence(pyramids[view], hypothesis.alone[view]) for view in sorted(views)]
            return self._refiner.solved(start, evidence, self._catalogue[start.object]).applied_to(start)

        with stage("refine"):
            for hypothesis, pose in zip(self._hypotheses, thread_map(refined, range(len(self._hypotheses)))):
                hypothesis.pose = pose
        self._scene = self._scored([self._appearances(hypothesis) for hypothesis in self._hypotheses])

    def explained(self, view: int) -> tuple[list[Pose], np.ndarray]:
        """The leaders that are clear, or that two views vouch for, and the (H, W) pixels of the view that they hold."""
        scene, photo = self._scene, self._photos[view]
        clear, vouching = scene.likelier_than(self._settings.clear), (scene.log_odds > CLEARLY).sum(1)
        numbers = [number for number in scene.leaders if number in clear or vouching[number] > 1]
        pixels = np.zeros(photo.rgb.shape[:2], bool)
        for number in numbers:
            if view in scene.views_of(number):
                pose = scene.ranked[number][view]
                pixels |= pose.region & silhouette(photo, pose, self._catalogue[pose.object].low_poly)
        return [self._hypotheses[number].pose for number in numbers], pixels

    def confirmed(self, view: int) -> int:
        """How many of the leaders this view and another both clearly show."""
        clear = self._scene.log_odds[self._scene.leaders] > CLEARLY
        return int(np.count_nonzero(clear[:, view] & (clear.sum(1) > 1)))

    def hypotheses(self) -> list[Pose]:
        scores = expit(self._scene.scores)
        return [replace(one.pose, confidence=float(score)) for one, score in zip(self._hypotheses, scores)]

    def concluded(self) -> list[Pose]:
        """The leaders, polished and rated."""
        scene, rated = self._scene, dict[int, Pose]()
        for view, photo in enumerate(self._photos):
            numbers = [number for number in scene.leaders if scene.best_views[number] == view]
            finalists = []
            for number in numbers:
                cues = {**scene.best(number).cues, **scene.ties(number), "ranking": float(scene.scores[number])}
                finalists.append(replace(scene.best(number), cues=cues))
            poses = concluded(photo, finalists, self._counts, self._catalogue, self._refiner, self._settings)
            rated.update(zip(numbers, map(self._cameras[view].to_world, poses)))

        blind = {number for number, pose in rated.items() if pose.cues.get("contradicted")}  # the depth on them lies
        for number, polished in self._polished(blind).items():
            if len(scene.views_of(number)) > 1:
                # Two views fix the distance, which one leaves to the mesh's size.
                pose = rated[number]
                confidence = min(probability("confidence", pose.cues) * pose.cues.get("trust", 1), pose.presence or 0)
                rated[number] = replace(pose, R=polished.R, t=polished.t, confidence=confidence)
        return list(rated.values())

    def _sighted(self, origin: int, poses: Sequence[Pose]) -> list[_Hypothesis]:
        models, home = self._catalogue, self._cameras[origin]
        others = {view: camera.relative_to(home) for view, camera in enumerate(self._cameras) if view != origin}
        starts = slid(poses, [(self._photos[view], camera) for view, camera in others.items()], models)
        new = [_Hypothesis(origin, start, {origin: pose}, home.to_world(start)) for pose, start in zip(poses, starts)]
        for view, camera in others.items():
            photo = self._photos[view]
            masked = with_masks(photo, [carried(start, camera) for start in starts], models, self._settings.segmenter)
            shown = [(hypothesis, pose) for hypothesis, pose in zip(new, masked) if pose]
            with stage("refine"):
                refined = self._refiner(photo, [pose for _, pose in shown], models)
            for (hypothesis, before), after in zip(shown, refined):
                hypothesis.alone[view] = before if self._strayed(before, after) else after
        return new

    def _strayed(self, before: Pose, after: Pose) -> bool:
        mesh = self._catalogue[before.object].low_poly
        start, end = (pose.R @ mesh.centre + pose.t for pose in (before, after))
        return end[2] <= 0 or bool(np.linalg.norm(end * start[2] / end[2] - start) > STRAYED * mesh.diameter)

    def _sightings(self, scene: JointScene, number: int) -> list[Sighting]:
        sightings = []
        for view, pose in scene.ranked[number].items():
            if scene.log_odds[number, view] > CLEARLY:
                mesh = self._catalogue[pose.object].low_poly
                centre = pose.R @ mesh.centre + pose.t
                across = np.hypot(CENTRE_ERROR * mesh.diameter, PIXEL_ERROR * centre[2] / self._photos[view].K[0, 0])
                along = (SENSED_SLIDE_ERROR if pose.cues.get("sensed") else SLIDE_ERROR) * np.linalg.norm(centre)
                sightings.append(Sighting(view, centre, float(across), float(along)))
        return sightings

    def _appearances(self, hypothesis: _Hypothesis) -> dict[int, Pose]:
        """Its pose in the world, as each view sees it."""
        appearances = {}
        for view, seen in hypothesis.alone.items():
            pose = self._cameras[view].to_camera(replace(seen, R=hypothesis.pose.R, t=hypothesis.pose.t))
            if in_frame(self._photos[view], pose, self._catalogue[pose.object].low_poly):
                appearances[view] = pose
        return appearances

    def _polished(self, blind: set[int]) -> dict[int, Pose]:
        """The likely leaders in finer units, now that it is known which hides which. The `blind` ones use no depth."""
        scene, pyramids = self._scene, self._pyramids()
        evidence: dict[int, list[Evidence]] = {number: [] for number in scene.likelier_than(LIKELY)}
        with stage("refine"):
            for view, photo in enumerate(self._photos):
                shown = {number: scene.ranked[number][view] for number in evidence if view in scene.ranked[number]}
                in_front = occlusions(photo, list(shown.values()), self._catalogue)
                for (number, pose), (hidden, _) in zip(shown.items(), in_front):
                    if view in scene.views_of(number):
                        seen = replace(pose, matches=None)  # those are only as exact as a patch is wide
                        evidence[number].append(Evidence(pyramids[view], seen, hidden * np.uint8(255)))

            def polished(number: int) -> Pose:
                refiner, pose = self._refiner, self._hypotheses[number].pose
                model = self._catalogue[pose.object]
                if number in blind:
                    refiner = replace(refiner, depth=0)
                    pose = refiner.solved(pose, evidence[number], model).applied_to(pose)
                return refiner.solved(pose, evidence[number], model, fine=True).applied_to(pose)

            return dict(zip(evidence, thread_map(polished, evidence)))

    def _pyramids(self) -> list[Pyramid]:
        """With the cameras as they are now placed."""
        return [
            replace(pyramid_of(photo), photo=replace(photo, R=camera.R, t=camera.t))
            for photo, camera in zip(self._photos, self._cameras)
        ]

    def _scored(self, hypotheses: Sequence[dict[int, Pose]]) -> JointScene:
        return JointScene(self._photos, hypotheses, self._counts, self._catalogue, self._settings)
