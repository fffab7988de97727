"""Fetch a data set's meshes, its test images or a validation split, and for a core set BOP's default detections."""

import argparse
from dataclasses import replace

from zs6d_bop.errors import InputError

from .arguments import add_arguments

__all__ = ["add_arguments", "run"]

EXAMPLES = """examples:
  zs6d download dataset=lmo                    into $BOP_PATH, or else the cache
  zs6d download dataset=hb dataset.split=val   the validation split, for a set whose test split has no ground truth
  zs6d download dataset=ycbv train_pbr=true    also the training images, for CNOS's templates (tens of GB)

An interrupted download goes on where it stopped."""
KEYS = ("dataset", "dataset.split", "train_pbr")


def run(arguments: argparse.Namespace) -> int:
    from ..datasets.download import default_detections, download_train_pbr, verify
    from ..datasets.provide import open_dataset
    from ..datasets.spec import CORE_SETS, known_spec
    from ..run.config import options, split_overrides
    from ..run.parts import unknown_key
    from ..run.values import Typed, read_value

    given = split_overrides(arguments.overrides)
    for key in given.keys() - KEYS:
        raise unknown_key(key, KEYS)
    train_pbr = read_value("train_pbr", Typed(given.get("train_pbr", "false")), bool)
    on_hub = [name for name in options("dataset") if name not in ("demo", "folder")]
    if given.get("dataset") not in on_hub or not (spec := known_spec(given["dataset"])):
        raise InputError(f"name the set to download with dataset=NAME, one of {', '.join(on_hub)}")
    dataset = open_dataset(replace(spec, split=given.get("dataset.split", spec.split or "test")))
    targets = verify(dataset.spec)
    print(f"{dataset.title}: {dataset.root / dataset.split}, with all {len(targets)} target images")
    if dataset.name in CORE_SETS and dataset.split == spec.split:  # BOP has them for the test images only
        print(f"Default detections: {default_detections(dataset.name)}")
    if train_pbr:
        print(f"Training images: {download_train_pbr(dataset)}")
    return 0
