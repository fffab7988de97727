"""`scorer=bop_toolkit`: the official scripts of a checkout that the user names, in an interpreter of their own."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded

from ..datasets.bop import BopDataset
from ..datasets.files import read_json
from ..datasets.targets import Targets, Task, write_targets
from .evaluation import Evaluation
from .matching import INSTANCE
from .names import BOP_SPLITS
from .pose_detection import counted_rows, precision_of
from .precision import Precision
from .results import read_results
from .thresholds import DETECTION_THRESHOLDS, THRESHOLDS, VSD_TAUS

SCRIPT = Path("scripts", "eval_bop19_pose.py")
DETECTION_SCRIPT = Path("scripts", "eval_bop24_pose.py")
_INSTANCE_KEYS = ("scene_id", "im_id", "obj_id", "gt_id", "gt_visib_fract")


@dataclass(frozen=True)
class ToolkitScorer:
    name: ClassVar[str] = "bop_toolkit"

    path: str | None = None  # a checkout of bop_toolkit; BOP_TOOLKIT_PATH if null
    python: str | None = None  # an interpreter that has its dependencies; BOP_TOOLKIT_PYTHON if null
    renderer: str = "vispy"  # its renderer for VSD: vispy, cpp or python
    workers: int = 1  # its processes; more than one pass every depth image through the disk

    def checkout(self) -> Path:
        named = self.path or os.environ.get("BOP_TOOLKIT_PATH")
        if not named:
            raise InputError("name a checkout of bop_toolkit with scorer.path=DIR or BOP_TOOLKIT_PATH")
        checkout = expanded(named).resolve()
        if not (checkout / SCRIPT).is_file():
            raise InputError(f"{named} is not a checkout of bop_toolkit: it has no {SCRIPT}")
        return checkout

    def interpreter(self) -> Path:
        named = self.python or os.environ.get("BOP_TOOLKIT_PYTHON")
        if not named:
            raise InputError("name bop_toolkit's own interpreter with scorer.python=FILE or BOP_TOOLKIT_PYTHON")
        found = shutil.which(expanded(named))
        if found is None:
            raise InputError(f"bop_toolkit's interpreter {named} is not a program that can be run")
        if shutil.which("python", path=Path(found).parent) is None:
            raise InputError(f"bop_toolkit starts its helpers as `python`, so {named} must be a virtual environment's")
        return Path(found).absolute()  # resolving the link would leave its virtual environment

    def environment(self, datasets: Path) -> dict[str, str]:
        headless = {"EGL_PLATFORM": "surfaceless"} if sys.platform == "linux" and "DISPLAY" not in os.environ else {}
        return {
            **headless,
            **os.environ,
            "BOP_PATH": str(datasets),
            "PYTHONPATH": str(self.checkout()),
            "PATH": os.pathsep.join([str(self.interpreter().parent), *os.get_exec_path()]),
        }

    def check(self, dataset: BopDataset | None = None, task: Task = "localisation") -> None:
        """Fails now, not after hours of estimating, if the toolkit cannot start or cannot open its renderer."""
        if dataset is not None and dataset.name not in BOP_SPLITS:
            raise InputError(f"bop_toolkit knows only BOP's own sets, and not {dataset.title}; use scorer=native")
        if dataset is not None and not dataset.has_usual_sensor:
            raise InputError(f"bop_toolkit does not score {dataset.title}'s {dataset.sensor}; use scorer=native")
        if dataset is not None and dataset.spec.industrial and task != "detection":
            raise InputError(f"bop_toolkit scores only task=detection on {dataset.title}; use scorer=native")
        probe = "import sys, bop_toolkit_lib.inout, bop_toolkit_lib.rendering.renderer as renderer; "
        if task == "localisation":
            probe += "renderer.create_renderer(8, 8, sys.argv[1], mode='depth')"
        self.run(["-c", probe, self.renderer], Path())

    def run(self, arguments: list[str], datasets: Path) -> None:
        command, environment = [str(self.interpreter()), *arguments], self.environment(datasets)
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            lines = done.stdout.decode(errors="replace").splitlines() or [f"exit status {done.returncode}"]
            cause = next((line for line in lines if line.partition(":")[0].endswith("Error")), lines[-1])
            raise InputError(f"bop_toolkit failed: {cause.strip()}")

    def arguments(self, results: Path, targets: Path, out: Path, script: Path = SCRIPT) -> list[str]:
        options = {
            "renderer_type": self.renderer,
            "num_workers": self.workers,
            "results_path": results.parent.absolute(),
            "result_filenames": results.name,
            "targets_filename": targets.absolute(),
            "eval_path": out.absolute(),
        }
        return [str(self.checkout() / script), *(f"--{name}={value}" for name, value in options.items())]

    def __call__(self, dataset: BopDataset, results: Path, targets: Targets) -> Evaluation:
        self.check(dataset)
        with self._scored(SCRIPT, dataset, results, targets) as folder:
            with_rows = len({estimate.image for estimate in read_results(results)} & targets.keys())
            return _read_matches(folder, len(targets), with_rows)

    def detection(self, dataset: BopDataset, results: Path, targets: Targets) -> Precision:
        self.check(dataset, "detection")
        estimates = read_results(results)
        rows = defaultdict(list)  # by image and object, as the toolkit numbers them
        for row in counted_rows(dataset, estimates, targets):
            rows[estimates[row][:3]].append(row)
        with self._scored(DETECTION_SCRIPT, dataset, results, targets) as folder:
            return precision_of(dataset, estimates, targets, *_read_detection_matches(folder, rows))

    @contextmanager
    def _scored(self, script: Path, dataset: BopDataset, results: Path, targets: Targets) -> Iterator[Path]:
        """Yields the folder that the script has filled."""
        with tempfile.TemporaryDirectory() as temporary:
            work = Path(temporary)
            datasets = dataset.root.parent
            if dataset.root.name != dataset.name:  # it finds a set by the name in the CSV's
                datasets = work
                (work / dataset.name).symlink_to(dataset.root, target_is_directory=True)
            write_targets(work / "targets.json", targets)
            self.run(self.arguments(results, work / "targets.json", work / "out", script), datasets)
            yield work / "out" / results.stem


def _read_detection_matches(folder: Path, rows: dict[tuple, list[int]]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The instances, and by error the row that each is matched to under each threshold."""
    matched = {}
    for metric, thresholds in DETECTION_THRESHOLDS.items():
        error_folder, columns = folder / f"error={metric.removesuffix('_mm')}_ntop=0", []
        for threshold in thresholds:
            listed = read_json(error_folder / f"matches_th={threshold:.3f}_min-visib=0.100.json")
            own = [(rows[match["scene_id"], match["im_id"], match["obj_id"]], match["est_id"]) for match in listed]
            columns.append([some[est_id] if est_id >= 0 else -1 for some, est_id in own])
        matched[metric] = np.array(columns, int).T
    return np.array([tuple(match[key] for key in _INSTANCE_KEYS) for match in listed], INSTANCE), matched


def _read_matches(folder: Path, target_images: int, images_with_rows: int) -> Evaluation:
    """The toolkit writes which instances it matched, in a file for each error, tau and threshold."""
    found = {}
    for metric, thresholds in THRESHOLDS.items():
        matched = []
        for error_folder in folder.glob(f"error={metric}_*"):
            for threshold in thresholds:
                listed = read_json(error_folder / f"matches_th={threshold:.3f}_min-visib=-1.000.json")
                valid = [match for match in listed if match["valid"]]
                matched.append([match["est_id"] != -1 for match in valid])
        if len(matched) != len(thresholds) * (len(VSD_TAUS) if metric == "vsd" else 1):
            raise InputError(f"this bop_toolkit did not write the {metric} matches that version cea62d6 does")
        found[metric] = np.reshape(matched, (-1, len(thresholds), len(valid))).mean(0).T
    instances = np.array([tuple(match[key] for key in _INSTANCE_KEYS) for match in valid], INSTANCE)
    seconds = read_json(folder / "scores_bop19.json")["bop19_average_time_per_image"]
    seconds = seconds if seconds >= 0 else -1.0  # NaN for an empty result
    return Evaluation(instances, found, seconds, target_images, images_with_rows).where(np.argsort(instances))
