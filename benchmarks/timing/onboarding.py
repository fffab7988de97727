"""Onboarding, always into an empty cache."""

from collections import deque
from collections.abc import Iterator

from zs6d_bop.estimator import Estimator
from zs6d_bop.geometry.rotations import AllRotations
from zs6d_bop.objects.views import TemplateViews
from zs6d_bop.render.blenderproc import BlenderProcRenderer
from zs6d_bop.render.raster import RasterRenderer

from ..datasets import dataset_named
from .catalogues import linked_set, objects_of
from .process import timed
from .workbench import FEW_VIEWS, OBJECT, Timing, Workbench, seconds_of


def onboarding(bench: Workbench) -> Iterator[Timing]:
    """The first, with few views, also loads the networks and the machine code."""
    for what, keys in (("first in a process", [FEW_VIEWS]), ("later", [])):
        estimator = Estimator.from_meshes({OBJECT: bench.lmo.mesh_path(OBJECT)}, "mm", method=bench.method(*keys))
        estimator.runner.cache.folder = folder = bench.folder()
        seconds = seconds_of(estimator.onboard)
        size = sum(file.stat().st_size for file in folder.rglob("*.npz"))
        note = f"{len(estimator.meshes[OBJECT].faces):,} triangles; {size / 1e6:.1f} MB stored"
        yield Timing(f"Estimator.onboard, {what}, {bench.views_text(*keys)}", seconds, note=note)


def objects(bench: Workbench) -> Iterator[Timing]:
    tless, base = dataset_named("tless"), None
    for count in (1, 10):
        targets, keys = linked_set(bench.folder(), tless, list(tless.targets(limit=1)), objects_of(tless)[:count])
        given = [bench.targets_key(targets), *keys, FEW_VIEWS, *bench.overrides]
        process = timed("onboard", *given, environment=bench.cache(onboarded=False))
        what = f"zs6d onboard, {count} of T-LESS's objects, {bench.views_text(FEW_VIEWS)}"
        yield (timing := Timing.of(what, process)).against(base)
        base = timing


def render(bench: Workbench) -> Iterator[Timing]:
    """Each renderer as onboarding calls it: the rasteriser batch by batch, and Blender once."""
    mesh, blender = bench.lmo.mesh(OBJECT), BlenderProcRenderer()
    views = TemplateViews(mesh, RasterRenderer(), AllRotations(300))
    blender.prepare()
    _ = views[:1]  # loads its machine code
    yield (base := Timing("300 templates, rasteriser", seconds_of(deque, views.batches(), 0)))
    yield Timing("300 templates, BlenderProc", seconds_of(blender.render, mesh, views.cameras)).against(base)
