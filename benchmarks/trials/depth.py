"""What depth adds, and what a lying sensor costs. Only frames with real or simulated sensor depth are used."""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from bop_eval.simulate.job import simulate
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed

from zs6d_bop import Estimator
from zs6d_bop.io.shots import load_shot
from zs6d_bop.records import RIGHT_WITHIN, ObjectId, Pose
from zs6d_bop.render.surface import draw_depth

from ..datasets import dataset_named, simulated_folder
from ..simulated.recipe import BIN_EVERY, IMAGES, simulations
from .depth_faults import Fault, victim
from .panel import Row, honesty, scored
from .running import Outcome, mostly_visible, run_trials
from .trial import Trial

REAL = Trial("ycbv/val", depth=True)
BINS = Trial("held_out", scenes=range(BIN_EVERY - 1, IMAGES, BIN_EVERY), depth=True)
SETS = {"YCB-V val": REAL, "T-LESS, frame 13": Trial("tless", (0, 2), depth=True), "held-out bins": BINS}
DOUBTED = 0.8
AGREEING = 5.0  # mm, of the median gap


def sets() -> list[Row]:
    simulate(simulations(IMAGES)["held_out"], simulated_folder() / "held_out")
    rows = []
    for name, trial in SETS.items():
        for label, outcome in zip(("RGB", "RGB-D"), run_trials([replace(trial, depth=False), trial])):
            visible = mostly_visible(outcome.evaluation()).overall()
            rows.append(scored(f"{name}, {label}", outcome) | {"over 50% visible": f"{visible:.3f}"})
    return rows


def faults() -> list[Row]:
    """One target of each photo has the fault, and a shift is of the whole picture."""
    trials = {"no depth": replace(REAL, depth=False), "no fault": REAL}
    trials |= {fault: replace(REAL, fault=fault) for fault in Fault}
    rows = []
    for name, outcome in zip(trials, run_trials(list(trials.values()))):
        poses = _of_victims(outcome)
        right = poses.mssd < RIGHT_WITHIN
        rows.append(
            {
                "depth": name,
                "AR of all": f"{outcome.evaluation().ar:.3f}",
                "AR of those targets": f"{poses.ar.mean():.3f}",
                "right": f"{right.sum()} of {len(poses)}",
                f"wrong, and rated {DOUBTED}": str((~right & (poses.score >= DOUBTED)).sum()),
                **honesty(outcome.frame()),
            }
        )
    return rows


def _of_victims(outcome: Outcome) -> pd.DataFrame:
    """The data set has each object once in a photo."""
    dataset, poses = dataset_named(outcome.trial.dataset), outcome.frame()
    victims = {(*image, victim(dataset, image).obj_id) for image in outcome.findings}
    return poses[[key in victims for key in zip(poses.scene_id, poses.im_id, poses.obj_id)]]


def in_bin(folder: Path) -> list[Row]:
    """With no count. There are no true poses, so each is held against the depth."""
    meshes: dict[ObjectId, Path] = {file.stem: file for file in sorted(folder.glob("*.ply"))}
    estimator, rows = Estimator.from_meshes(meshes, "mm"), []
    for photo in sorted((folder / "rgb").iterdir()):
        depth = folder / "depth" / f"{photo.stem}.png"
        poses = estimator(photo, folder / "camera.txt", depth=depth)
        shot = load_shot(photo, folder / "camera.txt", depth=depth)
        assert shot.depth is not None
        gaps = _gaps(estimator, poses, shot.calibration.K, shot.depth)
        found = ", ".join(f"{count} {name}" for name, count in sorted(Counter(pose.object for pose in poses).items()))
        agreeing = f"{(gaps < AGREEING).sum()} of {len(gaps)}"
        rows.append(
            {
                "photo": photo.name,
                "found": found,
                f"within {AGREEING:g} mm": agreeing,
                "worst, mm": f"{gaps.max(initial=0):.1f}",
            }
        )
    return rows


def _gaps(estimator: Estimator, poses: list[Pose], K: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """For each pose, the median distance in mm from the sensor's surface, where no other pose is in front of it."""
    drawn = [draw_depth(estimator.meshes[pose.object], pose.R, pose.t, K, *measured.shape) for pose in poses]
    nearest, gaps = np.min(drawn, axis=0, initial=np.inf), []
    for own in drawn:
        seen = np.isfinite(own) & (own == nearest) & (measured > 0)
        gaps.append(np.median(abs(own - measured)[seen]) if seen.any() else np.inf)
    return np.array(gaps)


def main() -> None:
    tables = {table.__name__: table for table in (sets, faults)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trials.depth", description=__doc__)
    parser.add_argument("tables", nargs="*", choices=tables)
    parser.add_argument(
        "--bin", type=Path, action="append", default=[], help="with meshes, camera.txt, rgb/ and depth/"
    )
    arguments = parser.parse_args()
    for name in arguments.tables:
        print(markdown(Printed(name, tables[name]())), flush=True)
    for folder in arguments.bin:
        print(markdown(Printed(folder.name, in_bin(folder))), flush=True)


if __name__ == "__main__":
    main()
