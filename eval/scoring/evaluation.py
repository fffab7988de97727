"""How each true instance fared, and the averages, breakdowns and intervals that follow from that."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from zs6d_bop.errors import InputError

from .thresholds import THRESHOLDS

RESAMPLES = 2000
VISIBILITY_BANDS = (0.0, 0.3, 0.5, 0.7, 0.9, 1.0)


@dataclass(frozen=True, eq=False)
class Evaluation:
    MEASURE: ClassVar[str] = "AR"

    instances: np.ndarray  # (G,) with the fields scene_id, im_id, obj_id, gt_id and visibility
    found: dict[str, np.ndarray]  # by metric, (G, thresholds): 1 where matched; for VSD the mean over its taus
    seconds_per_image: float = -1.0
    target_images: int = 0
    images_with_rows: int = 0
    residuals: dict[str, np.ndarray] = field(default_factory=dict)  # by error, (G,); NaN without an estimate
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.instances)

    def recalls(self) -> dict[str, float]:
        """By metric, the mean over instances and thresholds; and "ar" where all its three parts are known."""
        recalls = {name: float(found.mean()) if len(self) else 0.0 for name, found in self.found.items()}
        if "vsd" in recalls:
            recalls["ar"] = float(np.mean([recalls[name] for name in THRESHOLDS]))
        return recalls

    @property
    def ar(self) -> float | None:
        return self.recalls().get("ar")

    def headline_metrics(self) -> list[str]:
        return ["ar"] if "vsd" in self.found else ["mssd", "mspd"]

    def medians(self) -> dict[str, float | None]:
        """By error, over the instances that have an estimate."""
        known = {name: errors[~np.isnan(errors)] for name, errors in self.residuals.items()}
        return {name: float(np.median(errors)) if len(errors) else None for name, errors in known.items()}

    def scores(self) -> dict[str, float | None]:
        """Under bop_toolkit's keys, where it has any."""
        keys = {"ar": "bop19_average_recall"} | {name: f"bop19_average_recall_{name}" for name in THRESHOLDS}
        recalls = dict(sorted((keys.get(name, name), recall) for name, recall in self.recalls().items()))
        medians = {f"median_{name}": median for name, median in self.medians().items()}
        return {**recalls, "bop19_average_time_per_image": self.seconds_per_image, **medians}

    def per_instance(self, metric: str = "ar") -> np.ndarray:
        """(G,) each instance's own recall. Without depth, "ar" is the mean of MSSD's and MSPD's."""
        names = [name for name in THRESHOLDS if name in self.found] if metric == "ar" else [metric]
        return np.mean([self.found[name].mean(1) for name in names], axis=0)

    def overall(self) -> float:
        """AR, or without depth the mean of the two recalls that are left."""
        return float(self.per_instance().mean())

    def of_objects(self, obj_ids: Collection[int]) -> Evaluation:
        return self.where(np.isin(self.instances["obj_id"], list(obj_ids)))

    def where(self, chosen: np.ndarray) -> Evaluation:
        return replace(
            self,
            instances=self.instances[chosen],
            found={name: found[chosen] for name, found in self.found.items()},
            residuals={name: errors[chosen] for name, errors in self.residuals.items()},
        )

    def by(self, breakdown: str) -> dict[str, Evaluation]:
        if breakdown == "visibility":
            shares = self.instances["visibility"]
            keys = np.where(np.isnan(shares), -1, np.digitize(shares, VISIBILITY_BANDS[1:-1]))
            bands = [f"{100 * low:.0f}-{high:.0%}" for low, high in pairwise(VISIBILITY_BANDS)]
            return {[*bands, "unknown"][key]: self.where(keys == key) for key in sorted(set(keys.tolist()))}
        keys = self.instances[{"object": "obj_id", "scene": "scene_id"}[breakdown]]
        return {str(key): self.where(keys == key) for key in sorted(set(keys.tolist()))}

    def interval(self, metric: str = "ar") -> tuple[float, float]:
        """95%, by resampling whole images, since the instances of one image fail together."""
        return self._bootstrap(self.per_instance(metric), least=0.0)

    def difference(self, other: Evaluation, metric: str = "ar") -> tuple[float, float, float]:
        """This result less `other`, and that difference's 95% interval with both resampled alike."""
        if not self.shares_targets(other):
            raise InputError("a paired difference needs two results on the same targets")
        gains = self.per_instance(metric) - other.per_instance(metric)
        return float(gains.sum() / max(len(gains), 1)), *self._bootstrap(gains, least=-1.0)

    def shares_targets(self, other: object) -> bool:
        ids = ["scene_id", "im_id", "obj_id", "gt_id"]
        return isinstance(other, Evaluation) and self.instances[ids].tolist() == other.instances[ids].tolist()

    def _bootstrap(self, values: np.ndarray, least: float) -> tuple[float, float]:
        if not len(self):
            return 0.0, 0.0
        _, image = np.unique(self.instances[["scene_id", "im_id"]], return_inverse=True)
        sums, counts = np.bincount(image, values), np.bincount(image)
        if len(sums) == 1:  # one image says nothing of the spread between images
            return least, 1.0
        random = np.random.default_rng(0)
        draws = (random.integers(len(sums), size=(RESAMPLES // 20, len(sums))) for _ in range(20))  # bounded memory
        means = np.concatenate([sums[drawn].sum(1) / counts[drawn].sum(1) for drawn in draws])
        low, high = np.quantile(means, [0.025, 0.975])
        return float(low), float(high)
