"""`make bench [parts=NAME,...] [key=value ...]`. Run it on a machine that is doing nothing else."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from zs6d_bop.errors import InputError

from ..studies.formats import markdown
from ..studies.tables import Printed
from . import scoring
from .speed import Bench

PARTS = ("images", "predict", "api", "objects", "render", "paper", "scoring")


def main(arguments: list[str]) -> int:
    chosen = [given.removeprefix("parts=") for given in arguments if given.startswith("parts=")]
    parts = chosen[-1].split(",") if chosen else PARTS
    if unknown := set(parts) - set(PARTS):
        raise InputError(f"parts may name {', '.join(PARTS)}, not {min(unknown)!r}")
    with TemporaryDirectory() as work:
        bench = Bench(Path(work), [given for given in arguments if not given.startswith("parts=")])
        for part in (part for part in parts if part != "scoring"):
            table = markdown(Printed(part, list(getattr(bench, part)())))
            print(f"{part} (F = {bench.unit:.4f} s)\n\n{table}", flush=True)
    return scoring.main([]) if "scoring" in parts else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except InputError as error:
        sys.exit(str(error))
