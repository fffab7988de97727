"""What a box or a range does to the accuracy, for one mesh at a time and with no count. Both are an oracle's."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bop_eval.scoring.thresholds import THRESHOLDS
from bop_eval.simulate.job import simulate
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed

from zs6d_bop import Estimator
from zs6d_bop.method import Method
from zs6d_bop.pipelines.settings import SearchSettings
from zs6d_bop.records import RIGHT_WITHIN

from ..cases import Case, cases
from ..datasets import dataset_named, simulated_folder
from ..simulated.recipe import IMAGES, simulations
from .trial import Trial

PHOTOS = Trial("handal"), Trial("hope", (1, 6)), Trial("fit", (1, 36))
LIMITS: dict[str, Callable[[Case], dict[str, Any]]] = {
    "none": lambda case: {},
    "range": lambda case: {"within": case.within},
    "box": lambda case: {"box": case.box()},
    "wide_box": lambda case: {"box": case.box(2)},
}


def measured(limit: str, chosen: Sequence[Case]) -> dict[str, str]:
    """Of each case's best pose, whether or not it would be reported."""
    method, errors, reported = Method(verifier=SearchSettings(threshold=0)), [], 0
    for case in chosen:
        poses = Estimator({case.true.object: case.mesh}, method)(case.rgb, case.K, **LIMITS[limit](case))
        errors.append(case.error(poses))
        reported += errors[-1] < RIGHT_WITHIN and (poses[0].presence or 0) >= SearchSettings.threshold
    return {
        "limit": limit,
        "MSSD recall": f"{np.less.outer(errors, THRESHOLDS['mssd']).mean():.3f}",
        "right": f"{np.less(errors, RIGHT_WITHIN).sum()} of {len(errors)}",
        "right, and reported": str(reported),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trials.limits", description=__doc__)
    parser.add_argument("limits", nargs="*", choices=LIMITS, help="default: all")
    limits = parser.parse_args().limits or LIMITS
    simulate(simulations(IMAGES)["fit"], simulated_folder() / "fit")
    chosen = [case for photos in PHOTOS for case in cases(dataset_named(photos.dataset), photos.targets)]
    print(markdown(Printed("", [measured(limit, chosen) for limit in limits])))


if __name__ == "__main__":
    main()
