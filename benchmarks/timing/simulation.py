"""`zs6d simulate`, on small pictures: a path tracer's cost grows with the pixels."""

from collections.abc import Iterator

from zs6d_bop.render.blenderproc import BlenderProcRenderer

from .process import timed
from .workbench import OBJECT, Timing, Workbench

SMALL, LARGE = (200, 150), (640, 480)  # ten times the pixels


def simulation(bench: Workbench) -> Iterator[Timing]:
    yield (base := _simulate(bench, "table", 1, SMALL))
    yield _simulate(bench, "table", 10, SMALL).against(base)
    yield _simulate(bench, "table", 1, LARGE).against(base)


def scenes(bench: Workbench) -> Iterator[Timing]:
    yield _simulate(bench, "bin", 1, SMALL)
    yield (base := _simulate(bench, "video", 2, SMALL))
    yield _simulate(bench, "video", 20, SMALL).against(base)


def _simulate(bench: Workbench, scene: str, images: int, size: tuple[int, int]) -> Timing:
    BlenderProcRenderer().prepare()  # or the first row would time the installation
    width, height = size
    options = ["--mesh", bench.lmo.mesh_path(OBJECT), "--units", "mm", "--scene", scene, "--images", images]
    options += ["--size", f"{width}x{height}", "--camera", f"{width},{width},{(width - 1) / 2},{(height - 1) / 2}"]
    process = timed("simulate", *options, "--out", bench.folder(), environment={})
    return Timing.of(f"zs6d simulate, {scene}, {images} at {width}x{height}", process)
