"""Several views of one scene, against one."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bop_eval.datasets.demo.video import drawn

from zs6d_bop.io.images import write_image

from ..datasets import dataset_named
from .drawn import posed
from .workbench import OBJECT, Timing, Workbench, camera_text

DISTANCE = 800  # mm
DEGREES_APART = 33


def views(bench: Workbench) -> Iterator[Timing]:
    """One of LM-O's groups. In a run with several views, each image has the time of its whole group."""
    every, group = bench.lmo.targets(), bench.lmo.groups()[-1]
    targets = {view.image: every[view.image] for view in group}
    yield (base := bench.evaluate(targets, "dataset=lmo").per_image("an LM-O image alone"))
    run = bench.evaluate(targets, "dataset=lmo", "multiview=true")
    yield Timing(f"those {len(group)} views at once", run.image_seconds, run.process.megabytes).against(base)


def many_views(bench: Workbench) -> Iterator[Timing]:
    """The views are drawn, since no real group has so many."""
    one, ten = _drawn_views(bench, 1), _drawn_views(bench, 10)
    bench.predict("--views", _drawn_views(bench, 2))  # onboards and compiles
    for what, options in (("no count", ()), ("--count 1", ("--count", 1))):
        yield (base := Timing.of(f"zs6d predict, 1 drawn view, {what}", bench.predict("--views", one, *options)))
        yield Timing.of(f"10 drawn views, {what}", bench.predict("--views", ten, *options)).against(base)


def _drawn_views(bench: Workbench, count: int) -> Path:
    """A file of views around the object, whose frame is the world."""
    tless = dataset_named("tless")  # LM-O's own photos would show the object a second time
    ground, K = tless.photo(*tless.targets(limit=1)).rgb[:480, :640], bench.lmo.K(*bench.untuned(1))
    folder, mesh, entries = bench.folder(), bench.lmo.mesh(OBJECT), []
    for number in range(count):
        pose, name = posed(DEGREES_APART * number, np.array([0, 0, DISTANCE])), f"{number}.png"
        write_image(folder / name, drawn(ground, K, mesh, [pose])[0])
        entries.append({"image": name, "camera": camera_text(K), "R": pose.R.tolist(), "t": pose.t.tolist()})
    (folder / "views.json").write_text(json.dumps(entries))
    return folder / "views.json"
