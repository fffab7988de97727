"""The `zs6d` command. Only the chosen subcommand's module is imported, so `--help` answers at once."""

import argparse
import atexit
import gc
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from zs6d_bop.errors import InputError

COMMANDS = {
    "predict": "find the poses of your own meshes in your own photos",
    "track": "follow your own meshes through a video, a ROS bag or a camera's stream",
    "simulate": "make a data set of your own meshes, to see how well they will be found",
    "eval": "run a method on a BOP data set, then score it and write a report",
    "onboard": "prepare the templates of a data set's objects ahead of a run",
    "detect": "write a data set's masks in BOP's detection format",
    "download": "fetch a BOP data set",
    "sweep": "vary a setting or run a study, and write its tables and plots",
    "ablate": "compare true, CNOS and guided masks",
    "submit": "run several data sets with one configuration, and check the files for BOP",
    "score": "score BOP result files",
    "check": "check that a result file is fit to submit",
    "report": "write one HTML report on runs or result files",
}
EXAMPLES = """examples:
  zs6d predict --mesh mug.obj --units m --image photo.jpg --camera 600,600,320,240 --out poses
  zs6d track --mesh mug.obj --units m --video clip.mp4 --camera 600,600,320,240 --out track
  zs6d eval                        the built-in demo set
  zs6d eval dataset=lmo every=5    every fifth image of LM-O
  zs6d score mine_lmo-test.csv
  zs6d COMMAND --help"""
YOUNG_OBJECTS = 50_000  # between two runs of the garbage collector
INTERRUPTED = 130  # as a shell reports Ctrl-C


class _Once(logging.Filter):
    """A full disk would otherwise be reported for every image."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._seen
        self._seen.add(record.getMessage())
        return new


def console() -> int:
    """The process's entry. The imports make a million objects that stay, and collecting them would waste a second."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    name = _main_parser().parse_args(argv[:1] or ["--help"]).command
    command = import_module(f".{name}", __package__)
    parser = argparse.ArgumentParser(
        prog=f"zs6d {name}",
        description=command.__doc__,
        epilog=getattr(command, "EXAMPLES", None),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(argv[1:])
    handler = logging.StreamHandler()
    handler.addFilter(_Once())
    logging.basicConfig(format="zs6d: %(message)s", handlers=[handler])
    try:
        return command.run(arguments)
    except (InputError, OSError) as error:
        print(f"zs6d {name}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"zs6d {name}: interrupted", file=sys.stderr)
        return INTERRUPTED


def _main_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="zs6d",
        description=f"6D object pose from a mesh and a photo, without training.\n\ncommands:\n{listing}",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the above")
    return parser
