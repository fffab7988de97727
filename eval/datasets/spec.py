"""What differs among BOP's data sets. The values live in conf/dataset/."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import yaml

from zs6d_bop.cache import cache_folder
from zs6d_bop.io.files import expanded

# The target images and instances of the BOP19 test sets that have published figures. They are facts, not settings.
BENCHMARK_SIZES = {"lmo": (200, 1445), "ycbv": (900, 4123), "tless": (1000, 6423)}
CORE_SETS = ("lmo", "tless", "tudl", "icbin", "itodd", "hb", "ycbv")
_RULES = ("title", "sensor", "image_size", "vsd_delta", "symmetric_ids", "most_estimates", "industrial", "published")
_CONFIGS = files("zs6d_bop.conf") / "dataset"


@dataclass(frozen=True)
class DatasetSpec:
    """What is None is worked out from the folder."""

    name: str | None = None  # as in the names of result files, and of the folder under BOP_PATH
    path: str | None = None  # the set's own folder, wherever it lies
    title: str | None = None  # its name in tables
    split: str | None = None  # the folder of scenes, such as test or val_primesense
    sensor: str | None = None  # of several, the one whose images get rows and are scored
    sensors: tuple[str, ...] | None = None  # those that multiview=true may look through; null is all
    images: str | None = None  # the folder of photos in a scene, such as rgb or gray
    models: str | None = None  # the folder of meshes that an estimator gets; errors use models_eval
    targets: str | None = None  # the usual targets file
    image_size: Sequence[int] | None = None  # width and height, for copies without any image
    vsd_delta: float = 15.0  # mm behind the measured surface at which a point still counts as visible
    symmetric_ids: Sequence[int] | None = None  # objects for which ADD(-S) is ADD-S
    most_estimates: int = 100  # of an image, that count in 6D detection
    industrial: bool = False  # scored as BOP25: by mAP of MSSD, without VSD, and with MSPD scaled by `image_size`
    published: Mapping[str, float] = field(default_factory=dict)  # AR on the whole set, by method

    def homes(self) -> list[Path]:
        """Where the set is looked for, in order."""
        if self.path is not None:
            return [expanded(self.path)]
        if self.name is None:
            return []
        parents = [expanded(os.environ["BOP_PATH"])] if os.environ.get("BOP_PATH") else []
        return [parent / self.name for parent in (*parents, cache_folder() / "datasets")]

    def root(self) -> Path | None:
        return next((home for home in self.homes() if home.is_dir()), None)

    def scored_as(self, name: str) -> DatasetSpec:
        """A bare folder that is named like a known set is scored by that set's rules, unless the user set others."""
        known, bare = known_spec(name), DatasetSpec()
        if self.name is not None or known is None:
            return self
        return replace(self, **{rule: vars(known)[rule] for rule in _RULES if vars(self)[rule] == vars(bare)[rule]})


@cache
def known_spec(name: str) -> DatasetSpec | None:
    """The config of that name. Plain YAML, as importing Hydra would take a tenth of the scorer's time."""
    config = next((file for file in _CONFIGS.iterdir() if file.name == f"{name}.yaml"), None)
    if config is None:
        return None
    values = yaml.safe_load(config.read_text(encoding="utf-8"))
    del values["_target_"]
    return DatasetSpec(**values) if "name" in values else None
