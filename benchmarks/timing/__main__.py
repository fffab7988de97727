"""`make bench [parts=NAME,...] [images=N] [key=value ...]`. Run it on a machine that is doing nothing else.

It needs BOP_PATH. Templates stay in the user's cache, or in ZS6D_CACHE, so objects are onboarded only once.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from bop_eval.run.config import split_overrides
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed

from zs6d_bop.errors import InputError
from zs6d_bop.networks.runtime import describe_runtime
from zs6d_bop.threads import thread_count

from . import scoring
from .parts import PARTS
from .workbench import IMAGES, MOST_IMAGES, Workbench

NAMES = [*PARTS, "scoring"]


def main(arguments: list[str]) -> int:
    given = split_overrides(arguments)
    parts = given.pop("parts").split(",") if "parts" in given else NAMES
    if unknown := set(parts) - set(NAMES):
        raise InputError(f"parts may name {', '.join(NAMES)}, not {min(unknown)!r}")
    images = given.pop("images", str(IMAGES))
    if not (images.isdecimal() and 1 <= int(images) <= MOST_IMAGES):
        raise InputError(f"images must be from 1 to {MOST_IMAGES}, not {images!r}")
    with TemporaryDirectory() as work:
        bench = Workbench(Path(work), [f"{key}={value}" for key, value in given.items()], int(images))
        print(f"Device: {describe_runtime(bench.method())}. Threads: {thread_count()}\n", flush=True)
        for part in filter(PARTS.get, parts):
            _print_table(part, bench.rows(PARTS[part](bench)))
    return scoring.main([]) if "scoring" in parts else 0


def _print_table(title: str, rows: Iterable[dict[str, str]]) -> None:
    """Each row as soon as it is measured."""
    print(f"{title}\n", flush=True)
    for number, row in enumerate(rows):
        lines = markdown(Printed(title, [row])).splitlines()
        print("\n".join(lines[-1:] if number else lines), flush=True)
    print(flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except InputError as error:
        sys.exit(str(error))
