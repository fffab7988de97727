"""A configuration of the stages. The defaults are `method=default`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

from .coarse.patch_matcher import PatchMatcher
from .coarse.pnp import PoseLibSolver
from .detect.guided import GuidedDetector
from .errors import InputError
from .geometry.rotations import AllRotations
from .networks.backbone import VitBackbone
from .objects.catalogue import ObjectCatalogue
from .pipelines.coarse import CoarsePoses
from .pipelines.search import Search
from .pipelines.settings import SearchSettings
from .pipelines.single_pass import single_pass
from .pipelines.starts import FromStarts
from .pipelines.viewpoint import Viewpoint
from .pipelines.views import ViewsSearch
from .pipelines.warm_up import warm_up
from .protocols import Backbone, Detector, Matcher, Renderer, Solver, ViewSampler, prepare
from .records import Counts, Detection, Findings, ObjectId, Photo, Pose
from .refine.refiner import Refiner
from .render.raster import RasterRenderer
from .verify.confidence import weights


@dataclass(frozen=True)
class Method:
    backbone: Backbone = field(default_factory=VitBackbone)
    renderer: Renderer = field(default_factory=RasterRenderer)
    views: ViewSampler = field(default_factory=AllRotations)
    detector: Detector | None = field(default_factory=GuidedDetector)  # None: the caller brings the masks
    matcher: Matcher = field(default_factory=PatchMatcher)
    solver: Solver = field(default_factory=PoseLibSolver)
    refiner: Refiner | None = field(default_factory=Refiner)
    verifier: SearchSettings | None = field(default_factory=SearchSettings)  # None: one pass, as in the paper
    seed: int = 0  # of RANSAC

    @property
    def identity(self) -> object:
        """The detector's masks are an input to the rest, and have a key of their own."""
        stages = {stage.name: getattr(self, stage.name) for stage in fields(Method) if stage.name != "detector"}
        return stages, self.verifier and weights()

    def prepare(self) -> None:
        """Loads every weight and checks every setting, so that nothing of this fails at the first photo."""
        prepare(*(getattr(self, stage.name) for stage in fields(self)))

    def onboard(self, name: ObjectId, catalogue: ObjectCatalogue) -> None:
        """Does now what `locate` would wait for."""
        self.matcher.onboard(name, catalogue)
        if self.refiner or self.verifier:
            warm_up(catalogue[name], self.refiner)
        if self.verifier:
            _ = catalogue[name].symmetries

    def locate(
        self, photo: Photo, counts: Counts, detections: Sequence[Detection], catalogue: ObjectCatalogue
    ) -> Findings:
        usable = [found for found in detections if found.object in counts and found.mask.any()]
        coarse_poses = CoarsePoses(photo, catalogue, self.matcher, self.solver, self.seed)
        if self.verifier:
            return Search(photo, counts, catalogue, coarse_poses, self.refiner, self.verifier)(usable)
        return single_pass(photo, counts, usable, catalogue, coarse_poses, self.refiner)

    def refine(self, photo: Photo, starts: Sequence[Pose], catalogue: ObjectCatalogue) -> list[Pose]:
        """One pose for each start, in order."""
        coarse_poses = CoarsePoses(photo, catalogue, self.matcher, self.solver, self.seed)
        return FromStarts(photo, catalogue, coarse_poses, *self.refining("start poses"))(starts)

    def locate_in_views(self, views: Sequence[Viewpoint], counts: Counts, catalogue: ObjectCatalogue) -> Findings:
        """In the world."""

        def search(photo: Photo, sought: Counts, detections: Sequence[Detection], settings: SearchSettings) -> Findings:
            return replace(self, verifier=settings).locate(photo, sought, detections, catalogue)

        return ViewsSearch(views, counts, catalogue, search, *self.refining("several views"))()

    def refining(self, purpose: str) -> tuple[Refiner, SearchSettings]:
        """The two stages that `purpose` cannot do without."""
        if self.refiner is None or self.verifier is None:
            raise InputError(f"{purpose} need a method with a refiner and a verifier, as method=default is")
        return self.refiner, self.verifier
