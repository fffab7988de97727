"""Fits the verifier's logistic models, on simulated scenes only, and writes them into the library."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
from bop_eval.simulate.job import simulate
from scipy.stats import norm

from zs6d_bop.io.files import write_atomically
from zs6d_bop.records import RIGHT_WITHIN
from zs6d_bop.verify.confidence import WEIGHTS_FILE, weights

from ..datasets import dataset_named, simulated_folder
from ..simulated.recipe import IMAGES, simulations
from .fitting import Model, fitted
from .running import Outcome, run_trials
from .trial import Trial

TRIALS = (
    Trial("fit", (0, 2)),
    Trial("fit", (1, 3), ("verifier.threshold=0",), worn=True, counted=False, absent=3),
    Trial("fit", (1, 9), ("verifier.threshold=0",), worn=True, counted=False, absent=3, alone=True),
)
# A simulation's meshes and cameras are exact. Real ones are off by about this share in scale, which no photo shows.
SCALE_ERROR = 0.015
THERE_WITHIN = 0.5  # diameters between the centres of a pose and an instance


def labelled(outcome: Outcome) -> pd.DataFrame:
    """The chosen poses, with whether each is on an instance, and how often it would be right under errors in scale."""
    frame, right = outcome.frame(), []
    for scale in norm.ppf((np.arange(7) + 0.5) / 7, 1, SCALE_ERROR):
        findings = {}
        for image, found in outcome.findings.items():
            findings[image] = replace(found, poses=[replace(pose, t=scale * pose.t) for pose in found.poses])
        right.append(replace(outcome, findings=findings).frame().mssd < RIGHT_WITHIN)
    diameters = frame.obj_id.map(dataset_named(outcome.trial.dataset).diameter)
    return frame.assign(right=np.mean(right, 0), there=frame.translation_mm < THERE_WITHIN * diameters)


def calibrated(outcomes: list[Outcome]) -> dict[str, Model]:
    hypotheses = [outcome.frame("hypotheses").assign(trial=number) for number, outcome in enumerate(outcomes)]
    chosen = pd.concat(map(labelled, outcomes), ignore_index=True)
    return fitted(pd.concat(hypotheses, ignore_index=True), chosen, weights()["ranking"])


def main() -> None:
    simulate(simulations(IMAGES)["fit"], simulated_folder() / "fit")
    write_atomically(WEIGHTS_FILE, (json.dumps(calibrated(run_trials(TRIALS)), indent=2) + "\n").encode())
    print(f"Wrote {WEIGHTS_FILE}")


if __name__ == "__main__":
    main()
