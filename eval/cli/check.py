"""Check result files before uploading them to BOP. Fails on every CSV that bop_toolkit rejects."""

import argparse
import re
from collections import Counter
from pathlib import Path

from .score import add_dataset_arguments

EXAMPLES = """examples:
  zs6d check mine_lmo-test.csv
  zs6d check masks_lmo-test.json
  zs6d check mine_tless-test.csv --data datasets/tless"""
MOST_ALIKE = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS")
    add_dataset_arguments(parser)
    parser.add_argument("--all", action="store_true", help=f"list every problem, not the first {MOST_ALIKE} of a kind")


def run(arguments: argparse.Namespace) -> int:
    from ..scoring.submission import check_submission

    failed = False
    for path in arguments.results:
        problems = check_submission(
            path, arguments.data, arguments.targets, arguments.split, arguments.sensor, arguments.task
        )
        alike: Counter[str] = Counter()
        for problem in problems:
            kind = re.sub(r"'.*'|[-+.\de]*\d", "", problem.message)
            alike[kind] += 1
            if arguments.all or alike[kind] <= MOST_ALIKE:
                print(f"{path}: {'error' if problem.fatal else 'warning'}: {problem}")
        if not arguments.all and (unlisted := sum(max(count - MOST_ALIKE, 0) for count in alike.values())):
            print(f"{path}: {unlisted} more like these; --all lists them")
        errors = sum(problem.fatal for problem in problems)
        verdict = f"not fit to submit (errors: {errors})" if errors else "fit to submit"
        print(f"{path}: {verdict}")
        failed |= errors > 0
    return int(failed)
