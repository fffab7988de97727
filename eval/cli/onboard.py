"""Make the templates of a data set's objects now. A run would otherwise make them when it first needs them."""

import argparse

from .arguments import add_arguments

__all__ = ["add_arguments", "run"]

EXAMPLES = """examples:
  zs6d onboard dataset=lmo
  zs6d onboard dataset=tless views.count=1000 backbone=dinov2_base"""


def run(arguments: argparse.Namespace) -> int:
    from ..run.config import read_config
    from ..run.labels import runtime
    from ..run.launch import prepared
    from ..run.onboarding import Onboarding

    experiment = prepared(read_config(arguments.overrides))
    print(f"Device: {runtime(experiment)}", flush=True)
    objects = experiment.objects_in(experiment.groups)
    experiment.onboard(objects)
    print(f"Onboarded {len(objects)} objects: {Onboarding.of(experiment.runner.cache.onboarding, len(objects))}")
    print(f"Cache: {experiment.runner.cache.folder}")
    return 0
