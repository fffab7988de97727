"""Accuracy and calibration on each set that settings may be chosen on. A change must cost none of them."""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from bop_eval.run.config import method_from_overrides
from bop_eval.simulate.job import simulate
from bop_eval.studies.formats import markdown
from bop_eval.studies.measure import calibration_error, reliability_bins
from bop_eval.studies.tables import Printed

from zs6d_bop import Estimator
from zs6d_bop.method import Method
from zs6d_bop.records import RIGHT_WITHIN, ObjectId, Pose

from ..cases import mssd
from ..datasets import simulated_folder
from ..simulated.recipe import IMAGES, simulations
from .running import Outcome, run_trials
from .trial import Trial

SURE = 0.9
PARTS = {"1A_yellow": 2, "1B_yellow": 2, "1A_gray": 1, "3B_grey": 1}  # in each photo; model-labelled

type Row = dict[str, str]


def trials(overrides: tuple[str, ...]) -> dict[str, Trial]:
    return {
        "held-out simulation": Trial("held_out", overrides=overrides),
        "HOPE": Trial("hope", overrides=overrides),
        "HANDAL": Trial("handal", overrides=overrides),
        "YCB-V val, scenes 0 to 2": Trial("ycbv/val", overrides=overrides, scenes=(0, 1, 2)),
    }


def honesty(poses: pd.DataFrame) -> Row:
    right, sure = poses.mssd < RIGHT_WITHIN, poses.score >= SURE
    return {
        "calibration error": f"{calibration_error(reliability_bins(poses)):.3f}",
        f"right, of those rated {SURE}": f"{(right & sure).sum()} of {sure.sum()}",
        f"rated {SURE}, of the right": f"{(right & sure).sum()} of {right.sum()}",
    }


def scored(name: str, outcome: Outcome) -> Row:
    """Without depth, AR is the mean of MSSD's and MSPD's recall."""
    evaluation = outcome.evaluation()
    ar = "{:.3f} ({:.3f} to {:.3f})".format(evaluation.per_instance().mean(), *evaluation.interval())
    return {"set": name, "targets": str(len(evaluation)), "AR": ar, **honesty(outcome.frame())}


def parts(folder: Path, method: Method) -> list[Row]:
    """They have no true poses, so only their numbers are judged."""
    estimator = Estimator.from_meshes({name: folder / f"{name}.ply" for name in PARTS}, "mm", method=method)
    rows = []
    for photo in sorted((folder / "rgb").iterdir()):
        found, there = Counter(str(pose.object) for pose in estimator(photo, folder / "camera.txt")), Counter(PARTS)
        rows.append(_counted(f"parts/{photo.name}", (found & there).total(), there.total(), found.total()))
    return rows


def neighbours(folder: Path, method: Method) -> list[Row]:
    meshes: dict[ObjectId, Path] = {"screwdriver": folder / "screwdriver.ply", "plate": folder / "plate.stl"}
    estimator, rows = Estimator.from_meshes(meshes, "mm", method=method), []
    for photo, truths in json.loads((folder / "truth.json").read_bytes()).items():
        name = "plate" if photo.startswith("stack") else "screwdriver"
        poses = estimator(folder / photo, folder / "K.txt", count=dict.fromkeys(meshes, 0) | {name: None})
        mesh, symmetries = estimator.meshes[name], estimator.symmetries(name)
        trues = [Pose(name, np.array(truth["R"]), np.array(truth["t"]), 1.0) for truth in truths]
        # Each pose counts for the instance nearest to it, since neighbours may be less than a right pose's error apart.
        errors = [[mssd(pose, true, mesh, symmetries) for true in trues] for pose in poses]
        found = {np.argmin(own) for own in errors if min(own) < RIGHT_WITHIN}
        rows.append(_counted(f"neighbours/{photo}", len(found), len(truths), len(poses)))
    return rows


def _counted(photo: str, found: int, there: int, reported: int) -> Row:
    return {"photo": photo, "found": f"{found} of {there}", "other poses": str(reported - found)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trials.panel", description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="of the method")
    parser.add_argument("--parts", type=Path, metavar="DIR", help="the photos of six parts in a bin")
    parser.add_argument("--neighbours", type=Path, metavar="DIR", help="the photos of tools side by side")
    arguments = parser.parse_args()
    method, sets = method_from_overrides(arguments.overrides), trials(tuple(arguments.overrides))
    simulate(simulations(IMAGES)["held_out"], simulated_folder() / "held_out")

    rows = list(map(scored, sets, run_trials(list(sets.values()))))
    print(markdown(Printed("Told the counts", rows)), flush=True)
    rows = parts(arguments.parts, method) if arguments.parts else []
    rows += neighbours(arguments.neighbours, method) if arguments.neighbours else []
    if rows:
        print(markdown(Printed("With no count", rows)))


if __name__ == "__main__":
    main()
