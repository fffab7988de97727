"""The time of `zs6d score` beside bop_toolkit's, as whole processes on the same cores.

BOP_TOOLKIT_PATH and BOP_TOOLKIT_PYTHON name the toolkit's checkout and interpreter. Without them, ours is timed alone.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.files import read_json
from bop_eval.datasets.targets import Targets, write_targets
from bop_eval.scoring.names import dataset_for, parse_name
from bop_eval.scoring.results import read_results, write_results
from bop_eval.scoring.tables import format_table
from bop_eval.scoring.toolkit import ToolkitScorer

from zs6d_bop.errors import InputError

from .process import timed

USUAL_RESULTS = ("megapose_lmo-test.csv", "megapose_tless-test.csv")  # in the folder scoring/ beside BOP_PATH
REPEATS = 5
GROWTH = 10
AR = "bop19_average_recall"


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    ar: float


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="*", type=Path, help="a data set beside a file comes before BOP_PATH's")
    parser.add_argument("--workers", type=int, nargs="+", help="the toolkit's, of which the fastest counts; 1 and all")
    arguments = parser.parse_args(argv)
    workers = arguments.workers or sorted({1, os.cpu_count() or 1})
    try:
        columns = {path.name: measure(path, workers) for path in arguments.results or usual_results()}
    except InputError as error:
        print(f"{error}\nName result files, and their data sets with BOP_PATH.", file=sys.stderr)
        return 1
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    print(format_table([{"": label} | {name: each[label] for name, each in columns.items()} for label in labels]))
    return 0


def usual_results() -> list[Path]:
    return [Path(os.environ.get("BOP_PATH", "")).resolve().parent / "scoring" / name for name in USUAL_RESULTS]


def measure(results: Path, workers: Sequence[int]) -> dict[str, str]:
    estimates, name = read_results(results), parse_name(results)
    beside = results.parent / name.dataset if name else None
    dataset = dataset_for(results, beside if beside and beside.is_dir() else None)
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        first, *later = (time_ours(results, dataset.root, work / "compiled") for _ in range(1 + REPEATS))
        seconds = statistics.median(timing.seconds for timing in later)
        grown = time_ours(*_multiplied(results, dataset, work), work / "compiled")
        figures = {
            "estimates": str(len(estimates)),
            "zs6d score, first run": f"{first.seconds:.1f} s",
            f"zs6d score, median of {REPEATS}": f"{seconds:.2f} s",
            "peak memory": f"{max(timing.megabytes for timing in later):.0f} MB",
            f"{GROWTH} times the images and estimates": f"{grown.seconds:.1f} s ({grown.seconds / seconds:.1f} times)",
            "peak memory then": f"{grown.megabytes:.0f} MB",
            "AR": f"{first.ar:.5f}",
        }
        if os.environ.get("BOP_TOOLKIT_PATH"):
            timings = {count: time_toolkit(results, dataset, count, work / f"toolkit-{count}") for count in workers}
            fastest, ar = min(timings.values())
            figures["bop_toolkit's AR"] = f"{ar:.5f}"
            figures |= {f"bop_toolkit, workers={count}": f"{taken:.1f} s" for count, (taken, _) in timings.items()}
            figures["speed-up"] = f"{fastest / seconds:.1f} times"
    return figures


def time_ours(results: Path, data: Path, compiled: Path) -> Timing:
    """`compiled` is the folder for numba's machine code, so an empty one makes this a first run."""
    process = timed("score", results, "--data", data, "--json", environment={"NUMBA_CACHE_DIR": str(compiled)})
    if AR not in (scores := json.loads(process.printed)):
        raise InputError(f"zs6d score gives no AR for {results}, as its data set has no depth")
    return Timing(process.seconds, process.megabytes, scores[AR])


def time_toolkit(results: Path, dataset: BopDataset, workers: int, out: Path) -> tuple[float, float]:
    """Seconds and AR."""
    toolkit = ToolkitScorer(workers=workers)
    toolkit.check(dataset)  # which also brings its libraries into the disk cache, as ours are
    out.mkdir()
    write_targets(out / "targets.json", dataset.targets())
    start = time.perf_counter()
    toolkit.run(toolkit.arguments(results, out / "targets.json", out), dataset.root.parent)
    return time.perf_counter() - start, read_json(out / results.stem / "scores_bop19.json")[AR]


def _multiplied(results: Path, dataset: BopDataset, work: Path) -> tuple[Path, Path]:
    """A result file and a data set in which every scene occurs GROWTH times, so that every estimate is real work."""
    root, targets = work / dataset.name, dataset.targets()
    (root / dataset.split).mkdir(parents=True)
    (root / "models_eval").symlink_to(dataset.evaluation_models)
    scenes, rows = {image.scene_id for image in targets}, read_results(results)
    all_targets: Targets = {}
    all_rows = []
    for offset in range(0, GROWTH * (max(scenes) + 1), max(scenes) + 1):
        for scene_id in scenes:
            (root / dataset.split / f"{scene_id + offset:06d}").symlink_to(dataset.scene_folder(scene_id))
        all_targets |= {image._replace(scene_id=image.scene_id + offset): targets[image] for image in targets}
        all_rows += [row._replace(scene_id=row.scene_id + offset) for row in rows if row.scene_id in scenes]
    write_targets(root / f"{dataset.split.split('_')[0]}_targets_bop19.json", all_targets)
    write_results(work / results.name, all_rows)
    return work / results.name, root


if __name__ == "__main__":
    sys.exit(main())
