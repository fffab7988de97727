"""The data sets that the benchmarks use, by name."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.spec import DatasetSpec, known_spec

from zs6d_bop.cache import cache_folder

SIMULATED = ("fit", "held_out", "colourless_bins")
YCBV_TUNING_SCENES = (0, 1, 2)  # of ycbv/val; the others are from the test videos


def simulated_folder() -> Path:
    return cache_folder() / "datasets" / "simulated"


@cache
def dataset_named(name: str) -> BopDataset:
    """A set under BOP_PATH, as NAME or NAME/SPLIT, or one of the simulated ones."""
    if name in SIMULATED:
        return BopDataset(DatasetSpec(path=str(simulated_folder() / name)))
    name, _, split = name.partition("/")
    spec = known_spec(name) or DatasetSpec(name)
    return BopDataset(replace(spec, split=split) if split else spec)
