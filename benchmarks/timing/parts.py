"""Time and memory through each interface, on images that nothing was tuned on. Needs BOP_PATH."""

import shutil
import statistics
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2
from bop_eval.datasets.targets import Targets
from bop_eval.run.config import method_from_overrides

from zs6d_bop.estimator import Estimator
from zs6d_bop.geometry.camera import resized_intrinsics
from zs6d_bop.geometry.rotations import AllRotations
from zs6d_bop.io.images import write_image
from zs6d_bop.objects.views import TemplateViews
from zs6d_bop.render.blenderproc import BlenderProcRenderer
from zs6d_bop.render.raster import RasterRenderer

from ..datasets import YCBV_TUNING_SCENES, dataset_named
from .exports import export
from .process import timed
from .video import overlays, tracking
from .workbench import IMAGES, OBJECT, Timing, Workbench, camera_text, seconds_of, subdivided

CHECKOUT = Path(__file__).parents[2]


def images(bench: Workbench) -> Iterator[Timing]:
    run = bench.default_run
    yield Timing("an LM-O image, detection to refined poses", run.image_seconds)
    for stage, seconds in run.stage_seconds.items():
        yield Timing(f"of which {stage}", seconds)
    yield Timing.of(f"zs6d eval, {IMAGES} images", run.process)
    yield Timing.of(
        f"zs6d eval, {IMAGES // 10} images", bench.evaluate(bench.untuned(IMAGES // 10), "dataset=lmo").process
    )


def float32(bench: Workbench) -> Iterator[Timing]:
    """As on a CPU without bfloat16."""
    run = bench.evaluate(bench.untuned(IMAGES // 4), "dataset=lmo", "precision=float32")
    yield Timing(f"an LM-O image in float32, mean of {IMAGES // 4}", run.image_seconds, run.process.megabytes)


def depth(bench: Workbench) -> Iterator[Timing]:
    """On the YCB-V photos that have a sensor's depth, and that no setting was chosen on."""
    every = dataset_named("ycbv/val").targets()
    targets = {image: counts for image, counts in every.items() if image.scene_id not in YCBV_TUNING_SCENES}
    rgb, rgbd = (
        bench.evaluate(targets, "dataset=ycbv", "dataset.split=val", f"depth={on}") for on in ("false", "true")
    )
    yield Timing(f"a YCB-V image, mean of {len(targets)}", rgb.image_seconds, rgb.process.megabytes)
    note = f"{rgbd.image_seconds / rgb.image_seconds:.2f} times as long"
    yield Timing("the same with depth", rgbd.image_seconds, rgbd.process.megabytes, note)


def paper(bench: Workbench) -> Iterator[Timing]:
    ours = bench.evaluate(bench.untuned(1), "dataset=lmo")
    yield Timing("one LM-O image, method=default", ours.image_seconds, ours.process.megabytes)
    theirs = bench.evaluate(bench.untuned(1), "dataset=lmo", "method=paper", "backbone=dinov2_reg_small")
    note = f"{theirs.image_seconds / ours.image_seconds:.0f} times as long"
    yield Timing("the same image, method=paper with CNOS", theirs.image_seconds, theirs.process.megabytes, note)


def predict(bench: Workbench) -> Iterator[Timing]:
    photo, cache = bench.lmo.photo(*bench.untuned(1)), bench.cache(onboarded=False)
    for what, scale, options in (
        ("first use", 1.0, ()),
        ("cached object", 1.0, ()),
        ("cached object, --count 1", 1.0, ("--count", "1")),
        ("cached object, 10 times the pixels", 3.2, ()),
        ("cached object, 12 megapixels", 6.25, ()),
    ):
        path, K = bench.work / "photo.jpg", resized_intrinsics(photo.K, scale, scale)
        write_image(path, cv2.resize(photo.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
        camera = camera_text(K)
        inputs = ["--mesh", bench.lmo.mesh_path(OBJECT), "--units", "mm", "--image", path, "--camera", camera]
        process = timed("predict", *inputs, *options, "--out", bench.folder(), *bench.overrides, environment=cache)
        yield Timing.of(f"zs6d predict, {what}", process)


def api(bench: Workbench) -> Iterator[Timing]:
    mesh, method = bench.lmo.mesh(OBJECT), method_from_overrides(bench.overrides)
    method.prepare()
    for one in (subdivided(mesh), mesh):
        export(one, bench.work / "mesh.ply")
        estimator = Estimator.from_meshes({"it": bench.work / "mesh.ply"}, "mm", method=method)
        estimator.runner.cache.folder = folder = bench.folder()
        seconds = seconds_of(estimator.onboard)
        size = sum(file.stat().st_size for file in folder.rglob("*.npz"))
        yield Timing(f"onboarding {len(one.faces):,} triangles", seconds, note=f"{size / 1e6:.1f} MB stored")
    first, *later = (seconds_of(estimator, photo.rgb, photo.K) for photo in map(bench.lmo.photo, bench.untuned(6)))
    yield Timing("Estimator call, one object, first", first)
    yield Timing("Estimator call, one object, later", statistics.mean(later))


def objects(bench: Workbench) -> Iterator[Timing]:
    # Most of the objects are not in the photo, so it is a copy without ground truth.
    tless, blind = dataset_named("tless"), bench.folder() / "tless"
    shutil.copytree(tless.root, blind, ignore=shutil.ignore_patterns("scene_gt*", "mask*"))
    for count, views, onboarded in ((1, 100, False), (10, 100, False), (30, AllRotations().count, True)):
        targets: Targets = {next(iter(tless.targets())): dict.fromkeys(range(1, count + 1), 1)}
        keys = "dataset=tless", f"dataset.path={blind}", f"views.count={views}"
        process = bench.evaluate(targets, *keys, onboarded=onboarded).process
        note = "templates cached" if onboarded else "onboarding included"
        yield Timing.of(f"zs6d eval, a T-LESS photo, {count} objects, {views} views", process, note)


def render(bench: Workbench) -> Iterator[Timing]:
    mesh, blender = bench.lmo.mesh(OBJECT), BlenderProcRenderer()
    views = TemplateViews(mesh, RasterRenderer(), AllRotations(300))
    blender.prepare()
    _ = views[:1]  # loads its machine code
    # Each as onboarding calls it: Blender once, and the rasteriser batch by batch.
    ours = seconds_of(deque, views.batches(), 0)
    theirs = seconds_of(blender.render, mesh, views.cameras)
    yield Timing("300 templates, BlenderProc", theirs)
    yield Timing("300 templates, rasteriser", ours, note=f"{theirs / ours:.0f} times faster")


def commands(bench: Workbench) -> Iterator[Timing]:
    """The harness around the estimator."""
    run = bench.default_run
    yield Timing.of("zs6d --help", timed("--help", environment={}))
    page = bench.work / "report.html"
    yield Timing.of(f"zs6d report, {IMAGES} images", timed("report", run.folder, "--out", page, environment={}))
    cache = bench.cache(onboarded=False) | {"MAKEFLAGS": ""}  # or it would inherit the keys of `make bench`
    make = "make", "--no-print-directory", "-C", CHECKOUT
    for state in ("empty cache", "again"):
        keys = [f"out={bench.folder()}", *bench.overrides]
        yield Timing.of(f"make eval, the demo set, {state}", timed("eval", *keys, environment=cache, program=make))
    sweep = ["tables=pairs", "method=default", "dataset=lmo", "detector=gt", bench.targets_key(bench.untuned(5))]
    cache = bench.cache(onboarded=True)
    for state in ("templates cached", "again"):
        process = timed("sweep", *sweep, f"out={bench.folder()}", "overwrite=true", *bench.overrides, environment=cache)
        yield Timing.of(f"zs6d sweep, 6 pair counts on 5 images, {state}", process)


PARTS = {
    part.__name__: part
    for part in (images, float32, depth, paper, predict, api, tracking, overlays, objects, render, commands)
}
