"""What four views add to one, in simulated bins of held-out parts whose meshes have no colour."""

import argparse
from pathlib import Path

from bop_eval.cli.main import main as zs6d
from bop_eval.scoring.evaluate import evaluate
from bop_eval.scoring.results import read_results
from bop_eval.simulate.job import simulate
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed

from ..datasets import dataset_named, simulated_folder
from ..simulated.recipe import colourless_bins
from .running import mostly_visible

NAME = "colourless_bins"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trials.views", description=__doc__)
    parser.add_argument("out", type=Path, metavar="DIR", help="for the runs")
    parser.add_argument("--bins", type=int, default=8, metavar="N", help="(default: %(default)s)")
    arguments = parser.parse_args()
    folder, rows = simulated_folder() / NAME, []
    simulate(colourless_bins(arguments.bins), folder)
    dataset = dataset_named(NAME)
    for views, multiview in (("four", "true"), ("one", "false")):
        run = arguments.out / views
        if failed := zs6d(["eval", "dataset=folder", f"dataset.path={folder}", f"multiview={multiview}", f"out={run}"]):
            raise SystemExit(failed)
        evaluation = evaluate(dataset, read_results(next(run.glob("*.csv"))), dataset.targets())
        visible = mostly_visible(evaluation)
        rows.append(
            {
                "views": views,
                f"AR of {len(evaluation)} targets": f"{evaluation.ar:.3f}",
                f"of the {len(visible)} over 50% visible": f"{visible.overall():.3f}",
            }
        )
    print(markdown(Printed("", rows)))


if __name__ == "__main__":
    main()
