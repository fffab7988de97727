"""`scorer=native`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ..datasets.bop import BopDataset
from ..datasets.targets import Targets, Task
from .evaluate import evaluate
from .evaluation import Evaluation
from .pose_detection import evaluate_detection
from .precision import Precision
from .results import read_results


@dataclass(frozen=True)
class NativeScorer:
    name: ClassVar[str] = "native"

    def check(self, dataset: BopDataset | None = None, task: Task = "localisation") -> None:
        """It scores any set, and needs nothing outside this package."""

    def __call__(self, dataset: BopDataset, results: Path, targets: Targets) -> Evaluation:
        return evaluate(dataset, read_results(results), targets)

    def detection(self, dataset: BopDataset, results: Path, targets: Targets) -> Precision:
        return evaluate_detection(dataset, read_results(results), targets)
