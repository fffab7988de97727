"""How each row fared in 6D detection, and the average precisions, curves and intervals that follow from that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from zs6d_bop.compiled import compiled
from zs6d_bop.errors import InputError
from zs6d_bop.records import RIGHT_WITHIN

from ..datasets.targets import ImageId
from .evaluation import Evaluation
from .thresholds import THRESHOLDS

RECALL_POINTS = np.linspace(0, 1, 101)
RESAMPLES = 500
FALSE, RIGHT, IGNORED = 0, 1, 2  # the last for a row that matches an instance which hardly shows
AT_RIGHT_WITHIN = int(np.abs(THRESHOLDS["mssd"] - RIGHT_WITHIN).argmin())
# `present` says whether the row's image has its object at all. bop_toolkit passes over the rows for which it has not.
ROW = np.dtype([("scene_id", int), ("im_id", int), ("obj_id", int), ("score", float), ("present", bool)])


@dataclass(frozen=True, eq=False)
class Precision:
    MEASURE: ClassVar[str] = "mAP"

    images: Sequence[ImageId]
    instances: np.ndarray  # (G,) INSTANCE, those that are to be found
    rows: np.ndarray  # (R,) ROW, by falling score
    verdicts: dict[str, np.ndarray]  # for mssd, mspd and mssd_mm, (R, thresholds) of FALSE, RIGHT and IGNORED
    ranked_by: tuple[str, ...]  # the errors whose mean is the set's own mAP
    seconds_per_image: float = -1.0
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.instances)

    @property
    def target_images(self) -> int:
        return len(self.images)

    @property
    def images_with_rows(self) -> int:
        return len(np.unique(self.rows[["scene_id", "im_id"]]))

    def curve(self, metric: str, draws: np.ndarray | None = None) -> np.ndarray:
        """(101,) precision at each recall point, as the mean over objects and thresholds. Its own mean is the mAP.

        `draws` (images,) says how often each image counts.
        """
        draws = np.ones(len(self.images)) if draws is None else draws
        curves = []
        for rows, row_images, instance_images in self._by_object:
            if instances := draws[instance_images].sum():
                curves.append(precision_curve(self.verdicts[metric][rows], draws[row_images], instances))
        return np.mean(curves, axis=0) if curves else np.zeros(len(RECALL_POINTS))

    def pooled_curve(self) -> np.ndarray:
        """(101,) of all rows together, at the one threshold of a right pose. Here an absent object's rows are false."""
        verdicts = np.ascontiguousarray(self.verdicts["mssd"][:, [AT_RIGHT_WITHIN]])
        return precision_curve(verdicts, np.ones(len(verdicts)), float(max(len(self), 1)))

    def outcomes(self) -> dict[str, int]:
        """How many targets are right and missed, and how many rows are false, at the threshold of a right pose."""
        verdicts = self.verdicts["mssd"][:, AT_RIGHT_WITHIN]
        right = int(np.count_nonzero(verdicts == RIGHT))
        return {"right": right, "missed": len(self) - right, "false": int(np.count_nonzero(verdicts == FALSE))}

    def parts(self) -> dict[str, float]:
        """The mAP under each error."""
        return {metric: float(self.curve(metric).mean()) for metric in self.verdicts}

    def overall(self, draws: np.ndarray | None = None) -> float:
        return float(np.mean([self.curve(metric, draws) for metric in self.ranked_by]))

    def scores(self) -> dict[str, float]:
        """Under bop_toolkit's keys."""
        parts = self.parts()
        return {
            "bop24_mAP": (parts["mssd"] + parts["mspd"]) / 2,
            **{f"bop24_mAP_{metric}": parts[metric] for metric in sorted(parts)},
            "bop25_mAP": parts["mssd"],
            "bop25_mAP_mm": parts["mssd_mm"],
            "bop24_average_time_per_image": self.seconds_per_image,
        }

    def of_objects(self, obj_ids: Collection[int]) -> Precision:
        rows, instances = (np.isin(some["obj_id"], list(obj_ids)) for some in (self.rows, self.instances))
        verdicts = {metric: verdicts[rows] for metric, verdicts in self.verdicts.items()}
        return replace(self, instances=self.instances[instances], rows=self.rows[rows], verdicts=verdicts)

    def by_object(self) -> dict[str, Precision]:
        return {str(obj_id): self.of_objects([obj_id]) for obj_id in np.unique(self.instances["obj_id"]).tolist()}

    def interval(self) -> tuple[float, float]:
        """95%, by resampling whole images."""
        return _middle(self._resampled) if len(self.images) > 1 else (0.0, 1.0)

    def difference(self, other: Precision) -> tuple[float, float, float]:
        """This result less `other`, and that difference's 95% interval with both resampled alike."""
        if not self.shares_targets(other):
            raise InputError("a paired difference needs two results on the same targets")
        interval = _middle(self._resampled - other._resampled) if len(self.images) > 1 else (-1.0, 1.0)
        return self.overall() - other.overall(), *interval

    def shares_targets(self, other: object) -> bool:
        if not isinstance(other, Precision) or sorted(self.images) != sorted(other.images):
            return False
        ids = ["scene_id", "im_id", "obj_id", "gt_id"]
        return sorted(self.instances[ids].tolist()) == sorted(other.instances[ids].tolist())

    @cached_property
    def _by_object(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each object that is to be found: its rows that count, their images, and its instances' images."""
        numbers = {image: number for number, image in enumerate(sorted(self.images))}
        row_images, instance_images = (
            np.array([numbers[image] for image in some[["scene_id", "im_id"]].tolist()], int)
            for some in (self.rows, self.instances)
        )
        objects = []
        for obj_id in np.unique(self.instances["obj_id"]):
            rows = np.flatnonzero((self.rows["obj_id"] == obj_id) & self.rows["present"])
            objects.append((rows, row_images[rows], instance_images[self.instances["obj_id"] == obj_id]))
        return objects

    @cached_property
    def _resampled(self) -> np.ndarray:
        count = len(self.images)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        return np.array([self.overall(drawn) for drawn in draws.astype(float)])


type Scores = Evaluation | Precision  # of a result, in localisation or in detection


def _middle(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


@compiled()
def precision_curve(verdicts: np.ndarray, weights: np.ndarray, instances: float) -> np.ndarray:
    """(101,) COCO's best precision at or beyond each recall point, as the mean over the columns of `verdicts`."""
    total = np.zeros(len(RECALL_POINTS))
    for threshold in range(verdicts.shape[1]):
        best, point = np.zeros(len(RECALL_POINTS)), 0
        found = seen = 0.0
        for row in range(len(verdicts)):
            if verdicts[row, threshold] != IGNORED:
                seen += weights[row]
            if verdicts[row, threshold] == RIGHT and weights[row] > 0:
                found += weights[row]
                while point + 1 < len(best) and RECALL_POINTS[point + 1] <= found / instances:
                    point += 1
                best[point] = max(best[point], found / seen)
        for point in range(len(best) - 2, -1, -1):
            best[point] = max(best[point], best[point + 1])
        total += best
    return total / verdicts.shape[1]
