"""What the benchmark's parts share: their inputs, fresh folders and caches, and the unit of time."""

import json
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

import numpy as np
import torch
import trimesh
from bop_eval.datasets.targets import Targets, write_targets
from bop_eval.run.config import method_from_overrides
from bop_eval.scoring.results import read_results

from zs6d_bop.cache import OBJECT_KINDS, Cache, cache_folder
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.method import Method

from ..datasets import dataset_named
from .process import Process, timed

OBJECT = 8  # LM-O's drill
IMAGES, MOST_IMAGES = 10, 40
FEW_VIEWS = "views.count=60"  # for the parts that onboard many objects
UNIT_SECONDS, FEWEST_PASSES = 2.0, 7


class Timing(NamedTuple):
    what: str
    seconds: float
    megabytes: float | None = None  # peak memory
    note: str = ""

    @classmethod
    def of(cls, what: str, process: Process, note: str = "") -> Timing:
        return cls(what, process.seconds, process.megabytes, note)

    def against(self, base: Timing | None) -> Timing:
        """With its ratios to an earlier row in the note."""
        if base is None:
            return self
        ratios = f"{self.seconds / base.seconds:.2f} times as long"
        if self.megabytes and base.megabytes:
            ratios += f", {self.megabytes / base.megabytes:.2f} times the memory"
        return self._replace(note="; ".join(filter(None, [ratios, self.note])))


class Run(NamedTuple):
    process: Process
    folder: Path

    @property
    def csv(self) -> Path:
        return next(self.folder.glob("*.csv"))

    @property
    def times(self) -> list[float]:
        return list({(row.scene_id, row.im_id): row.time for row in read_results(self.csv)}.values())

    @property
    def image_seconds(self) -> float:
        return statistics.mean(self.times)

    @property
    def stage_seconds(self) -> dict[str, float]:
        return json.loads((self.folder / "run.json").read_bytes())["stage_seconds"]

    def per_image(self, what: str) -> Timing:
        return Timing(what, self.image_seconds, self.process.megabytes, f"mean of {len(self.times)}")


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def camera_text(K: np.ndarray) -> str:
    return ",".join(str(value) for value in (K[0, 0], K[1, 1], K[0, 2], K[1, 2]))


def subdivided(mesh: Mesh) -> Mesh:
    """With 16 times the triangles."""
    finer = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.vertex_colours).subdivide().subdivide()
    return Mesh(finer.vertices, finer.faces, finer.visual.vertex_colors[:, :3])  # type: ignore[union-attr]


class Workbench:
    def __init__(self, work: Path, overrides: list[str], images: int = IMAGES) -> None:
        self.work, self.overrides, self.lmo = work, overrides, dataset_named("lmo")
        self.images, self.few_images = images, max(images // 2, 1)
        self._onboarded: set[tuple[object, ...]] = set()

    def method(self, *keys: str) -> Method:
        """Here and in the commands, the user's overrides win over a part's keys."""
        return method_from_overrides([*keys, *self.overrides])

    def views_text(self, *keys: str) -> str:
        return f"{len(self.method(*keys).views.rotations())} template views"

    def untuned(self, images: int) -> Targets:
        """So many LM-O images from outside the tuning subset, evenly spread."""
        others = list(self.lmo.targets().items())[2::5]
        return dict(others[:: len(others) // images][:images])

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.work))

    def targets_file(self, targets: Targets) -> Path:
        write_targets(path := self.folder() / "targets.json", targets)
        return path

    def targets_key(self, targets: Targets) -> str:
        return f"targets={self.targets_file(targets)}"

    def cache(self, onboarded: bool) -> dict[str, str]:
        """A cache that has seen no photo. With `onboarded` it shares the user's templates."""
        cache = Cache(folder := self.folder())
        cache.folder.mkdir()
        for kind in OBJECT_KINDS if onboarded else ():
            (Cache().folder / kind).mkdir(parents=True, exist_ok=True)
            (cache.folder / kind).symlink_to((Cache().folder / kind).resolve())
        for environment in cache_folder().glob("blenderproc-*/"):  # or method=paper would install it again
            (folder / environment.name).symlink_to(environment.resolve())
        return {"ZS6D_CACHE": str(folder)}

    def onboard(self, targets: Targets, *keys: str) -> None:
        """Into the user's cache, and in a process of its own, so that it adds to no run's time or memory."""
        objects = frozenset(obj_id for counts in targets.values() for obj_id in counts)
        if (objects, *keys) not in self._onboarded:
            timed("onboard", self.targets_key(targets), *keys, *self.overrides, environment={})
            self._onboarded.add((objects, *keys))

    def evaluate(self, targets: Targets, *keys: str) -> Run:
        self.onboard(targets, *keys)
        given, out = [self.targets_key(targets), *keys, *self.overrides], self.folder()
        return Run(timed("eval", *given, f"out={out}", "report=false", environment=self.cache(onboarded=True)), out)

    def predict(
        self, *options: object, mesh: Path | None = None, environment: Mapping[str, str] | None = None
    ) -> Process:
        """The command caches nothing of a photo, so it may use the user's cache as it is."""
        given = ["--mesh", mesh or self.lmo.mesh_path(OBJECT), "--units", "mm", *options, "--out", self.folder()]
        return timed("predict", *given, *self.overrides, environment=environment or {})

    def table(self, timings: Iterable[Timing]) -> list[dict[str, str]]:
        return list(self.rows(timings))

    def rows(self, timings: Iterable[Timing]) -> Iterator[dict[str, str]]:
        """A machine's speed drifts, so each row's F is the mean of one measured before its work and one after."""
        before = self._unit()
        unit, idle_since = before, time.perf_counter()
        for timing in timings:
            if time.perf_counter() - idle_since > 0.1:  # else it is another figure of the same work
                after = self._unit()
                unit, before = (before + after) / 2, after
            yield {
                "what": timing.what,
                "seconds": f"{timing.seconds:.{2 if timing.seconds > 1 else 4}f}",
                "F": f"{timing.seconds / unit:.{1 if timing.seconds > unit else 3}f}",
                "ms an F": f"{1000 * unit:.0f}",
                "peak MB": f"{timing.megabytes:.0f}" if timing.megabytes else "",
                "note": timing.note,
            }
            idle_since = time.perf_counter()

    @torch.inference_mode()
    def _unit(self) -> float:
        """F: a plain float32 forward pass of DINOv2-S on one 224 px crop, on the CPU."""
        network, crop = self._plain_network, torch.zeros(1, 3, 224, 224)
        passes: list[float] = []
        while len(passes) < FEWEST_PASSES or sum(passes) < UNIT_SECONDS:
            passes.append(seconds_of(network, crop))
        return statistics.median(passes)

    @cached_property
    def _plain_network(self) -> Any:
        from transformers import AutoModel

        return AutoModel.from_pretrained("facebook/dinov2-small")
