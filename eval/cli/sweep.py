"""Vary any key, or run a study, and write the results as CSV, Markdown, LaTeX and plots."""

import argparse

from .arguments import add_arguments

__all__ = ["add_arguments", "run"]

EXAMPLES = """examples:
  zs6d sweep dataset=lmo                             template and correspondence counts, for both methods
  zs6d sweep dataset=lmo method=default every=5      the same for one method, on every fifth image
  zs6d sweep dataset=lmo matcher.top_views=1,3,5     any key, with commas between its values
  zs6d sweep dataset=lmo study=backbones             also: attribution, costs, masks, paper, sharing, top_views
  zs6d sweep study=attribution lmo/every=5           a key for the runs at one point only
  zs6d sweep dataset=ycbv cluster.launcher=slurm cluster.gpus=1

Runs share the cache, so each does only the work that its own setting changes."""


def run(arguments: argparse.Namespace) -> int:
    from ..studies.conduct import conduct
    from ..studies.plan import make_plan

    print(f"Tables and plots: {conduct(make_plan(arguments.overrides))}")
    return 0
