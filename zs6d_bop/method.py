"""A configuration of the stages. The defaults are `method=default`."""

from dataclasses import dataclass, field, fields

from .coarse.patch_matcher import PatchMatcher
from .coarse.pnp import PoseLibSolver
from .detect.guided import GuidedDetector
from .geometry.rotations import AllRotations
from .networks.backbone import VitBackbone
from .protocols import Backbone, Detector, Matcher, Renderer, Solver, ViewSampler, prepare
from .refine.refiner import Refiner
from .render.raster import RasterRenderer
from .verify.verifier import Verifier


@dataclass(frozen=True)
class Method:
    backbone: Backbone = field(default_factory=VitBackbone)
    renderer: Renderer = field(default_factory=RasterRenderer)
    views: ViewSampler = field(default_factory=AllRotations)
    detector: Detector | None = field(default_factory=GuidedDetector)  # None: the caller brings the masks
    matcher: Matcher = field(default_factory=PatchMatcher)
    solver: Solver = field(default_factory=PoseLibSolver)
    refiner: Refiner | None = field(default_factory=Refiner)
    verifier: Verifier | None = field(default_factory=Verifier)
    seed: int = 0  # of RANSAC

    def prepare(self) -> None:
        """Loads every weight and checks every setting, so that nothing of this fails at the first photo."""
        prepare(*(getattr(self, stage.name) for stage in fields(self)))
