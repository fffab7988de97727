"""`zs6d eval` on images that nothing was tuned on."""

import statistics
from collections.abc import Iterator

from ..datasets import YCBV_TUNING_SCENES, dataset_named
from .process import timed
from .workbench import Timing, Workbench


def images(bench: Workbench) -> Iterator[Timing]:
    fewer = max(bench.images // 10, 1)
    small = bench.evaluate(bench.untuned(fewer), "dataset=lmo")
    yield (base := Timing.of(f"zs6d eval, {fewer} of LM-O's images", small.process))
    run = bench.evaluate(bench.untuned(bench.images), "dataset=lmo")
    yield Timing.of(f"zs6d eval, {bench.images} of them", run.process).against(base)
    yield run.per_image("an LM-O image, detection to refined poses")
    for stage, seconds in run.stage_seconds.items():
        yield Timing(f"of which {stage}", seconds)
    yield Timing("the median image", statistics.median(run.times))  # on a GPU, the first loads the kernels
    page = bench.folder() / "report.html"
    yield Timing.of("zs6d report on that run", timed("report", run.folder, "--out", page, environment={}))


def float32(bench: Workbench) -> Iterator[Timing]:
    run = bench.evaluate(bench.untuned(bench.few_images), "dataset=lmo", "precision=float32")
    yield run.per_image("an LM-O image in float32")


def paper(bench: Workbench) -> Iterator[Timing]:
    ours = bench.evaluate(bench.untuned(1), "dataset=lmo")
    yield (base := ours.per_image("an LM-O image, method=default"))
    theirs = bench.evaluate(bench.untuned(1), "dataset=lmo", "method=paper", "backbone=dinov2_reg_small")
    yield theirs.per_image("the same, method=paper with CNOS").against(base)


def depth(bench: Workbench) -> Iterator[Timing]:
    """On the YCB-V photos that have a sensor's depth."""
    every = dataset_named("ycbv/val").targets()
    untuned = [image for image in every if image.scene_id not in YCBV_TUNING_SCENES]
    targets, keys = (
        {image: every[image] for image in untuned[: bench.few_images]},
        ("dataset=ycbv", "dataset.split=val"),
    )
    yield (base := bench.evaluate(targets, *keys, "depth=false").per_image("a YCB-V image"))
    yield bench.evaluate(targets, *keys, "depth=true").per_image("the same with depth").against(base)


def detection(bench: Workbench) -> Iterator[Timing]:
    targets = bench.untuned(bench.few_images)
    yield (base := bench.evaluate(targets, "dataset=lmo").per_image("an LM-O image, 6D localisation"))
    yield bench.evaluate(targets, "dataset=lmo", "task=detection").per_image("the same, 6D detection").against(base)
