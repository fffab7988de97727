"""Score any method's BOP results: poses in CSV files, or detections in JSON files."""

import argparse
import json
import os
import sys
from pathlib import Path

from zs6d_bop.errors import InputError

from .once import note_repeats, refuse_repeats

EXAMPLES = """examples:
  zs6d score mine_lmo-test.csv                         AR on $BOP_PATH/lmo, overall and by object
  zs6d score mine_lmo-test.csv --metrics all --by all  also ADD(-S), pose errors and BOP24 mAP; every breakdown
  zs6d score new_lmo-test.csv old_lmo-test.csv         both, their mean and their paired difference
  zs6d score mine_lmo-test.csv --task detection        also BOP24's and BOP25's mAP, by object
  zs6d score poses.csv --data datasets/mine --json
  zs6d score masks_lmo-test.json                       COCO mask and box AP"""
METRICS = ("add", "pose", "bop24")
BREAKDOWNS = ("object", "scene", "visibility")


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="the data set's folder; by default, from the name")
    parser.add_argument("--targets", metavar="FILE", help="a targets file, by name inside the data set or by path")
    parser.add_argument("--split", metavar="FOLDER", help="the folder of scenes; by default, from the name")
    parser.add_argument("--sensor", metavar="NAME", help="of several, the one that the rows are for; by default, BOP's")
    parser.add_argument(
        "--task",
        choices=("localisation", "detection"),
        help="by default detection if the name's ID says so, and on the industrial sets",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    note_repeats(parser)
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS")
    add_dataset_arguments(parser)
    parser.add_argument(
        "--metrics",
        type=lambda text: _chosen(text, METRICS),
        default=(),
        metavar="LIST",
        help="beside AR: all, or some of add (ADD, ADD-S, ADD(-S) and their AUC), pose (rotation and translation "
        "errors) and bop24 (6D detection mAP), with commas",
    )
    parser.add_argument(
        "--by",
        type=lambda text: _chosen(text, BREAKDOWNS),
        metavar="LIST",
        help="breakdowns: all, or some of object, scene and visibility, with commas",
    )
    parser.add_argument("--errors", type=Path, metavar="FILE.csv", help="write each estimate's errors to this new file")
    parser.add_argument("--json", action="store_true", help="print JSON, with bop_toolkit's keys")


def _chosen(text: str, choices: tuple[str, ...]) -> tuple[str, ...]:
    chosen = choices if text == "all" else tuple(name.strip() for name in text.split(","))
    if not set(chosen) <= set(choices):
        raise argparse.ArgumentTypeError(f"give all, or some of {','.join(choices)}")
    return chosen


def run(arguments: argparse.Namespace) -> int:
    from ..scoring.files import score_file
    from ..scoring.summary import as_json, as_text

    refuse_repeats(arguments)
    if arguments.errors:
        _write_errors(arguments)
    scored = [
        score_file(
            path,
            arguments.data,
            arguments.targets,
            arguments.split,
            arguments.metrics,
            arguments.sensor,
            arguments.task,
        )
        for path in arguments.results
    ]
    if arguments.json:
        print(json.dumps(as_json(scored, arguments.by or ()), indent=2))
        for result in scored:
            print(*(f"{result.path}: {note}" for note in result.notes), sep="\n", file=sys.stderr)
    else:
        print(as_text(scored, arguments.by))
    return 0


def _write_errors(arguments: argparse.Namespace) -> None:
    from zs6d_bop.io.files import replacing

    from ..scoring.frame import EXTRA_COLUMNS, score

    if len(arguments.results) > 1:
        raise InputError("--errors takes one result file at a time")
    if os.path.lexists(arguments.errors):
        raise InputError(f"{arguments.errors} exists already; give --errors the name of a new file")
    metrics = [metric for metric in arguments.metrics if metric in EXTRA_COLUMNS]
    frame = score(
        arguments.results[0], arguments.data, arguments.targets, arguments.split, metrics, sensor=arguments.sensor
    )
    with replacing(arguments.errors) as partial:
        frame.to_csv(partial, index=False, compression="gzip" if arguments.errors.suffix == ".gz" else None)
