"""Write one self-contained HTML page on runs, or on anyone's result files, side by side."""

import argparse
import os
from pathlib import Path

from zs6d_bop.errors import InputError

from .once import note_repeats, refuse_repeats
from .score import add_dataset_arguments

EXAMPLES = """examples:
  zs6d report results/runs/first results/runs/second --out both.html
  zs6d report mine_lmo-test.csv theirs_lmo-test.csv --out report.html"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    note_repeats(parser)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="RUN_DIR_OR_CSV")
    parser.add_argument("--out", type=Path, default=Path("report.html"), metavar="FILE.html", help="the page to write")
    add_dataset_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..report.page import write_report
    from ..run.recognition import is_report

    refuse_repeats(arguments)
    if os.path.lexists(arguments.out) and not is_report(arguments.out):
        raise InputError(f"{arguments.out} is not a report of zs6d's, so it stays; move it, or choose another --out")
    choices = arguments.data, arguments.targets, arguments.split, arguments.sensor, arguments.task
    write_report(arguments.inputs, arguments.out, *choices)
    print(f"Wrote {arguments.out} ({arguments.out.stat().st_size / 1e6:.1f} MB)")
    return 0
