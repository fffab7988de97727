"""Which estimates are compared with which true instances, and BOP's greedy matching between them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from zs6d_bop.compiled import compiled

from ..datasets.scene_checks import check_truth
from ..datasets.targets import Targets
from ..datasets.truth import GroundTruth, Instance
from .results import Estimate

INSTANCE = np.dtype([*((name, np.int64) for name in ("scene_id", "im_id", "obj_id", "gt_id")), ("visibility", float)])


@dataclass(frozen=True, eq=False)
class Pairs:
    """Estimates, each beside every instance of its object in its image: by image, then object, then falling score."""

    instances: np.ndarray  # (G,) INSTANCE
    valid: np.ndarray  # (G,) bool, whether the instance is one to be found
    instance: np.ndarray  # (P,) into `instances`
    row: np.ndarray  # (P,) into the list of estimates
    counted: np.ndarray  # (P,) bool, whether the estimate is among the best-scored that its target admits
    estimated: np.ndarray  # (P, 3, 4)
    true: np.ndarray  # (P, 3, 4)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def paired(self) -> np.ndarray:
        """(P,) INSTANCE."""
        return self.instances[self.instance]

    def match(self, errors: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """(G, T) the pair that each instance is matched in under each threshold, or -1."""
        errors = np.ascontiguousarray(errors, np.float64)
        return _match(self.row, self.instance, errors, thresholds.astype(np.float64), len(self.instances))


def pair_up(
    truth: GroundTruth,
    estimates: Sequence[Estimate],
    targets: Targets,
    rows: Literal["counted", "all"] = "counted",
    instances: Literal["valid", "all"] = "valid",
    among: Sequence[int] | None = None,
) -> Pairs:
    """The defaults are BOP19's: a target's `inst_count` best scores, and its `inst_count` most visible instances.

    With `among`, only those rows are looked at.
    """
    check_truth(truth, targets)
    ranked = defaultdict(list)
    among = range(len(estimates)) if among is None else among
    for row in sorted(among, key=lambda row: -estimates[row].score):  # ties keep the file's order
        ranked[estimates[row][:3]].append(row)
    true: list[Instance] = []
    listed, pairs = [], []
    for image, counts in targets.items():
        for obj_id, count in sorted(counts.items()):
            valid = truth.valid(image, obj_id, count)
            valid_ids, admitted = {gt.gt_id for gt in valid}, len(valid) if count is None else count
            kept = valid if instances == "valid" else [gt for gt in truth.instances(image) if gt.obj_id == obj_id]
            for rank, row in enumerate(ranked[*image, obj_id][: admitted if rows == "counted" else None]):
                pairs += [(len(true) + i, row, rank < admitted) for i in range(len(kept))]
            listed += [((*image, obj_id, gt.gt_id, gt.visibility), gt.gt_id in valid_ids) for gt in kept]
            true += kept
    instance, row_of_pair, counted = np.array(pairs, np.int64).reshape(-1, 3).T.copy()
    return Pairs(
        np.array([entry for entry, _ in listed], INSTANCE),
        np.array([is_valid for _, is_valid in listed], bool),
        instance,
        row_of_pair,
        counted.astype(bool),
        pose_matrices([estimates[row] for row in row_of_pair]),
        pose_matrices(true)[instance],
    )


def pose_matrices(poses: Sequence[Estimate | Instance]) -> np.ndarray:
    """(n, 3, 4). A failed solver's enormous numbers are capped: they stay as wrong, but nothing overflows."""
    R, t = np.array([pose.R for pose in poses], float), np.array([pose.t for pose in poses], float)
    return np.concatenate([R.reshape(-1, 3, 3), t.reshape(-1, 3, 1)], axis=2).clip(-1e30, 1e30)


@compiled()
def _match(row: np.ndarray, instance: np.ndarray, errors: np.ndarray, thresholds: np.ndarray, count: int) -> np.ndarray:
    """In turn, each estimate takes the free instance of least error, if that is strictly below the threshold."""
    matched = np.full((count, len(thresholds)), -1, np.int32)
    for t in range(len(thresholds)):
        best, least = -1, thresholds[t]
        for pair in range(len(row)):
            if errors[pair] < least and matched[instance[pair], t] < 0:
                best, least = pair, errors[pair]
            if best >= 0 and (pair + 1 == len(row) or row[pair + 1] != row[pair]):
                matched[instance[best], t] = best
                best, least = -1, thresholds[t]
    return matched
