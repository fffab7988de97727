"""Run a method on a BOP data set, and write its result file, its scores and a report."""

import argparse

from .arguments import add_arguments

__all__ = ["add_arguments", "run"]

EXAMPLES = """examples:
  zs6d eval                                       the built-in demo set
  zs6d eval dataset=lmo                           also ycbv and tless; found in $BOP_PATH, or else downloaded
  zs6d eval dataset=lmo every=5 detector=gt       every fifth image, with the true masks
  zs6d eval dataset=ycbv depth=true               RGB-D
  zs6d eval dataset=lmo task=detection            all meshes and no counts, scored by mAP
  zs6d eval dataset=ipd task=detection multiview=true depth=true
  zs6d eval dataset=lmo method=paper              ZS6D as published
  zs6d eval dataset=folder dataset.path=DIR       any set in BOP's layout
  zs6d eval detector=file detector.path=masks.json refiner=null verifier=null
  zs6d eval estimator._target_=my_module.MyEstimator
  zs6d eval dataset=ycbv cluster.launcher=slurm cluster.gpus=1

A run that was stopped goes on where it was when you repeat the command."""


def run(arguments: argparse.Namespace) -> int:
    from ..run.config import read_config
    from ..run.labels import runtime
    from ..run.launch import carry_out, checked
    from ..run.summary import format_outcome

    config = read_config(arguments.overrides)
    experiments = [checked(config)]
    if config.settings().cluster.launcher == "local":  # a login node's hardware says nothing of its jobs'
        print(f"Device: {runtime(experiments[0])}", flush=True)
    (outcome,) = carry_out([config], experiments)
    print(format_outcome(outcome))
    return 0
