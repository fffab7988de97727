"""Calls of a live `Estimator` on one object."""

import statistics
import time
from collections.abc import Callable, Iterator

import numpy as np

from zs6d_bop.estimator import Estimator
from zs6d_bop.records import RIGHT_WITHIN, Pose

from ..cases import Case, cases
from .workbench import OBJECT, Timing, Workbench

START_SHIFT = np.array([10, -10, 30])  # mm


def live(bench: Workbench) -> Iterator[Timing]:
    estimator = Estimator({OBJECT: bench.lmo.mesh(OBJECT)}, bench.method())
    chosen = list(cases(bench.lmo, {image: {OBJECT: 1} for image in bench.untuned(bench.few_images)}))
    calls: dict[str, Callable[[Case], list[Pose]]] = {
        "Estimator, one object, no count": lambda case: estimator(case.rgb, case.K),
        "count=1": lambda case: estimator(case.rgb, case.K, count=1),
        "box=": lambda case: estimator(case.rgb, case.K, box=case.box()),
        "box=, count=1": lambda case: estimator(case.rgb, case.K, box=case.box(), count=1),
        "within=": lambda case: estimator(case.rgb, case.K, within=case.within),
        "mask=": lambda case: estimator(case.rgb, case.K, mask=case.true.mask),
        "Estimator.refine": lambda case: estimator.refine(case.rgb, case.K, [_rough(case.true)]),
    }
    calls["box="](chosen[0])  # onboards, and loads the networks and the machine code
    for what, call in calls.items():
        seconds, found = [], 0
        for case in chosen:
            start = time.perf_counter()
            poses = call(case)
            seconds.append(time.perf_counter() - start)
            found += case.error(poses) < RIGHT_WITHIN
        # A call that finds nothing may be fast for that reason.
        yield Timing(what, statistics.mean(seconds), note=f"mean of {len(chosen)}; found in {found}")


def _rough(true: Pose) -> Pose:
    return Pose(true.object, true.R, true.t + START_SHIFT, 1.0)
