"""Per-estimate errors as a pandas frame."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from zs6d_bop.errors import InputError

from ..datasets.bop import BopDataset
from ..datasets.targets import Targets
from .errors import Errors
from .evaluate import ground_truth, why_no_vsd
from .matching import pair_up
from .names import dataset_for
from .results import Estimate, read_results
from .thresholds import THRESHOLDS, VSD_TAUS

EXTRA_COLUMNS = {
    "add": ("add_mm", "adds_mm", "add_or_adds_mm"),
    "pose": ("rotation_deg", "translation_mm", "rotation_sym_deg", "translation_sym_mm"),
}


def score(
    results: Path | str,
    data: Path | str | None = None,
    targets: Path | str | None = None,
    split: str | None = None,
    metrics: Collection[str] = ("add", "pose"),
    every_pair: bool = False,
    sensor: str | None = None,
) -> pd.DataFrame:
    """The errors of each row of a BOP result file, on the set that its name gives or the one in the folder `data`."""
    dataset = dataset_for(Path(results), data, split, sensor)
    return error_frame(dataset, read_results(results), dataset.targets(targets), metrics, every_pair)


def error_frame(
    dataset: BopDataset,
    estimates: Sequence[Estimate],
    targets: Targets | None = None,
    metrics: Collection[str] = (),
    every_pair: bool = False,
) -> pd.DataFrame:
    """A row for each estimate, in order, against the target instance that it fits best; gt_id is -1 if there is none.

    With `every_pair`, a row for each estimate and each instance of its object, as bop_toolkit lists them.
    """
    if unknown := set(metrics) - EXTRA_COLUMNS.keys():
        raise InputError(f"metrics is a list that may hold {' and '.join(EXTRA_COLUMNS)}, not {min(unknown)!r}")
    targets = dataset.targets() if targets is None else targets
    truth = ground_truth(dataset, targets)
    pairs = pair_up(truth, estimates, targets, rows="all", instances="all" if every_pair else "valid")
    errors = Errors(truth, pairs)
    columns = {"gt_id": pairs.paired["gt_id"], "visibility": pairs.paired["visibility"], "counted": pairs.counted}
    columns |= {name: getattr(errors, name) for name in ("mssd_mm", "mspd_px", "mssd", "mspd")}
    judged = {"mssd": errors.mssd[:, None], "mspd": errors.mspd[:, None]}
    if not why_no_vsd(dataset, targets):
        columns |= {"vsd": errors.vsd.mean(1)} | {f"vsd_tau{tau:.2f}": e for tau, e in zip(VSD_TAUS, errors.vsd.T)}
        judged["vsd"] = errors.vsd
    columns |= {name: getattr(errors, name) for metric in metrics for name in EXTRA_COLUMNS[metric]}
    recalls = {f"ar_{name}": (e[..., None] < THRESHOLDS[name]).mean(axis=(1, 2)) for name, e in judged.items()}
    merit = np.mean(list(recalls.values()), axis=0)
    recalls |= {"ar": merit} if "vsd" in judged else {}
    measured = pd.DataFrame(columns | recalls, index=pairs.row)
    if every_pair:
        return _identities(estimates).join(measured, how="inner").reset_index(drop=True)
    best_first = measured.iloc[np.lexsort([errors.surface_mm, -merit])]
    frame = _identities(estimates).join(best_first[~best_first.index.duplicated()])
    unpaired = {"gt_id": -1, "counted": False} | dict.fromkeys(recalls, 0.0)
    return frame.fillna(unpaired).astype({"gt_id": int, "counted": bool})


def _identities(estimates: Sequence[Estimate]) -> pd.DataFrame:
    seen: Counter[tuple] = Counter()
    rows = []
    for estimate in estimates:
        rows.append((*estimate[:3], seen[estimate[:3]], estimate.line, estimate.score))
        seen[estimate[:3]] += 1
    return pd.DataFrame(rows, columns=["scene_id", "im_id", "obj_id", "est_id", "line", "score"])
