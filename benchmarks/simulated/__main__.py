"""Makes DIR/fit and DIR/held_out, two BOP sets that share no object. It resumes, and more images add to the sets."""

import argparse
import sys
from pathlib import Path

from bop_eval.simulate.job import simulate

from zs6d_bop.errors import InputError

from .recipe import FIT_PER_HELD_OUT, IMAGES, simulations


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulated", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--images",
        type=int,
        default=IMAGES,
        metavar="N",
        help=f"in fit; held_out gets one for every {FIT_PER_HELD_OUT} (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if arguments.images < 1:
        parser.error("--images must be 1 or more")
    try:
        for name, simulation in simulations(arguments.images).items():
            print(f"{arguments.out / name} has {simulate(simulation, arguments.out / name)} images", flush=True)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
