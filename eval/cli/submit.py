"""Run one configuration on several data sets, check each result file for BOP, and write one table with the mean."""

import argparse

from .arguments import add_arguments

__all__ = ["add_arguments", "run"]

EXAMPLES = """examples:
  zs6d submit out=bop                                        the seven core sets
  zs6d submit task=detection depth=true out=bop-rgbd
  zs6d submit dataset=ipd,xyzibd,itoddmv task=detection multiview=true
  zs6d submit dataset=lmo,hb hb/dataset.path=/data/hb        a key for one set only

A set that fails does not stop the others. Repeat the command to go on after a failure or an interruption."""


def run(arguments: argparse.Namespace) -> int:
    from ..studies.submission import submit

    return 0 if submit(arguments.overrides) else 1
