"""Compare CNOS masks, guided masks and true masks, for each object and for coarse and refined poses."""

import argparse

from . import sweep
from .arguments import add_arguments

__all__ = ["add_arguments", "run"]

EXAMPLES = """examples:
  zs6d ablate dataset=lmo,ycbv,tless
  zs6d ablate dataset=lmo detector.path=cnos_masks.json    masks from a file, in place of running CNOS
  zs6d ablate dataset=lmo detector=bop_default,guided,gt   gains are over the first source"""


def run(arguments: argparse.Namespace) -> int:
    return sweep.run(argparse.Namespace(overrides=["study=masks", *arguments.overrides]))
