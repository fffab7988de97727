"""The estimator's time and memory through each interface, on LM-O images outside the tuning subset. Needs BOP_PATH."""

import json
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import cv2
import torch
import trimesh

from zs6d_bop.estimator import Estimator
from zs6d_bop.geometry.camera import resized_intrinsics
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.rotations import AllRotations
from zs6d_bop.io.images import write_image
from zs6d_bop.onboard.catalogue import template_cameras
from zs6d_bop.render.blenderproc import BlenderProcRenderer
from zs6d_bop.render.raster import RasterRenderer
from zs6d_bop.store import OBJECT_KINDS, Store

from ..datasets.bop import write_targets
from ..scoring.results import read_results
from ..trials.trial import dataset_named
from .exports import export
from .process import Process, timed

Row = dict[str, str]
OBJECT = 8  # LM-O's drill
IMAGES = 10


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Bench:
    def __init__(self, work: Path, overrides: list[str]) -> None:
        self.work, self.overrides, self.lmo = work, overrides, dataset_named("lmo")
        self.untuned = list(self.lmo.targets().items())[2::5]
        self._folders = 0

    @cached_property
    def unit(self) -> float:
        """F: a plain float32 forward pass of DINOv2-S on one 224 px crop, on the CPU."""
        from transformers import AutoModel

        model, crop = AutoModel.from_pretrained("facebook/dinov2-small"), torch.zeros(1, 3, 224, 224)
        with torch.inference_mode():
            return statistics.median(seconds_of(lambda: model(crop)) for _ in range(30))

    def row(self, what: str, seconds: float, process: Process | None = None, note: str = "") -> Row:
        memory = f"{process.megabytes:.0f}" if process else ""
        return {
            "what": what,
            "seconds": f"{seconds:.2f}",
            "F": f"{seconds / self.unit:.0f}",
            "peak MB": memory,
            "": note,
        }

    def folder(self) -> Path:
        self._folders += 1
        return self.work / str(self._folders)

    def cache(self, onboarded: bool) -> dict[str, str]:
        """A cache that has seen no photo. With `onboarded` it has the user's templates."""
        folder = self.folder()
        for kind in OBJECT_KINDS if onboarded else ():
            if (Store().folder / kind).is_dir():
                shutil.copytree(Store().folder / kind, Store(folder).folder / kind)
        return {"ZS6D_CACHE": str(folder)}

    def _eval(self, images: int, *keys: str) -> tuple[Process, float, dict[str, float]]:
        targets, out = self.work / "targets.json", self.folder()
        write_targets(targets, dict(self.untuned[:: len(self.untuned) // images][:images]))
        given = ["dataset=lmo", f"targets={targets}", *keys, *self.overrides]
        timed("onboard", *given, environment={})
        process = timed("eval", *given, f"out={out}", "report=false", environment=self.cache(onboarded=True))
        times = {row.im_id: row.time for row in read_results(next(out.glob("*.csv")))}
        return process, statistics.mean(times.values()), json.loads((out / "run.json").read_bytes())["stage_seconds"]

    @cached_property
    def _default_run(self) -> tuple[Process, float, dict[str, float]]:
        return self._eval(IMAGES)

    def images(self) -> Iterator[Row]:
        few, (many, seconds, stages) = self._eval(IMAGES // 10)[0], self._default_run
        yield self.row("an LM-O image, detection to refined poses", seconds)
        for stage, spent in stages.items():
            yield self.row(f"of which {stage}", spent)
        yield self.row(f"zs6d eval, {IMAGES // 10} image", few.seconds, few)
        yield self.row(f"zs6d eval, {IMAGES} images", many.seconds, many)

    def paper(self) -> Iterator[Row]:
        process, seconds, _ = self._eval(1, "method=paper", "backbone=dinov2_reg_small")
        note = f"{seconds / self._default_run[1]:.0f} times the default's"
        yield self.row("an LM-O image, method=paper with CNOS", seconds, process, note)

    def predict(self) -> Iterator[Row]:
        photo, cache = self.lmo.photo(self.untuned[0][0]), self.cache(onboarded=False)

        def run(scale: float, *options: str) -> Process:
            path, K = self.work / "photo.jpg", resized_intrinsics(photo.K, scale, scale)
            write_image(path, cv2.resize(photo.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
            camera = ",".join(str(value) for value in (K[0, 0], K[1, 1], K[0, 2], K[1, 2]))
            inputs = ["--mesh", self.lmo.mesh_path(OBJECT), "--units", "mm", "--image", path, "--camera", camera]
            return timed("predict", *inputs, *options, "--out", self.folder(), *self.overrides, environment=cache)

        for what, scale, options in (
            ("first use", 1.0, ()),
            ("cached object", 1.0, ()),
            ("cached object, --count 1", 1.0, ("--count", "1")),
            ("cached object, 10 times the pixels", 3.2, ()),
        ):
            process = run(scale, *options)
            yield self.row(f"zs6d predict, {what}", process.seconds, process)

    def api(self) -> Iterator[Row]:
        mesh, photos = self.lmo.mesh(OBJECT), [self.lmo.photo(image) for image, _ in self.untuned[:6]]
        finer = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.vertex_colours).subdivide().subdivide()
        dense = Mesh(finer.vertices, finer.faces, finer.visual.vertex_colors[:, :3])  # type: ignore[union-attr]
        for one in (dense, mesh):
            export(one, self.work / "mesh.ply")
            estimator = Estimator.from_meshes({"it": self.work / "mesh.ply"}, "mm")
            store = estimator.pipeline.catalogue.store
            store.folder = self.folder()
            estimator.pipeline.method.prepare()
            seconds = seconds_of(estimator.onboard)
            size = sum(file.stat().st_size for file in store.folder.rglob("*.npz"))
            yield self.row(f"onboarding {len(one.faces):,} triangles", seconds, note=f"{size / 1e6:.1f} MB stored")
        times = [seconds_of(lambda photo=photo: estimator(photo.rgb, photo.K)) for photo in photos]  # type: ignore[misc]
        yield self.row("Estimator call, one object, first", times[0])
        yield self.row("Estimator call, one object, later", statistics.mean(times[1:]))

    def objects(self) -> Iterator[Row]:
        for count, views in ((1, 100), (10, 100), (30, AllRotations().count)):
            process = self._tless(count, f"views.count={views}", onboarded=count == 30)
            cached = "templates cached" if count == 30 else "onboarding included"
            yield self.row(
                f"zs6d eval, a T-LESS photo, {count} objects, {views} views", process.seconds, process, cached
            )

    def _tless(self, count: int, *keys: str, onboarded: bool) -> Process:
        targets, image = self.work / "targets.json", next(iter(dataset_named("tless").targets()))
        write_targets(targets, {image: dict.fromkeys(range(1, count + 1), 1)})
        # Most of the objects are not there, so a copy without ground truth is used.
        blind = self.work / "tless"
        if not blind.exists():
            shutil.copytree(dataset_named("tless").root, blind, ignore=shutil.ignore_patterns("scene_gt*", "mask*"))
        given = ["dataset=tless", f"dataset.path={blind}", f"targets={targets}", *keys, *self.overrides]
        if onboarded:
            timed("onboard", *given, environment={})
        return timed("eval", *given, f"out={self.folder()}", "report=false", environment=self.cache(onboarded))

    def render(self) -> Iterator[Row]:
        mesh = self.lmo.mesh(OBJECT)
        cameras, blender = template_cameras(mesh, AllRotations(300).rotations()), BlenderProcRenderer()
        blender.prepare()
        RasterRenderer().render(mesh, cameras[:1])  # loads its machine code
        ours, theirs = (seconds_of(lambda one=one: one.render(mesh, cameras)) for one in (RasterRenderer(), blender))  # type: ignore[misc]
        yield self.row("300 templates, BlenderProc", theirs)
        yield self.row("300 templates, rasteriser", ours, note=f"{theirs / ours:.0f} times faster")
