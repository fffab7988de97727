"""Fits the verifier's logistic models, on simulated scenes only, and writes them into the library."""

import json

import pandas as pd
from bop_eval.simulate.job import simulate

from zs6d_bop.io.files import write_atomically
from zs6d_bop.verify.confidence import WEIGHTS_FILE, weights

from ..datasets import dataset_named, simulated_folder
from ..simulated.recipe import IMAGES, simulations
from .fitting import Models, fitted
from .running import Outcome, run_trials
from .trial import Trial

TRIALS = (
    Trial("fit", (0, 2)),
    Trial("fit", (1, 3), ("verifier.threshold=0",), worn=True, counted=False, absent=3),
    Trial("fit", (1, 9), ("verifier.threshold=0",), worn=True, counted=False, absent=3, alone=True),
)
DEPTH_TRIALS = (
    Trial("fit", (0, 2), depth=True),
    Trial("fit", (1, 6), ("verifier.threshold=0",), depth=True, worn=True, counted=False, absent=3),
)


def calibrated(outcomes: list[Outcome], rgb: Models | None = None) -> Models:
    hypotheses = [outcome.frame("hypotheses").assign(trial=number) for number, outcome in enumerate(outcomes)]
    chosen = pd.concat([outcome.frame() for outcome in outcomes], ignore_index=True)
    chosen["diameter"] = chosen.obj_id.map(dataset_named("fit").diameter)
    return fitted(pd.concat(hypotheses, ignore_index=True), chosen, weights(), rgb)


def main() -> None:
    simulate(simulations(IMAGES)["fit"], simulated_folder() / "fit")
    models = calibrated(run_trials(TRIALS))
    models |= calibrated(run_trials(DEPTH_TRIALS), models)
    write_atomically(WEIGHTS_FILE, (json.dumps(models, indent=2) + "\n").encode())
    print(f"Wrote {WEIGHTS_FILE}")


if __name__ == "__main__":
    main()
