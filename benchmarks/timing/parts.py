"""The parts that `make bench parts=` picks among. Each is a function that yields its rows as it measures them."""

from collections.abc import Callable, Iterator

from .catalogues import meshes, tless
from .harness import demo, report, sweep
from .images import depth, detection, float32, images, paper
from .live import live
from .onboarding import objects, onboarding, render
from .predict import pixels, predict, triangles
from .runtimes import runtimes
from .simulation import scenes, simulation
from .video import frames, overlays, tracking
from .views import many_views, views
from .workbench import Timing, Workbench

PARTS: dict[str, Callable[[Workbench], Iterator[Timing]]] = {
    part.__name__: part
    for part in (
        *(runtimes, images, float32, paper, depth, detection, meshes, tless, views, many_views),
        *(live, predict, pixels, triangles, onboarding, objects, render),
        *(tracking, frames, overlays, simulation, scenes, report, demo, sweep),
    )
}
